/*
 * Ways to wait for something to happen. A zeroed one is ready for use unless it says otherwise,
 * needs no destructor, and must not move while it is awaited.
 *
 * Ownership: borrows its arguments.
 * Threads: any, in any runtime or none.
 */
#ifndef WEFT_EVENT_H
#define WEFT_EVENT_H

#include <weft/lock.h>

/** A notification with no data, which is stored if nothing is waiting. */
typedef struct weft_notify {
    WEFT_OPAQUE_(6);
} weft_notify;

/** Ends the oldest wait or, if there is none, the next one. Early calls count as one. */
WEFT_API WEFT_NONNULL_(1) void weft_notify_one(weft_notify *notify);

/** Ends every wait whose future exists by now, polled or not. It is not remembered. */
WEFT_API WEFT_NONNULL_(1) void weft_notify_all(weft_notify *notify);

/**
 * Waits for weft_notify_one or weft_notify_all.
 *
 * Errors: none of its own.
 * Cancellation: passes a weft_notify_one on.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(void) weft_notify_wait(weft_notify *notify);

/** A condition variable. */
typedef struct weft_cond {
    WEFT_OPAQUE_(4);
} weft_cond;

/**
 * Releases the guard and waits, in one step, and then takes its lock again. Test the condition in a
 * loop, since another task may get the lock first.
 *
 * Errors: -EPERM if the guard holds nothing; -EPIPE if it is from a semaphore that has been shut.
 * Cancellation: passes its notification on, and leaves the guard released if the wait had begun.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1, 2) weft_future(void) weft_cond_wait(weft_cond *cond,
                                                                            weft_guard *guard);

/** Ends the oldest wait, if there is one. */
WEFT_API WEFT_NONNULL_(1) void weft_cond_notify_one(weft_cond *cond);

/** Ends every wait that has begun. */
WEFT_API WEFT_NONNULL_(1) void weft_cond_notify_all(weft_cond *cond);

/** A synchronization point for a fixed number of parties, that can be used again and again. */
typedef struct weft_barrier {
    WEFT_OPAQUE_(6);
} weft_barrier;

/**
 * Sets the number of parties. It must come before any wait.
 *
 * Errors: -EINVAL for no parties.
 * Threads: any, while no other uses the barrier.
 */
WEFT_API WEFT_NONNULL_(1) int weft_barrier_init(weft_barrier *barrier, size_t parties);

/**
 * Waits until all the parties are waiting, and gives true to the last.
 *
 * Errors: -EINVAL on a barrier that was not initialised.
 * Cancellation: withdraws, unless all the parties have arrived.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(bool) weft_barrier_wait(weft_barrier *barrier);

/** A count of unfinished work. */
typedef struct weft_wait_group {
    WEFT_OPAQUE_(6);
} weft_wait_group;

/** Raises the count. Errors: -EOVERFLOW past SIZE_MAX. */
WEFT_API WEFT_NONNULL_(1) int weft_wait_group_add(weft_wait_group *group, size_t count);

/** Lowers the count by one, and so can be a parameter's destructor. Errors: -EINVAL at 0. */
WEFT_API WEFT_NONNULL_(1) int weft_wait_group_done(weft_wait_group *group);

/**
 * Waits until the count has been 0.
 *
 * Errors: none of its own.
 * Cancellation: ends at once.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(void)
weft_wait_group_wait(weft_wait_group *group);

#endif
