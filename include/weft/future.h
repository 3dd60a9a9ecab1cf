/* Futures: holding, polling and discarding them, and writing one by hand. Threads: any. */
#ifndef WEFT_FUTURE_H
#define WEFT_FUTURE_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <weft/context.h>
#include <weft/detail/api.h>
#include <weft/detail/types.h>

typedef struct weft_future_vtable weft_future_vtable;

/** The first member of every future. */
typedef struct weft_future_header {
    const weft_future_vtable *vtable;
} weft_future_header;

/**
 * An owned pointer to a lazy computation that ends with a T or a negative errno.
 *
 * Each future must be consumed once: awaited, spawned, polled to its end or discarded. NULL is a
 * future whose constructor ran out of memory, and fails with -ENOMEM.
 */
#define weft_future(T) __typeof__(__typeof__(T)(*const volatile *)(weft_future_header *))

/** The T of an expression of type weft_future(T). */
#define WEFT_RESULT_OF(future) __typeof__((*(future))((weft_future_header *)0))

/** What a poll returns when the future has not ended. */
enum { WEFT_PENDING = 1 };

/* Between typed futures and their headers. Anything but a future fails to compile. */
#define WEFT_HEADER_(future) ((weft_future_header *)(uintptr_t)(future))
#define WEFT_ERASE_(future) ((void)sizeof(WEFT_RESULT_OF(future) *), WEFT_HEADER_(future))
#define WEFT_RESULT_POINTER_(future, result) WEFT_POINTER_TO_(WEFT_RESULT_OF(future), result)
#define WEFT_FUTURE_OF_(T, future) WEFT_IF_SAME_(T, WEFT_RESULT_OF(future), WEFT_HEADER_(future))
#define WEFT_TYPED_(T, header) ((weft_future(T))(uintptr_t)(header))
#define WEFT_WRAP_(function, future)                                                               \
    WEFT_TYPED_(WEFT_RESULT_OF(future), function(WEFT_HEADER_(future)))

/**
 * int weft_poll(weft_future(T) future, weft_context *cx, T *result)
 *
 * Advances a future. WEFT_PENDING means that it will wake `cx->waker` when another poll is worth
 * while, and 0 that `*result` is written.
 *
 * Errors: the future's.
 * Ownership: any status but WEFT_PENDING consumes the future. The result is the caller's, or is
 * destroyed if `result` is NULL.
 * Cancellation: inside a future that is being cancelled, this passes the cancellation on.
 * Threads: any, one at a time.
 */
#define weft_poll(future, cx, result)                                                              \
    weft_poll_(WEFT_HEADER_(future), cx, WEFT_RESULT_POINTER_(future, result))

/**
 * int weft_cancel(weft_future(T) future, weft_context *cx, T *result)
 *
 * As weft_poll, but asks the future to end early.
 *
 * Errors: usually -ECANCELED, but a result or a real error is still delivered.
 * Ownership: as weft_poll.
 * Cancellation: cleaning up may take time, so call this again at each wake for as long as it
 * returns WEFT_PENDING.
 * Threads: any, one at a time.
 */
#define weft_cancel(future, cx, result)                                                            \
    weft_cancel_(WEFT_HEADER_(future), cx, WEFT_RESULT_POINTER_(future, result))

/**
 * void weft_discard(weft_future(T) future)
 *
 * Drops a future that has never been polled. NULL does nothing.
 *
 * Ownership: consumes the future, and destroys its arguments before returning. When destructors
 * that discard nest more than 256 deep, the inner ones run just after their caller.
 * Cancellation: discarding a join handle abandons its work. A started async function must be
 * cancelled instead: discarding one aborts.
 */
#define weft_discard(future) weft_discard_(WEFT_ERASE_(future))

/**
 * weft_future(T) weft_shield(weft_future(T) future)
 *
 * Gives a future that runs an unstarted one to its end, even when it is cancelled.
 *
 * Errors: the future's.
 * Ownership: consumes the future.
 * Cancellation: only the deadline of a shutdown gets through.
 */
#define weft_shield(future) WEFT_WRAP_(weft_shield_, future)

/**
 * int weft_wait(weft_future(T) future, T *result)
 *
 * Polls a future on the calling thread, sleeping between polls, until it ends. This is how a plain
 * thread joins a task.
 *
 * Errors: the future's, or -EDEADLK on a worker, where it discards the future.
 * Ownership: consumes the future. The result is the caller's, or is destroyed if `result` is NULL.
 * Cancellation: nothing cancels the wait.
 * Threads: any but a worker.
 */
#define weft_wait(future, result) weft_wait_on(NULL, future, result)

/**
 * int weft_wait_on(weft_runtime *runtime, weft_future(T) future, T *result)
 *
 * As weft_wait, with that runtime's tasks, timers, I/O and pools to draw on. NULL means the current
 * one. The timers and I/O of a single-threaded runtime are served only while it is being run.
 *
 * Errors: as weft_wait, or -ECHILD in a forked child.
 * Ownership: as weft_wait.
 * Cancellation: as weft_wait.
 * Threads: any but a worker.
 */
#define weft_wait_on(runtime, future, result)                                                      \
    weft_wait_(runtime, WEFT_HEADER_(future), WEFT_RESULT_POINTER_(future, result))

/**
 * A future that is pending once, so that other tasks can run.
 *
 * Errors: none of its own.
 * Cancellation: ends at once.
 */
WEFT_API WEFT_MUST_USE weft_future(void) weft_yield(void);

/* ---- Writing a future by hand ---- */

/** The layout of a value, and the function that releases what it holds, if there is one. */
typedef struct weft_type {
    size_t size;
    size_t align;
    void (*destroy)(void *value);
} weft_type;

/**
 * WEFT_TYPE(T, void (*destroy)(void *value))
 *
 * An initialiser for a weft_type. `destroy` may be NULL.
 *
 * Errors: none.
 * Ownership: nothing to own.
 */
#define WEFT_TYPE(T, destroy) {sizeof(T), __alignof__(T), destroy}

/** What Weft does with an argument that a future keeps. */
typedef enum weft_argument_kind {
    /** Left alone. */
    WEFT_ARGUMENT_VALUE,
    /** Checked, so that it cannot point to memory that the future may outlive. */
    WEFT_ARGUMENT_POINTER,
    /** An inner future, which this one owns. A dump follows it, so make it NULL once it ends. */
    WEFT_ARGUMENT_FUTURE,
} weft_argument_kind;

/** Where a future keeps one of its constructor's arguments. */
typedef struct weft_argument {
    const char *name;
    size_t offset;
    weft_argument_kind kind;
} weft_argument;

/** The behaviour of one kind of future. Only `poll` is required. */
struct weft_future_vtable {
    /**
     * Returns 0 having written `*result`, a negative errno, or WEFT_PENDING having arranged to wake
     * `cx->waker` in place of any earlier waker.
     */
    int (*poll)(void *self, weft_context *cx, void *result);
    /**
     * Called in place of `poll` once the future is cancelled, perhaps before any poll. Without it,
     * the future is destroyed at once and fails with -ECANCELED. A future that polls others sets
     * this to its `poll`.
     */
    int (*cancel)(void *self, weft_context *cx, void *result);
    /**
     * The future's own struct. `destroy` runs once, after the final status or on a discard. Weft
     * then frees the struct, unless its size here is 0.
     */
    weft_type self;
    /** The result; zeroed for void. `destroy` is for a result that nobody receives. */
    weft_type result;
    /** Stands in for `result` where that varies, as in a wrapper around any future. */
    weft_type (*result_of)(const void *self);
    /** The constructor's name, for messages. */
    const char *name;
    /** Its pointer and future arguments, ended by an entry with no name. */
    const weft_argument *arguments;
};

/**
 * Allocates a zeroed struct, as `vtable->self` describes it, and sets its header. Aborts if that is
 * too small for a header.
 *
 * Errors: NULL when out of memory.
 * Ownership: the caller fills the struct in, and gives it to weft_as_future. The vtable must
 * outlast it.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) void *weft_future_new(const weft_future_vtable *vtable);

/**
 * weft_future(T) weft_as_future(T, void *self)
 *
 * Turns a filled-in struct that starts with a weft_future_header, or NULL, into a future. Aborts if
 * the vtable has no `poll`, or its result is not the size of T.
 *
 * Errors: those of the vtable's `poll`.
 * Ownership: the future owns the struct, and the inner futures that `arguments` lists.
 * Cancellation: calls the vtable's `cancel` or, without one, ends at once.
 */
#define weft_as_future(T, self) WEFT_TYPED_(T, weft_as_future_(self, WEFT_SIZE_OF_(T)))

/**
 * weft_type weft_result_type(weft_future(T) future)
 *
 * Describes the result of a future, which must not be NULL.
 *
 * Errors: none.
 * Ownership: borrows the future.
 * Cancellation: does not apply.
 */
#define weft_result_type(future) weft_result_type_(WEFT_ERASE_(future))

/* ---- Behind the macros ---- */

WEFT_API WEFT_MUST_USE int weft_poll_(weft_future_header *future, weft_context *cx, void *result);
WEFT_API WEFT_MUST_USE int weft_cancel_(weft_future_header *future, weft_context *cx, void *result);
WEFT_API void weft_discard_(weft_future_header *future);
WEFT_API WEFT_MUST_USE weft_future_header *weft_shield_(weft_future_header *future);
WEFT_API WEFT_MUST_USE int weft_wait_(weft_runtime *runtime, weft_future_header *future,
                                      void *result);
WEFT_API WEFT_MUST_USE weft_future_header *weft_as_future_(void *self, size_t result_size);
WEFT_API weft_type weft_result_type_(const weft_future_header *future);

#endif
