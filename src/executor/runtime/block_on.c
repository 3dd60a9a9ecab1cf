/* Waiting for a future on a plain thread. */
#include "executor/runtime/caller.h"
#include "executor/runtime/pinned.h"
#include "executor/scheduler/spawn.h"

#include <weft/task.h>

/* Short work ends sooner than a thread can sleep and wake. */
constexpr weft_duration SPIN_TIME = WEFT_MICROSECONDS(10);

static int poll_to_end(weft_runtime *runtime, weft_future_header *future, void *result)
{
    struct thread_context *thread = get_thread_context();
    struct event_count *event = weft__get_event_count(thread);
    weft_context cx = {.waker = weft__event_count_get_waker(event),
                       .runtime = runtime ? runtime : thread->runtime};
    for (;;) {
        uint32_t epoch = weft__event_count_get_epoch(event);
        int status = weft_poll_(future, &cx, result);
        if (status != WEFT_PENDING)
            return status;
        if (!weft__event_count_spin(event, epoch, SPIN_TIME))
            weft__event_count_wait(event, epoch, weft_never());
    }
}

static int reject_future(weft_future_header *future, int error)
{
    weft_discard_(future);
    return error;
}

int weft_wait_(weft_runtime *runtime, weft_future_header *future, void *result)
{
    struct scheduler_context *context = get_current_context();
    if (context && context->worker)
        return reject_future(future, -EDEADLK);
    if (runtime && is_inherited_by_fork(get_runtime(runtime)))
        return reject_future(future, -ECHILD);
    return poll_to_end(runtime, future, result);
}

static void run_worker_until_done(struct worker *worker, weft_future_header *handle)
{
    worker->awaited_task = (struct task *)handle;
    while (!weft_task_is_done_(handle)) {
        if (!weft__worker_run(worker))
            weft__worker_find_work(worker, weft_never());
    }
}

int weft_block_on_(weft_runtime *runtime, weft_future_header *future, void *result,
                   const char *site)
{
    struct runtime *self = get_runtime(runtime);
    if (is_inherited_by_fork(self))
        return reject_future(future, -ECHILD);
    struct scheduler_context *context = weft__find_runtime_context(self);
    if (context && context->worker)
        return reject_future(future, -EDEADLK);

    disown(future);
    allow_stack_borrows(future);
    weft_frame_ *frame = future_into_frame(future, "weft_block_on");
    if (!runtime->config.single_threaded)
        return poll_to_end(nullptr, weft__task_start(runtime, frame, 0, site), result);

    struct worker *worker = weft__borrow_worker(self);
    if (!worker)
        return reject_future((weft_future_header *)frame,
                             scheduler_get_shutdown_level(&self->scheduler) ? -ESHUTDOWN : -EBUSY);
    weft_future_header *handle = weft__task_start(runtime, frame, 0, site);
    run_worker_until_done(worker, handle);
    weft__return_worker(self);
    return poll_to_end(nullptr, handle, result);
}
