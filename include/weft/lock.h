/*
 * Mutexes, reader-writer locks and semaphores. A zeroed one is ready for use, needs no destructor,
 * and must not move while it is held or awaited.
 *
 * Waiters are woken in order. Running tasks may get in before a woken one is polled, but it loses
 * at most that one turn.
 *
 * Ownership: borrows its arguments.
 * Threads: any, in any runtime or none.
 */
#ifndef WEFT_LOCK_H
#define WEFT_LOCK_H

#include <weft/future.h>

/**
 * Holds a lock or some permits, across awaits too; zeroed, it holds nothing. Declare it as an owned
 * field, `(weft_guard, guard, weft_guard_release)`, and every way out of the function releases it.
 */
typedef struct weft_guard {
    void *source_;
    size_t permits_;
} weft_guard;

/**
 * Releases what the guard holds, if anything.
 *
 * Ownership: empties the guard, which can be used again.
 */
WEFT_API WEFT_NONNULL_(1) void weft_guard_release(weft_guard *guard);

/*
 * Each future below waits, and then fills `guard`. Each try form fills it at once, or fails.
 *
 * Errors: -EDEADLK if the guard already holds something.
 * Ownership: borrows its arguments. The caller gives a filled guard to weft_guard_release.
 * Cancellation: takes nothing.
 */

/** A lock for one holder at a time. */
typedef struct weft_mutex {
    WEFT_OPAQUE_(10);
} weft_mutex;

/** Takes the mutex, which is not recursive. */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1, 2) weft_future(void) weft_lock(weft_mutex *mutex,
                                                                       weft_guard *guard);

/** As weft_lock. Errors: also -EAGAIN where that would wait. */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1, 2) int weft_try_lock(weft_mutex *mutex, weft_guard *guard);

/** A lock for any number of readers, or one writer. */
typedef struct weft_rwlock {
    WEFT_OPAQUE_(10);
} weft_rwlock;

/** Takes the lock beside other readers, but behind any writer that is asleep. */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1, 2) weft_future(void) weft_read_lock(weft_rwlock *rwlock,
                                                                            weft_guard *guard);

/** As weft_read_lock. Errors: also -EAGAIN where that would wait. */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1, 2) int weft_try_read_lock(weft_rwlock *rwlock,
                                                                  weft_guard *guard);

/** Takes the lock alone. */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1, 2) weft_future(void) weft_write_lock(weft_rwlock *rwlock,
                                                                             weft_guard *guard);

/** As weft_write_lock. Errors: also -EAGAIN where that would wait. */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1, 2) int weft_try_write_lock(weft_rwlock *rwlock,
                                                                   weft_guard *guard);

/** A count of permits. A zeroed one has none. */
typedef struct weft_semaphore {
    WEFT_OPAQUE_(10);
} weft_semaphore;

/** The maximum number of permits in a semaphore. */
#define WEFT_MAX_PERMITS ((size_t)1 << 40)

/**
 * Takes that many permits at once. Later requests wait behind it, however small.
 *
 * Errors: also -EINVAL for 0 or more than WEFT_MAX_PERMITS, and -EPIPE once it is shut.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1, 3) weft_future(void)
weft_acquire(weft_semaphore *semaphore, size_t permits, weft_guard *guard);

/** As weft_acquire. Errors: as weft_acquire, or -EAGAIN where that would wait. */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1, 3) int weft_try_acquire(weft_semaphore *semaphore,
                                                                size_t permits, weft_guard *guard);

/* ---- Managing a semaphore ---- */

/** Adds permits. Errors: -EOVERFLOW if there would be more than WEFT_MAX_PERMITS in all. */
WEFT_API WEFT_NONNULL_(1) int weft_semaphore_add(weft_semaphore *semaphore, size_t permits);

/**
 * Empties a guard from this semaphore without giving its permits back. Aborts on another's guard.
 */
WEFT_API WEFT_NONNULL_(1, 2) void weft_semaphore_forget(weft_semaphore *semaphore,
                                                        weft_guard *guard);

/** How many permits were free a moment ago. */
WEFT_API WEFT_NONNULL_(1) size_t weft_semaphore_available(weft_semaphore *semaphore);

/** Fails every present and later wait. Guards can still be released. */
WEFT_API WEFT_NONNULL_(1) void weft_semaphore_shut(weft_semaphore *semaphore);

#endif
