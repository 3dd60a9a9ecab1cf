#include "executor/scheduler/waker.h"

#include "executor/scheduler/worker.h"

static COLD void run_wake_hooks(struct poll_hooks *hooks, unsigned enabled, struct task *task)
{
    FOR_EACH_POLL_HOOK(hook, hooks, enabled, on_wake)
    hook->callbacks->on_wake(hook->state, task);
}

/* Queues a woken task, from any thread that owns its scheduled bit. */
static ALWAYS_INLINE void schedule_task(struct task *task, enum run_queue queue)
{
    struct scheduler *scheduler = task->scheduler;
    /* A hook that is enabled meanwhile misses only this wake. */
    unsigned hooks = shared_load(&scheduler->hooks.enabled, relaxed);
    if (unlikely(hooks & scheduler->hooks.wake_mask))
        run_wake_hooks(&scheduler->hooks, hooks, task);
    struct scheduler_context *context = get_current_context();
    if (likely(context && context->scheduler == scheduler && context->worker))
        worker_push(context->worker, task, queue);
    else
        scheduler_reinject(scheduler, task);
}

static ALWAYS_INLINE void wake_task(struct task *task, uint64_t reference_count,
                                    enum run_queue queue)
{
    switch (task_state_wake(&task->state, reference_count)) {
    case WAKE_NOTHING:
        break;
    case WAKE_QUEUE_TASK:
        schedule_task(task, queue);
        break;
    case WAKE_RESUME_JOB:
        notify_event_count(task);
        break;
    case WAKE_FREE:
        task_free(task);
        break;
    }
}

/* While a thread polls a task, that task's waker needs no atomic operation on that thread. */
static struct scheduler_context *get_polling_context(const struct task *task)
{
    struct scheduler_context *context = get_current_context();
    return context && context_get_task(context) == task ? context : nullptr;
}

static void *clone_waker(void *data)
{
    struct task *task = data;
    struct scheduler_context *context = get_polling_context(task);
    if (context)
        context->clone_count++;
    else
        task_state_retain(&task->state);
    return task;
}

static void wake_waker(void *task)
{
    struct scheduler_context *context = get_polling_context(task);
    if (context) {
        context->woke_itself = true;
        context->clone_count--;
    } else {
        wake_task(task, 1, QUEUE_FIFO);
    }
}

static void wake_waker_by_ref(void *task)
{
    struct scheduler_context *context = get_polling_context(task);
    if (context)
        context->woke_itself = true;
    else
        weft__task_wake(task);
}

static void drop_waker(void *task)
{
    struct scheduler_context *context = get_polling_context(task);
    if (context)
        context->clone_count--;
    else
        task_release(task);
}

const weft_waker_vtable weft__task_waker_vtable = {clone_waker, wake_waker, wake_waker_by_ref,
                                                   drop_waker};

NOINLINE void weft__task_wake(struct task *task)
{
    wake_task(task, 0, QUEUE_FIFO);
}

void weft__task_wake_joiner(struct task *task)
{
    weft_waker joiner = task->join_waker;
    task_release(task);
    if (joiner.vtable == &weft__task_waker_vtable)
        wake_task(joiner.data, 1, QUEUE_LIFO);
    else
        weft_waker_wake(joiner);
}

void weft__task_fail(struct task *task, int error)
{
    DEBUG_ASSERT(error < 0 && !frame_has_started(task->frame));
    if (error != -ECANCELED)
        task_state_mark_refused(&task->state);
    frame_fail_unstarted(task->frame, error);
    task_complete(task, 0);
}

void weft__task_request_cancel(struct task *task)
{
    if (task_state_claim(&task->state))
        weft__task_fail(task, -ECANCELED); /* a queued job need not wait for a thread to do that */
    else if (task_state_cancel(&task->state))
        weft__task_wake(task);
}
