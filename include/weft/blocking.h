/*
 * Blocking jobs. A job is an async function that runs on a pool thread of its own, where it may
 * block. It need not await, and so may use C locals freely; if it does await, it keeps its thread.
 *
 * Cancelling a job that is still queued ends it at once. A running job is never interrupted: it
 * sees cancellation at an await, or by asking weft_is_cancelled.
 *
 * Threads: any.
 */
#ifndef WEFT_BLOCKING_H
#define WEFT_BLOCKING_H

#include <weft/future.h>

/**
 * weft_future(T) weft_spawn_blocking(weft_future(T) job)
 *
 * The owning form. As weft_spawn, with the same handle, but on the blocking pool.
 *
 * Errors: as weft_spawn, or -EAGAIN if no thread can be started for the job.
 * Ownership: as weft_spawn.
 * Cancellation: ends a queued job at once, and waits for a running one.
 */
#define weft_spawn_blocking(job) weft_spawn_blocking_on(NULL, job)

/**
 * weft_future(T) weft_spawn_blocking_on(weft_runtime *runtime, weft_future(T) job)
 *
 * As weft_spawn_blocking, on the given runtime. NULL means the current one.
 *
 * Errors: as weft_spawn_blocking.
 * Ownership: as weft_spawn.
 * Cancellation: as weft_spawn_blocking.
 */
#define weft_spawn_blocking_on(runtime, job)                                                       \
    WEFT_TYPED_(WEFT_RESULT_OF(job), weft_spawn_blocking_(runtime, WEFT_HEADER_(job), WEFT_HERE_))

/**
 * weft_future(T) weft_run_blocking(weft_future(T) job)
 *
 * The borrowing form. The job starts at the first poll, and has ended when the await returns.
 *
 * Errors: as weft_spawn_blocking, except that a runtime's own tasks can still use it to clean up
 * during a shutdown.
 * Ownership: consumes the job, which may be given pointers into the caller's frame.
 * Cancellation: waits for a running job.
 */
#define weft_run_blocking(job)                                                                     \
    WEFT_TYPED_(WEFT_RESULT_OF(job), weft_run_blocking_(WEFT_HEADER_(job), WEFT_HERE_))

/* ---- Behind the macros ---- */

WEFT_API WEFT_MUST_USE weft_future_header *
weft_spawn_blocking_(weft_runtime *runtime, weft_future_header *job, const char *site);
WEFT_API WEFT_MUST_USE weft_future_header *weft_run_blocking_(weft_future_header *job,
                                                              const char *site);

#endif
