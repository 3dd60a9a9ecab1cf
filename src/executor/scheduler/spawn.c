#include "executor/scheduler/spawn.h"

#include "executor/scheduler/worker.h"

#include <weft/task.h>

static ALWAYS_INLINE struct task *create_task(const weft_runtime *runtime, weft_frame_ *frame,
                                              uint64_t flags, const char *site)
{
    const weft_allocator *allocator = runtime ? runtime->config.allocator : nullptr;
    struct task *task = unlikely(allocator)
                            ? weft__alloc_from(allocator, sizeof *task, alignof(struct task))
                            : block_alloc(sizeof *task, alignof(struct task));
    if (unlikely(!task)) {
        weft__frame_discard(frame);
        return nullptr;
    }
    task->handle.vtable = &weft__join_handle_vtable;
    shared_init(&task->state, TASK_SCHEDULED | TASK_HANDLE | flags);
    task->frame = frame;
    task->unregistered.site = site;
    return task;
}

static int submit_to_injector(struct scheduler *scheduler, struct task *task)
{
    /* The count and the closed flag are one word, so a shutdown waits for exactly those admitted.
     */
    uint64_t admissions = shared_load(&scheduler->admissions, relaxed);
    do {
        if (admissions & ADMISSIONS_CLOSED)
            return -ESHUTDOWN;
        /* The push publishes it, to the completion that weft__scheduler_has_tasks acquires. */
    } while (!shared_cas(&scheduler->admissions, &admissions, admissions + ONE_ADMISSION, relaxed,
                         relaxed));
    task_set_spawn_time(task, scheduler_get_time(scheduler, weft__get_coarse_time));
    weft__injector_push(&scheduler->injector, &scheduler->parking, task);
    return 0;
}

static ALWAYS_INLINE int submit_task(weft_runtime *runtime, struct task *task)
{
    if (unlikely(!runtime))
        return -ENXIO;
    struct scheduler *scheduler = runtime->scheduler;
    struct scheduler_context *context = get_task_context(scheduler);
    if (unlikely(!context || !context->worker))
        return submit_to_injector(scheduler, task);
    if (unlikely(scheduler_get_shutdown_level(scheduler)) &&
        !(task_state_load(&task->state) & TASK_BORROWING))
        return -ESHUTDOWN;
    task_set_spawn_time(task, context->worker->last_tick_time);
    increment_counter(&context->worker->spawned_count, 1);
    worker_push(context->worker, task, QUEUE_LIFO);
    return 0;
}

struct task *weft__task_new(const weft_runtime *runtime, weft_frame_ *frame, uint64_t flags)
{
    return create_task(runtime, frame, flags, nullptr);
}

int weft__task_submit(weft_runtime *runtime, struct task *task)
{
    return submit_task(runtime, task);
}

static ALWAYS_INLINE weft_future_header *start_task(weft_runtime *runtime, weft_frame_ *frame,
                                                    uint64_t flags, const char *site)
{
    if (unlikely(!frame))
        return nullptr;
    if (!runtime)
        runtime = get_thread_context()->runtime;
    struct task *task = create_task(runtime, frame, flags, site);
    if (unlikely(!task))
        return nullptr;
    int status = submit_task(runtime, task);
    if (unlikely(status < 0))
        weft__task_fail(task, status);
    return &task->handle;
}

weft_future_header *weft__task_start(weft_runtime *runtime, weft_frame_ *frame, uint64_t flags,
                                     const char *site)
{
    return start_task(runtime, frame, flags, site);
}

weft_future_header *weft_spawn_(weft_runtime *runtime, weft_future_header *future, const char *site)
{
    return start_task(runtime, take_independent_frame(future, "weft_spawn"), 0, site);
}

weft_future_header *weft__spawn_failed(weft_future_header *future, int error)
{
    weft_frame_ *frame = take_independent_frame(future, "weft_spawn");
    struct task *task = frame ? weft__task_new(nullptr, frame, 0) : nullptr;
    if (task)
        weft__task_fail(task, error);
    return (weft_future_header *)task;
}
