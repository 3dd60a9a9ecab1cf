/* Ending a runtime's work, by a deadline. It waits in real time, whatever the caller's clock. */
#include "executor/runtime/shutdown.h"

#include "executor/runtime/caller.h"
#include "executor/runtime/pinned.h"

/* How long work gets to unwind after the deadline: in any case, and while the workers are busy. */
constexpr weft_duration MIN_GRACE_PERIOD = WEFT_MILLISECONDS(20);
constexpr weft_duration MAX_GRACE_PERIOD = WEFT_MILLISECONDS(250);
/* The step by which a deadline is extended for standard output. */
constexpr weft_duration OUTPUT_WAIT_INTERVAL = WEFT_SECONDS(1);

void weft__runtime_cancel_all(struct runtime *runtime, enum cancellation level)
{
    if (!weft__scheduler_raise_shutdown_level(&runtime->scheduler, level))
        return;
    for (int kind = 0; kind < POOL_KIND_COUNT; kind++)
        weft__blocking_pool_close(&runtime->blocking_pools[kind]);
    /* A poll reads the shutdown level, so a wake is all that a task needs. */
    weft__scheduler_wake_all(&runtime->scheduler);
    struct runtime *pinned = weft__get_pinned_runtime(runtime);
    if (pinned)
        weft__runtime_cancel_all(pinned, level);
}

/* In this order, since each can still start those after it, and none before. */
static bool has_work(struct runtime *runtime, bool skips_lookups)
{
    bool has_any = weft__scheduler_has_tasks(&runtime->scheduler);
    for (int kind = 0; kind < POOL_KIND_COUNT && !has_any; kind++) {
        if (kind != POOL_NAMES || !skips_lookups)
            has_any = weft__blocking_pool_has_jobs(&runtime->blocking_pools[kind]);
    }
    return has_any || weft__compute_pool_has_work(&runtime->compute_pool);
}

bool weft__runtime_has_work(struct runtime *runtime)
{
    return has_work(runtime, false);
}

bool weft__runtime_has_lookups(struct runtime *runtime)
{
    struct runtime *pinned = weft__get_pinned_runtime(runtime);
    return weft__blocking_pool_has_jobs(&runtime->blocking_pools[POOL_NAMES]) ||
           (pinned && weft__runtime_has_lookups(pinned));
}

/* One runtime's shutdown. */
struct shutdown {
    struct runtime *runtime;
    bool skips_lookups;
};

/* Whether only a blocked job or another thread can make progress. */
static bool is_stalled(struct scheduler *scheduler)
{
    if (!weft__owned_tasks_is_empty(&scheduler->non_worker_tasks) ||
        !injector_is_empty(&scheduler->injector))
        return false;
    if (scheduler_is_inactive(scheduler))
        return !worker_count_queued(scheduler->workers);
    return weft__parking_are_all_parked(&scheduler->parking);
}

/* Runs the worker of a single-threaded runtime briefly. Even a job may need that, for its timers.
 */
static bool try_run_worker(struct shutdown shutdown, weft_instant park_deadline)
{
    struct runtime *runtime = shutdown.runtime;
    struct worker *worker =
        runtime->handle.config.single_threaded ? weft__borrow_worker(runtime) : nullptr;
    if (!worker)
        return false;
    if (!weft__worker_run(worker) && has_work(runtime, shutdown.skips_lookups))
        weft__worker_find_work(worker, park_deadline);
    weft__return_worker(runtime);
    return true;
}

/* Returns whether all work ended by the deadline. */
static bool wait_for_work(struct shutdown shutdown, weft_instant deadline, bool stops_at_stall)
{
    struct scheduler *scheduler = &shutdown.runtime->scheduler;
    struct event_count *progress = scheduler_get_progress_event(scheduler);
    for (;;) {
        uint32_t epoch = weft__event_count_get_epoch(progress);
        /* This reads the parking word, so either it sees a worker's last completion, or that worker
         * sees the shutdown level as it parks, and reports progress. */
        weft__parking_are_all_parked(&scheduler->parking);
        weft_instant now = weft__get_real_time();
        bool has_timed_out =
            now.nanoseconds >= deadline.nanoseconds || (stops_at_stall && is_stalled(scheduler));
        if (!has_work(shutdown.runtime, shutdown.skips_lookups)) {
            if (!scheduler_is_worker_borrowed(scheduler))
                return true;
            weft__event_count_wait(progress, epoch, weft_never()); /* for the worker's return */
        } else if (has_timed_out) {
            return false;
        } else if (!try_run_worker(shutdown, stops_at_stall ? now : deadline)) {
            weft__event_count_wait(progress, epoch, deadline);
        }
    }
}

static bool force_cancellation(struct shutdown shutdown)
{
    weft__runtime_cancel_all(shutdown.runtime, CANCEL_FORCED);
    weft_instant now = weft__get_real_time();
    return wait_for_work(shutdown, weft_later(now, MIN_GRACE_PERIOD), false) ||
           wait_for_work(shutdown, weft_later(now, MAX_GRACE_PERIOD), true);
}

static bool end_work(struct shutdown shutdown, weft_instant deadline, bool is_exiting)
{
    struct runtime *runtime = shutdown.runtime;
    weft__runtime_cancel_all(runtime, CANCEL_REQUESTED);
    while (!wait_for_work(shutdown, deadline, false)) {
        if (!is_exiting || !weft__runtime_is_flushing_output(&runtime->handle))
            return force_cancellation(shutdown);
        deadline = weft_later(weft__get_real_time(), OUTPUT_WAIT_INTERVAL);
    }
    return true;
}

static int shut_down_runtime(struct runtime *runtime, weft_instant deadline, bool is_exiting)
{
    if (is_inherited_by_fork(runtime))
        return -ECHILD;
    if (weft__find_runtime_context(runtime))
        return -EDEADLK;

    /* A job in the system's resolver ends by itself. The user's resolver may use `config.user`, so
     * only an exit can leave it running. */
    struct shutdown shutdown = {runtime, is_exiting && runtime->handle.config.resolve};
    if (!end_work(shutdown, deadline, is_exiting))
        return -ETIMEDOUT;
    struct runtime *pinned = weft__get_pinned_runtime(runtime);
    int status = pinned ? shut_down_runtime(pinned, deadline, is_exiting) : 0;
    if (status == 0)
        weft__runtime_stop(runtime, shutdown.skips_lookups);
    return status;
}

int weft__runtime_shut_down_for_exit(weft_runtime *runtime, weft_instant deadline, int *close_error)
{
    int status = shut_down_runtime(get_runtime(runtime), deadline, true);
    *close_error = status == 0 ? weft__runtime_take_close_error(runtime) : 0;
    return *close_error ? -EIO : status;
}

int weft_runtime_shutdown(weft_runtime *runtime, weft_instant deadline)
{
    int status = shut_down_runtime(get_runtime(runtime), weft__to_real_time(deadline), false);
    return status == 0 && weft__runtime_take_close_error(runtime) ? -EIO : status;
}

int weft_runtime_destroy(weft_runtime *runtime)
{
    if (!runtime)
        return 0;
    int status = weft_runtime_shutdown(runtime, weft_never());
    if (status == 0 || status == -EIO)
        weft__runtime_free(get_runtime(runtime));
    return status;
}
