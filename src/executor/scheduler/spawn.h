/* Turning a future into a task. */
#ifndef WEFT_EXECUTOR_SCHEDULER_SPAWN_H
#define WEFT_EXECUTOR_SCHEDULER_SPAWN_H

#include "executor/scheduler/waker.h"
#include "future/adapter.h"
#include "future/driver.h"

extern const weft_future_vtable weft__join_handle_vtable;

/*
 * Consumes a frame, or null, and starts it on a worker. `runtime` may be null for the current one.
 * `site` is null for Weft's own tasks. Returns the handle.
 */
weft_future_header *weft__task_start(weft_runtime *runtime, weft_frame_ *frame, uint64_t flags,
                                     const char *site);

/* The same in two steps. When out of memory, the first discards the frame and returns null. */
struct task *weft__task_new(const weft_runtime *runtime, weft_frame_ *frame, uint64_t flags);
/* Takes over the new task's scheduled bit, unless it returns an error. */
[[nodiscard]] int weft__task_submit(weft_runtime *runtime, struct task *task);

/* Consumes a future, and gives the handle of a spawn that failed with `error`. */
weft_future_header *weft__spawn_failed(weft_future_header *future, int error);

/* Consumes a future that is going to outlive the caller. A panic names `function`. */
static ALWAYS_INLINE weft_frame_ *take_independent_frame(weft_future_header *future,
                                                         const char *function)
{
    disown(future);
    weft_frame_ *frame = future_into_frame(future, function);
    if (likely(frame))
        check_no_borrows(&frame->header);
    return frame;
}

#endif
