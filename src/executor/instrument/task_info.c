#include "executor/instrument/task_info.h"

weft_task_info weft__describe_task(struct scheduler *scheduler, struct task *task, int64_t now)
{
    uint64_t state = task_state_load(&task->state);
    bool is_registered = task_is_registered(task);
    weft_duration age = now - ((int64_t)task->origin.spawn_time << SPAWN_TIME_SHIFT);
    return (weft_task_info){
        .id = task,
        .spawned_at = is_registered ? get_spawn_site(task->origin.site) : task->unregistered.site,
        .age = MAX(age, 0),
        .state = !is_registered           ? WEFT_TASK_NEW
                 : state & TASK_SCHEDULED ? WEFT_TASK_READY
                                          : WEFT_TASK_WAITING,
        .is_job = state & TASK_JOB,
        .is_cancelled =
            get_task_cancellation(state, scheduler_get_shutdown_level(scheduler)) != CANCEL_NONE,
    };
}
