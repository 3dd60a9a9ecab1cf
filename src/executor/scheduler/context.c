#include "executor/scheduler/context.h"

#include "executor/scheduler/worker.h"

#include <weft/task.h>

void weft__context_init(struct scheduler_context *context, struct scheduler *scheduler,
                        struct worker *worker)
{
    *context = (struct scheduler_context){
        .cx = {.waker.vtable = &weft__task_waker_vtable,
               .runtime = scheduler->runtime,
               .private_.budget = &context->budget,
               .private_.wheel = worker ? worker->driver.wheel : nullptr},
        .scheduler = scheduler,
        .worker = worker,
        .owned_tasks = worker ? &worker->owned_tasks : &scheduler->non_worker_tasks,
    };
}

void weft__context_enter(struct scheduler_context *context)
{
    struct scheduler *scheduler = context->scheduler;
    context->thread_id = 0;
    context->outer = weft__thread_enter((struct thread_binding){
        .cache = scheduler->allocator_cache.allocator ? &scheduler->allocator_cache : nullptr,
        .scheduler = context,
        .runtime = scheduler->runtime,
        .virtual_clock = context->worker ? scheduler->virtual_clock : nullptr,
    });
}

void weft__context_leave(struct scheduler_context *context)
{
    DEBUG_ASSERT(get_current_context() == context && !context_get_task(context));
    weft__thread_leave(context->outer);
}

struct scheduler_context *weft__find_context(const struct scheduler *scheduler)
{
    struct scheduler_context *context = get_current_context();
    while (context && context->scheduler != scheduler)
        context = context->outer.scheduler;
    return context;
}

/* ---- Polling a task ---- */

int64_t weft__run_before_poll_hooks(struct scheduler_context *context, struct task *task,
                                    unsigned hooks)
{
    struct poll_event event = {context, task, 0, hooks};
    FOR_EACH_POLL_HOOK(hook, &context->scheduler->hooks, hooks, before_poll)
    hook->callbacks->before_poll(hook->state, &event);
    return event.start_time;
}

/* The enabled word is loaded for each hook, since an inner one may publish the task again. */
void weft__run_after_poll_hooks(struct scheduler_context *context, struct task *task,
                                unsigned hooks_at_start, int64_t start_time)
{
    struct poll_hooks *hooks = &context->scheduler->hooks;
    struct poll_event event = {context, task, start_time, hooks_at_start};
    for (unsigned index = hooks->count; index-- > 0;) {
        const struct registered_hook *hook = &hooks->entries[index];
        if (hook->callbacks->after_poll && (hooks_at_start | poll_hooks_load(hooks)) >> index & 1)
            hook->callbacks->after_poll(hook->state, &event);
    }
}

void weft__deregister_task(struct scheduler *scheduler, struct task *task)
{
    unsigned id = task->origin.owner_id;
    weft__owned_tasks_remove(id == NON_WORKER_OWNER_ID
                                 ? &scheduler->non_worker_tasks
                                 : &scheduler->workers[id - FIRST_WORKER_OWNER_ID].owned_tasks,
                             task);
}

enum poll_result weft__drive_task_slow_path(struct scheduler_context *context, struct task *task,
                                            uint64_t state, enum cancellation shutdown_level,
                                            unsigned hooks)
{
    return drive_task(context, context->scheduler, task, state, shutdown_level, hooks);
}

/* ---- What running code may ask ---- */

weft_runtime *weft_runtime_current(void)
{
    return get_thread_context()->runtime;
}

bool weft_is_cancelled(void)
{
    struct scheduler_context *context = get_current_context();
    if (context && context->is_work_cancelled)
        return context->is_work_cancelled(context);

    /* The drives show requests made before this poll, and the task shows any made since. */
    enum cancellation cancellation = CANCEL_NONE;
    if (context && context_get_task(context))
        cancellation = get_task_cancellation(task_state_load(&context_get_task(context)->state),
                                             scheduler_get_shutdown_level(context->scheduler));
    if (cancellation == CANCEL_FORCED)
        return true;
    for (struct drive *drive = get_thread_context()->drive; drive; drive = drive->outer) {
        if (drive->frame->flags & WEFT_FRAME_SHIELDED_)
            return false;
        if (drive->cx->private_.cancellation)
            return true;
    }
    return cancellation;
}
