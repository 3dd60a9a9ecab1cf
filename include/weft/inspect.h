/*
 * Seeing inside a live runtime: its tasks, its metrics, and a trace of its polls.
 *
 * Ownership: borrows its arguments.
 * Threads: any.
 */
#ifndef WEFT_INSPECT_H
#define WEFT_INSPECT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <weft/runtime.h>

/* ---- Tasks ---- */

/** What a task is doing. */
typedef enum weft_task_state {
    /** Queued for its first poll. */
    WEFT_TASK_NEW,
    /** Woken, and queued. */
    WEFT_TASK_READY,
    /** In a poll. */
    WEFT_TASK_RUNNING,
    /** Suspended until something wakes it. */
    WEFT_TASK_WAITING,
} weft_task_state;

/** One line of an async backtrace. */
typedef struct weft_await_info {
    /** An async function's or another future's name; "..." stands for lines that were left out. */
    const char *name;
    /** Where an async function is suspended. NULL and 0 for any other future. */
    const char *file;
    int line;
    /** It is awaited by the nearest line before it whose depth is less. */
    unsigned depth;
    /** For a join handle, the `id` of its task. */
    const void *task;
} weft_await_info;

/** A task, at one moment. */
typedef struct weft_task_info {
    /** The address of its join handle. */
    const void *id;
    /** From weft_named, or else its function's, which is also what a queued job shows. */
    const char *name;
    /** "file:line", or NULL for one that Weft started itself. */
    const char *spawned_at;
    /** Since the spawn. It is a few milliseconds off, or more if the spawner's worker had just made
     * a long poll. */
    weft_duration age;
    weft_task_state state;
    /** It is a blocking job. */
    bool is_job;
    /** It has been asked to stop, by its handle, its scope or a shutdown. */
    bool is_cancelled;
    /** What it awaits, outermost first. A poll that is still running hides this. */
    const weft_await_info *awaits;
    size_t await_count;
} weft_task_info;

/** Is lent one task of a snapshot. */
typedef void weft_task_visitor(void *user, const weft_task_info *task);

/**
 * Takes a snapshot of the runtime's tasks and jobs, and then lends each to `visit`, oldest first.
 *
 * While the snapshot is taken, each worker pauses between two polls. It waits 10 ms at most for one
 * that is in a long poll. A scope's children that its limit holds back are not yet tasks.
 *
 * Errors: -ENOMEM; -ECHILD in a forked child; or that of membarrier where it is forbidden. It has
 * then visited none.
 * Threads: any, at any time, but not a signal handler.
 */
WEFT_API WEFT_NONNULL_(1, 2) int weft_runtime_visit_tasks(weft_runtime *runtime,
                                                          weft_task_visitor *visit, void *user);

/**
 * Prints one task, with its backtrace, and with any control character in its name escaped.
 *
 * Errors: -EIO if `out` is in error.
 */
WEFT_API WEFT_NONNULL_(1, 2) int weft_task_print(const weft_task_info *task, FILE *out);

/**
 * Prints every task, and flushes `out`, on which it may block.
 *
 * Errors: as weft_runtime_visit_tasks, or that of the write.
 */
WEFT_API WEFT_NONNULL_(1, 2) int weft_runtime_dump(weft_runtime *runtime, FILE *out);

/* ---- Metrics ---- */

/* New fields go at the end of the two structs that a caller passes. */

/** One worker's figures. The first four only rise; the others are present levels. */
typedef struct weft_worker_metrics {
    uint64_t polls;
    /** Times that it took work from another worker, and the tasks that it got. */
    uint64_t steals;
    uint64_t stolen_tasks;
    /** Times that it went to sleep for lack of work. */
    uint64_t parks;
    /** Tasks in its queues. */
    uint64_t queued;
    /** Timers that are armed on it. */
    uint64_t timers;
} weft_worker_metrics;

/** The present levels of one pool of threads. */
typedef struct weft_pool_metrics {
    uint64_t threads;
    /** Jobs, or computations. A job that is cancelled in the queue counts until it is dequeued. */
    uint64_t running;
    uint64_t queued;
} weft_pool_metrics;

/** A whole runtime's figures. */
typedef struct weft_metrics {
    /** As in weft_worker_metrics, summed over the workers. */
    uint64_t polls, steals, stolen_tasks, parks, queued, timers;
    /** Tasks ever started, and those that have not ended. Jobs are not among them. */
    uint64_t spawned;
    uint64_t live_tasks;
    /** Tasks from other threads, that no worker has queued yet. */
    uint64_t injected;
    uint64_t idle_workers;
    /** Descriptors that have had to wait, and are still open. */
    uint64_t descriptors;
    /** The pools for blocking jobs, files, look-ups and computations. */
    weft_pool_metrics blocking, files, names, compute;
} weft_metrics;

WEFT_API void weft_runtime_metrics_(weft_runtime *runtime, weft_metrics *metrics, size_t size);
WEFT_API int weft_runtime_worker_metrics_(weft_runtime *runtime, unsigned worker,
                                          weft_worker_metrics *metrics, size_t size);

/**
 * Reads the metrics, those of pinned tasks included. They are always kept, and reading stops
 * nothing, so two figures may be from different moments.
 */
static inline void weft_runtime_metrics(weft_runtime *runtime, weft_metrics *metrics)
{
    weft_runtime_metrics_(runtime, metrics, sizeof *metrics);
}

/** Reads one worker's metrics. Errors: -EINVAL unless `worker` is below weft_runtime_workers. */
static inline int weft_runtime_worker_metrics(weft_runtime *runtime, unsigned worker,
                                              weft_worker_metrics *metrics)
{
    return weft_runtime_worker_metrics_(runtime, worker, metrics, sizeof *metrics);
}

/* ---- Traces ---- */

/** The maximum number of events that a trace keeps for each worker. */
enum { WEFT_MAX_TRACE_EVENTS = 1 << 24 };

/**
 * Starts to record every poll, and every wake that queues a task. It keeps the latest `events` of
 * each worker, and as many of all other threads; 0 means 65,536. An event takes about 100 bytes.
 *
 * Errors: -EALREADY, -ENOMEM, or -EINVAL above WEFT_MAX_TRACE_EVENTS.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) int weft_trace_start(weft_runtime *runtime, size_t events);

/**
 * Stops recording, and writes the events to `out` as Chrome trace JSON, which Perfetto opens. NULL
 * throws them away, as destroying the runtime does. It flushes `out`, on which it may block.
 *
 * Errors: -EINVAL if nothing is being recorded; -ENOMEM, when it goes on recording; or that of the
 * write.
 */
WEFT_API WEFT_NONNULL_(1) int weft_trace_stop(weft_runtime *runtime, FILE *out);

#endif
