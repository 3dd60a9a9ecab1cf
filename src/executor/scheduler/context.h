/*
 * The scheduler's part of a thread context, and one poll of a task. Each of a runtime's threads has
 * one. Workers and blocking threads poll tasks with it.
 */
#ifndef WEFT_EXECUTOR_SCHEDULER_CONTEXT_H
#define WEFT_EXECUTOR_SCHEDULER_CONTEXT_H

#include "executor/scheduler/scheduler.h"
#include "executor/scheduler/waker.h"
#include "future/driver.h"

/* Awaits that one poll may make before it has to yield. */
constexpr int64_t POLL_BUDGET = 128;

/* Only the thread that has entered it accesses it, except for the SHARED fields. */
struct scheduler_context {
    /* The current poll. Most of what that writes is in one cache line. */
    alignas(64) uint64_t clone_count; /* of the task's waker, less those dropped; it may wrap */
    SHARED(struct task *) task;       /* each release pairs with a safepoint's sample */
    int64_t budget;
    weft_context cx;
    bool woke_itself;
    bool is_completing; /* it is disposing of a task that has not yet been counted as ended */

    struct scheduler *scheduler;
    struct worker *worker;           /* null on any other thread */
    struct owned_tasks *owned_tasks; /* in which it registers tasks */
    /* If it is not null, it implements weft_is_cancelled for work that is not a task. */
    bool (*is_work_cancelled)(struct scheduler_context *context);

    /* For poll hooks. */
    pid_t thread_id;            /* 0 until one needs it */
    SHARED(void *) paused_with; /* see instrument/safepoint.h */

    struct thread_binding outer; /* a task may run a single-threaded runtime */
};

/* `worker` is null for a thread that is not one. */
void weft__context_init(struct scheduler_context *context, struct scheduler *scheduler,
                        struct worker *worker);

/* Binds the calling thread to the context, until it leaves. */
void weft__context_enter(struct scheduler_context *context);
void weft__context_leave(struct scheduler_context *context);

/* The calling thread's context for `scheduler`, even if another is nested inside it, or null. */
struct scheduler_context *weft__find_context(const struct scheduler *scheduler);

static inline struct scheduler_context *get_current_context(void)
{
    return get_thread_context()->scheduler;
}

static inline struct task *context_get_task(struct scheduler_context *context)
{
    return shared_load(&context->task, relaxed); /* its own thread wrote it */
}

/* The calling thread's context, if it is running one of the scheduler's tasks or jobs; or null. */
static inline struct scheduler_context *get_task_context(const struct scheduler *scheduler)
{
    struct scheduler_context *context = get_current_context();
    return context && context->scheduler == scheduler &&
                   (context_get_task(context) || context->is_completing)
               ? context
               : nullptr;
}

/* ---- Polling a task ---- */

enum poll_result : unsigned {
    POLL_ENDED,
    POLL_SUSPENDED, /* a wake will set the scheduled bit again */
    POLL_WOKEN,     /* the caller still owns the scheduled bit */
};

/* The first returns the event's `start_time`, for the second. */
int64_t weft__run_before_poll_hooks(struct scheduler_context *context, struct task *task,
                                    unsigned hooks);
void weft__run_after_poll_hooks(struct scheduler_context *context, struct task *task,
                                unsigned hooks_at_start, int64_t start_time);

void weft__deregister_task(struct scheduler *scheduler, struct task *task);

/* The rest of context_poll_task, given what that has read. */
static ALWAYS_INLINE enum poll_result drive_task(struct scheduler_context *context,
                                                 struct scheduler *scheduler, struct task *task,
                                                 uint64_t state, enum cancellation shutdown_level,
                                                 unsigned hooks)
{
    bool is_registered = frame_has_started(task->frame);
    context->clone_count = 0;
    if (context->woke_itself) /* a store would delay the next atomic operation */
        context->woke_itself = false;
    context->budget = POLL_BUDGET;
    context->cx.waker.data = task;
    enum cancellation cancellation = get_task_cancellation(state, shutdown_level);
    if (unlikely(context->cx.private_.cancellation != cancellation))
        context->cx.private_.cancellation = cancellation;
    int64_t start_time = hooks ? weft__run_before_poll_hooks(context, task, hooks) : 0;
    bool has_ended = weft__frame_drive(task->frame, &context->cx);
    shared_store(&context->task, nullptr, release); /* pairs with a safepoint's sample */
    if (unlikely(hooks | poll_hooks_load(&scheduler->hooks)))
        weft__run_after_poll_hooks(context, task, hooks, start_time);

    if (has_ended) {
        if (is_registered)
            weft__deregister_task(scheduler, task);
        context->is_completing = true;
        task_complete(task, context->clone_count);
        context->is_completing = false;
        return POLL_ENDED;
    }
    if (!is_registered) {
        task->scheduler = scheduler;
        weft__owned_tasks_register(context->owned_tasks, task);
        if (scheduler_get_shutdown_level(scheduler) != shutdown_level)
            context->woke_itself = true; /* the shutdown may have visited this list already */
    }
    return task_state_suspend(&task->state, context->clone_count, context->woke_itself)
               ? POLL_SUSPENDED
               : POLL_WOKEN;
}

/* The same, out of line, so that the fast path keeps none of the last three values. */
enum poll_result weft__drive_task_slow_path(struct scheduler_context *context, struct task *task,
                                            uint64_t state, enum cancellation shutdown_level,
                                            unsigned hooks);

/* The caller owns the task's scheduled bit. It passes the context's scheduler, which it has in a
 * register. */
static ALWAYS_INLINE enum poll_result
context_poll_task(struct scheduler_context *context, struct scheduler *scheduler, struct task *task)
{
    DEBUG_ASSERT(get_current_context() == context);
    ASSERT_NO_LOCK_HELD();
    uint64_t state = task_state_begin_poll(&task->state);
    shared_store(&context->task, task, release); /* pairs with a safepoint's sample */
    unsigned hooks = poll_hooks_load(&scheduler->hooks);
    enum cancellation shutdown_level = scheduler_get_shutdown_level(scheduler);
    if (unlikely(shutdown_level | hooks))
        return weft__drive_task_slow_path(context, task, state, shutdown_level, hooks);
    return drive_task(context, scheduler, task, state, CANCEL_NONE, 0);
}

#endif
