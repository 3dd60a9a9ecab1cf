/* Running a single-threaded runtime in steps, from a host's event loop. */
#include "executor/runtime/caller.h"

#include <weft/embed.h>

constexpr weft_duration STEP_DURATION = WEFT_MICROSECONDS(250);

int weft_runtime_fd(const weft_runtime *runtime)
{
    return runtime->config.embedded ? get_runtime((weft_runtime *)runtime)->host_fd : -EINVAL;
}

weft_instant weft_runtime_next_deadline(weft_runtime *runtime)
{
    if (has_queued_tasks(runtime->scheduler))
        return (weft_instant){0};
    return (weft_instant){wheel_get_earliest(runtime->time_reactor->wheels)};
}

int weft_runtime_step(weft_runtime *runtime)
{
    struct runtime *self = get_runtime(runtime);
    if (!runtime->config.embedded)
        return -EINVAL;
    if (is_inherited_by_fork(self))
        return -ECHILD;
    if (weft__find_context(&self->scheduler))
        return -EDEADLK;
    struct worker *worker = weft__borrow_worker(self);
    if (!worker)
        return -EBUSY;

    int64_t start_time = worker->last_tick_time;
    worker->polls_per_tick = 1; /* its first polls may be long ones */
    worker_schedule_tick(worker);
    weft__driver_poll_own(&worker->driver, start_time);
    weft__worker_take_injected(worker);
    while (weft__worker_run(worker) && worker->last_tick_time - start_time < STEP_DURATION) {
    }
    bool is_stopped = weft__parking_is_stopped(&self->scheduler.parking);
    weft__return_worker(self);
    return is_stopped ? -ESHUTDOWN : 0;
}
