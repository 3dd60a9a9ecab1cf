#include "executor/runtime/caller.h"

void weft__park_in_host(struct runtime *runtime)
{
    struct parking *parking = &runtime->scheduler.parking;
    weft__parking_begin_search(parking);
    weft__parking_park(parking, false);
    weft__time_reactor_arm_wakeup(&runtime->reactor.time, FOREVER, false);
    if (has_queued_tasks(&runtime->scheduler))
        weft__parking_unpark_one(parking);
}

static void unpark_from_host(struct runtime *runtime)
{
    weft__parking_release_poller_role(&runtime->scheduler.parking);
    weft__parking_end_search(&runtime->scheduler.parking);
    weft__wakeup_clear_interrupt(&runtime->reactor.time.wakeup);
}

struct worker *weft__borrow_worker(struct runtime *runtime)
{
    DEBUG_ASSERT(runtime->handle.config.single_threaded);
    /* Pairs with the store in weft__return_worker, which publishes the worker's state. */
    if (shared_swap(&runtime->scheduler.is_worker_borrowed, true, seq_cst))
        return nullptr;
    if (runtime->handle.config.embedded)
        unpark_from_host(runtime);
    struct worker *worker = runtime->scheduler.workers;
    weft__context_enter(&worker->context);
    worker->last_tick_time = weft_now().nanoseconds;
    return worker;
}

void weft__return_worker(struct runtime *runtime)
{
    struct worker *worker = runtime->scheduler.workers;
    struct event_count *progress = scheduler_get_progress_event(&runtime->scheduler);
    worker->awaited_task = nullptr;
    weft__worker_shrink(worker);
    weft__context_leave(&worker->context);
    if (runtime->handle.config.embedded)
        weft__park_in_host(runtime);
    /* Pairs with weft__borrow_worker and scheduler_is_worker_borrowed. */
    shared_store(&runtime->scheduler.is_worker_borrowed, false, seq_cst);
    weft__event_count_notify(progress);
}
