/* Polling and discarding a future from outside an async body. */
#include "future/future.h"

#include "future/composite.h"
#include "future/driver.h"
#include "future/frame.h"

const weft_argument weft__composite_arguments[] = {{0}};

/* Not inlined, so that the stack buffer is released on return. */
static NOINLINE int leaf_poll_discarding_result(weft_future_header *leaf, weft_context *cx)
{
    weft_type type = get_future_result_type(leaf);
    void *result = RESULT_BUFFER(type);
    int status = leaf_poll(leaf, cx, result);
    if (status == 0 && type.destroy)
        type.destroy(result);
    return status;
}

int weft__future_poll(weft_future_header *future, weft_context *cx, void *result)
{
    if (unlikely(!future))
        return -ENOMEM;
    if (!future_is_frame(future))
        return result ? leaf_poll(future, cx, result) : leaf_poll_discarding_result(future, cx);
    weft_frame_ *frame = (weft_frame_ *)future;
    return weft__frame_drive(frame, cx) ? frame_deliver(frame, result) : WEFT_PENDING;
}

static int poll_directly(weft_future_header *future, const weft_context *cx, unsigned cancellation,
                         void *result)
{
    allow_stack_borrows(future);
    struct thread_context *thread = get_thread_context();
    weft_runtime *outer_runtime = thread->runtime;
    if (cx->runtime)
        thread->runtime = cx->runtime;
    /* A poll modifies its context temporarily, and several threads may share `cx`. */
    weft_context local_cx = *cx;
    local_cx.private_.cancellation = MAX(cx->private_.cancellation, cancellation);
    int status = weft__future_poll(future, &local_cx, result);
    thread->runtime = outer_runtime;
    if (status != WEFT_PENDING)
        disown(future);
    return status;
}

int weft_poll_(weft_future_header *future, weft_context *cx, void *result)
{
    return poll_directly(future, cx, CANCEL_NONE, result);
}

int weft_cancel_(weft_future_header *future, weft_context *cx, void *result)
{
    return poll_directly(future, cx, CANCEL_REQUESTED, result);
}

void weft_discard_(weft_future_header *future)
{
    if (!future)
        return;
    disown(future);
    allow_stack_borrows(future);
    if (!future_is_frame(future)) {
        leaf_destroy(future);
        return;
    }
    weft_frame_ *frame = (weft_frame_ *)future;
    if (frame_has_started(frame))
        weft_panic_("%s: discarded after it started: end it with weft_cancel",
                    future->vtable->name);
    weft__frame_discard(frame);
}

void *weft_future_new(const weft_future_vtable *vtable)
{
    if (vtable->self.size < sizeof(weft_future_header))
        weft_panic_("weft_future_new: vtable->self.size is %zu bytes, expected at least %zu: set "
                    ".self = WEFT_TYPE(...)",
                    vtable->self.size, sizeof(weft_future_header));
    return leaf_new(vtable);
}

weft_future_header *weft_as_future_(void *self, size_t result_size)
{
    weft_future_header *future = self;
    if (!future)
        return nullptr;
    if (future_is_frame(future))
        weft_panic_("weft_as_future: vtable->poll is NULL");
    size_t actual_size = get_future_result_type(future).size;
    if (actual_size != result_size)
        weft_panic_("weft_as_future: the vtable's result size is %zu bytes, expected %zu",
                    actual_size, result_size);
    weft_adopt_arguments_(future);
    return future;
}

weft_type weft_result_type_(const weft_future_header *future)
{
    return get_future_result_type(future);
}

int weft__leaf_free_uncached(void *leaf, size_t size)
{
    weft__free_uncached(leaf, size, BLOCK_ALIGN);
    return LEAF_FREED_ITSELF;
}
