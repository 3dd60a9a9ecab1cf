/* What wakes a task: its waker, its cancellation, and the completion of a task that it joins. */
#ifndef WEFT_EXECUTOR_SCHEDULER_WAKER_H
#define WEFT_EXECUTOR_SCHEDULER_WAKER_H

#include "executor/task/task.h"

extern const weft_waker_vtable weft__task_waker_vtable;

/* Any thread that has a reference or the handle may call these two. */
void weft__task_wake(struct task *task);
void weft__task_request_cancel(struct task *task);

void weft__task_wake_joiner(struct task *task);

/* For the owner of the scheduled bit, once the frame has ended. It must not access `task` again. */
static ALWAYS_INLINE void task_complete(struct task *task, uint64_t clone_count)
{
    weft_frame_ *frame = task->frame;
    uint64_t word = task_state_complete(&task->state, clone_count);
    if (word & TASK_JOIN_WAKER)
        weft__task_wake_joiner(task);
    if (!(word & TASK_HANDLE))
        frame_deliver(frame, nullptr);
    if (is_task_unreferenced(word))
        task_free(task);
}

/* The owner of the scheduled bit ends a task that has not started. */
void weft__task_fail(struct task *task, int error);

#endif
