/* Tasks and their join handles. Threads: any. */
#ifndef WEFT_TASK_H
#define WEFT_TASK_H

#include <stdbool.h>
#include <weft/future.h>

/**
 * weft_future(T) weft_spawn(weft_future(T) future)
 *
 * Starts an unstarted future as a task on the current runtime, and returns its join handle.
 * Awaiting the handle gives the task's result.
 *
 * Errors: the task's. If it cannot start, the future is discarded, and the handle fails with
 * -ENOMEM, -ESHUTDOWN, or -ENXIO where there is no current runtime.
 * Ownership: consumes the future. A task can outlive its spawner, so an argument that points into
 * the spawner's frame aborts. Discarding the handle abandons the task.
 * Cancellation: cancelling an await of the handle cancels the task, and waits for it.
 */
#define weft_spawn(future) weft_spawn_on(NULL, future)

/**
 * weft_future(T) weft_spawn_on(weft_runtime *runtime, weft_future(T) future)
 *
 * As weft_spawn, on the given runtime. NULL means the current one.
 *
 * Errors: as weft_spawn.
 * Ownership: as weft_spawn.
 * Cancellation: as weft_spawn.
 */
#define weft_spawn_on(runtime, future)                                                             \
    WEFT_TYPED_(WEFT_RESULT_OF(future), weft_spawn_(runtime, WEFT_HEADER_(future), WEFT_HERE_))

/**
 * weft_future(T) weft_spawn_pinned(weft_future(T) future)
 *
 * As weft_spawn, but all of a runtime's pinned tasks are polled by one thread, and so are the tasks
 * that they spawn. They can share state that is not thread-safe. In a single-threaded runtime it is
 * whichever thread runs that. With several workers it is a further thread, with a runtime and pools
 * of its own, which starts on first use.
 *
 * Errors: as weft_spawn, or as weft_runtime_new if it has to start that thread.
 * Ownership: as weft_spawn.
 * Cancellation: as weft_spawn.
 */
#define weft_spawn_pinned(future) weft_spawn_pinned_on(NULL, future)

/**
 * weft_future(T) weft_spawn_pinned_on(weft_runtime *runtime, weft_future(T) future)
 *
 * As weft_spawn_pinned, on the given runtime. NULL means the current one.
 *
 * Errors: as weft_spawn_pinned.
 * Ownership: as weft_spawn.
 * Cancellation: as weft_spawn.
 */
#define weft_spawn_pinned_on(runtime, future)                                                      \
    WEFT_TYPED_(WEFT_RESULT_OF(future),                                                            \
                weft_spawn_pinned_(runtime, WEFT_HEADER_(future), WEFT_HERE_))

/** The maximum length of a task's name, in bytes. */
enum { WEFT_MAX_NAME = 63 };

/**
 * weft_future(T) weft_named(weft_future(T) future, const char *format, ...)
 *
 * Gives a future that ends as an unstarted one does. Spawned, it goes by this name in dumps and
 * traces, in place of its function's. The name is made as by printf, and cut to WEFT_MAX_NAME
 * bytes.
 *
 * Errors: the future's.
 * Ownership: consumes the future, and copies the name.
 * Cancellation: cancels the future.
 */
#define weft_named(future, ...)                                                                    \
    WEFT_TYPED_(WEFT_RESULT_OF(future), weft_named_(WEFT_HEADER_(future), __VA_ARGS__))

/*
 * The macros below take a handle from any kind of spawn, and abort on any other future.
 *
 * Ownership: the caller keeps the handle.
 * Threads: any, while it has the use of the handle.
 */

/**
 * int weft_task_detach(weft_future(T) handle)
 *
 * Lets the task run on, with nobody to wait for it.
 *
 * Errors: that with which the spawn was refused.
 * Ownership: consumes the handle. The task's result will be destroyed.
 * Cancellation: only a shutdown can now cancel the task.
 */
#define weft_task_detach(handle) weft_task_detach_(WEFT_ERASE_(handle))

/**
 * void weft_task_cancel(weft_future(T) handle)
 *
 * Asks the task to stop. The handle still tells how it ended.
 *
 * Cancellation: the task sees it at an await, or by asking weft_is_cancelled. This does not wait.
 */
#define weft_task_cancel(handle) weft_task_cancel_(WEFT_ERASE_(handle))

/**
 * void weft_task_abandon(weft_future(T) handle)
 *
 * Gives up on the task.
 *
 * Ownership: consumes the handle. Any result will be destroyed.
 * Cancellation: cancels the task, without waiting for it.
 */
#define weft_task_abandon(handle) weft_task_abandon_(WEFT_ERASE_(handle))

/**
 * weft_future(void) weft_task_wait(weft_future(T) handle)
 *
 * Waits until the task has ended.
 *
 * Errors: -EBUSY while another wait on the handle is pending.
 * Ownership: borrows the handle, which the caller may use again once the wait is over.
 * Cancellation: ends the wait, and leaves the task alone.
 */
#define weft_task_wait(handle) weft_task_wait_(WEFT_ERASE_(handle))

/**
 * bool weft_task_is_done(weft_future(T) handle)
 *
 * Whether awaiting the handle would end at once.
 *
 * Cancellation: does not apply.
 */
#define weft_task_is_done(handle) weft_task_is_done_(WEFT_ERASE_(handle))

/* ---- Inside a task ---- */

/**
 * Whether the running async function has been asked to stop, and is not shielded. It is for long
 * stretches of code with no await. On the compute pool, it tells of the computation.
 */
WEFT_API bool weft_is_cancelled(void);

/* ---- Behind the macros ---- */

WEFT_API WEFT_MUST_USE weft_future_header *
weft_spawn_(weft_runtime *runtime, weft_future_header *future, const char *site);
WEFT_API WEFT_MUST_USE weft_future_header *
weft_spawn_pinned_(weft_runtime *runtime, weft_future_header *future, const char *site);
WEFT_API WEFT_MUST_USE __attribute__((format(printf, 2, 3))) weft_future_header *
weft_named_(weft_future_header *future, const char *format, ...);
WEFT_API int weft_task_detach_(weft_future_header *handle);
WEFT_API void weft_task_cancel_(weft_future_header *handle);
WEFT_API void weft_task_abandon_(weft_future_header *handle);
WEFT_API WEFT_MUST_USE weft_future(void) weft_task_wait_(weft_future_header *handle);
WEFT_API bool weft_task_is_done_(weft_future_header *handle);

#endif
