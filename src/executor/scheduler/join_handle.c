/* The join handle: a future whose work has begun. */
#include "executor/scheduler/spawn.h"

#include <weft/task.h>

static void reclaim_join_waker(struct task *task)
{
    if (task_state_load(&task->state) & TASK_JOIN_WAKER && task_state_reclaim_waker(&task->state))
        weft_waker_drop(task->join_waker);
}

/* For a task that was not complete in `state`. Returns false if it has completed since. */
static NOINLINE bool register_waker(struct task *task, uint64_t state, weft_waker waker)
{
    if (state & TASK_JOIN_WAKER) {
        if (weft_waker_will_wake(task->join_waker, waker))
            return true;
        if (!task_state_reclaim_waker(&task->state))
            return false;
        weft_waker_drop(task->join_waker);
    }
    task->join_waker = weft_waker_clone(waker);
    if (task_state_lend_waker(&task->state))
        return true;
    weft_waker_drop(task->join_waker);
    return false;
}

static void check_not_waited(uint64_t state)
{
    if (unlikely(state & TASK_WAITED))
        weft_panic_("a join handle was used while a weft_task_wait on it was pending");
}

static int poll_handle(void *self, weft_context *cx, void *result)
{
    struct task *task = self;
    uint64_t state = task_state_load(&task->state);
    check_not_waited(state);
    if (!(state & TASK_COMPLETE) && register_waker(task, state, cx->waker))
        return WEFT_PENDING;
    weft_frame_ *frame = task->frame;
    task->frame = nullptr;
    return frame_deliver(frame, result);
}

static int cancel_handle(void *self, weft_context *cx, void *result)
{
    weft__task_request_cancel(self);
    return poll_handle(self, cx, result);
}

/* Returns the error of a refused spawn, or 0. */
static int detach_task(struct task *task)
{
    check_not_waited(task_state_load(&task->state));
    reclaim_join_waker(task);
    if (task_state_detach(&task->state))
        return 0;
    weft_frame_ *frame = task->frame;
    bool was_refused = task_state_load(&task->state) & TASK_REFUSED;
    task_drop_handle(task);
    int status = frame_deliver(frame, nullptr);
    return was_refused ? status : 0;
}

static void destroy_handle(void *self)
{
    struct task *task = self;
    if (likely(!task->frame)) {
        task_drop_handle(task);
    } else if (task_state_claim(&task->state)) {
        /* No future waits for this queued job, so it can end by a discard, which bounds the stack.
         */
        weft_frame_ *frame = task->frame;
        reclaim_join_waker(task);
        task_state_complete(&task->state, 0);
        task_drop_handle(task);
        weft__frame_discard(frame);
    } else {
        weft__task_request_cancel(task);
        detach_task(task);
    }
}

static weft_type get_result_type(const void *self)
{
    return ((const struct task *)self)->frame->header.vtable->result;
}

const weft_future_vtable weft__join_handle_vtable = {
    .poll = poll_handle,
    .cancel = cancel_handle,
    .self.destroy = destroy_handle,
    .result_of = get_result_type,
    .name = "a join handle",
    .arguments = (const weft_argument[]){{0}},
};

/* null is the handle of a spawn that ran out of memory. */
static struct task *get_task(weft_future_header *handle, const char *function)
{
    if (unlikely(handle && handle->vtable != &weft__join_handle_vtable))
        weft_panic_("%s: this future is not a join handle: spawn it first", function);
    return (struct task *)handle;
}

int weft_task_detach_(weft_future_header *handle)
{
    struct task *task = get_task(handle, "weft_task_detach");
    disown(handle);
    return task ? detach_task(task) : -ENOMEM;
}

void weft_task_cancel_(weft_future_header *handle)
{
    struct task *task = get_task(handle, "weft_task_cancel");
    if (task)
        weft__task_request_cancel(task);
}

void weft_task_abandon_(weft_future_header *handle)
{
    get_task(handle, "weft_task_abandon");
    weft_discard_(handle);
}

bool weft_task_is_done_(weft_future_header *handle)
{
    struct task *task = get_task(handle, "weft_task_is_done");
    return !task || task_state_load(&task->state) & TASK_COMPLETE;
}

/* ---- Waiting without consuming ---- */

struct wait {
    weft_future_header header;
    struct task *task; /* a reference, in case the handle goes before the first poll */
    bool is_pending;
};

static int poll_wait(void *self, weft_context *cx, void *)
{
    struct wait *wait = self;
    if (weft_task_is_done_((weft_future_header *)wait->task))
        return 0;
    if (!wait->is_pending && !task_state_begin_wait(&wait->task->state))
        return -EBUSY;
    wait->is_pending = true;
    uint64_t state = task_state_load(&wait->task->state);
    if (!(state & TASK_HANDLE))
        weft_panic_("weft_task_wait: the handle was consumed before the wait");
    return !(state & TASK_COMPLETE) && register_waker(wait->task, state, cx->waker) ? WEFT_PENDING
                                                                                    : 0;
}

static void destroy_wait(void *self)
{
    struct wait *wait = self;
    if (wait->is_pending) {
        reclaim_join_waker(wait->task);
        task_state_end_wait(&wait->task->state);
    }
    if (wait->task)
        task_release(wait->task);
}

weft_future(void) weft_task_wait_(weft_future_header *handle)
{
    static const weft_future_vtable vtable = {
        .poll = poll_wait,
        .self = WEFT_TYPE(struct wait, destroy_wait),
        .name = "weft_task_wait",
    };
    struct task *task = get_task(handle, "weft_task_wait");
    struct wait *wait = leaf_new(&vtable);
    if (wait && task) {
        task_state_retain(&task->state);
        wait->task = task;
    }
    return WEFT_TYPED_(void, wait);
}
