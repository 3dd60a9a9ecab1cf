#include "future/nesting.h"

#include "base/lock.h"

constexpr unsigned MAX_DESTRUCTION_DEPTH = 256;

void weft__destroy_with_bounded_depth(struct owner *owner, void (*destroy)(struct owner *self))
{
    ASSERT_NO_LOCK_HELD();
    struct thread_context *thread = get_thread_context();
    DEBUG_ASSERT(thread->destruction_depth <= MAX_DESTRUCTION_DEPTH);
    if (thread->destruction_depth == MAX_DESTRUCTION_DEPTH) {
        owner->destroy = destroy;
        owner->next_deferred = thread->deferred_destructions;
        thread->deferred_destructions = owner;
        return;
    }
    thread->destruction_depth++;
    destroy(owner);
    while ((owner = thread->deferred_destructions)) {
        thread->deferred_destructions = owner->next_deferred;
        owner->destroy(owner);
    }
    thread->destruction_depth--;
}

int weft__cancel_nested(weft_future_header *inner, const weft_context *cx, void *result)
{
    weft_context nested_cx = make_nested_context(cx);
    nested_cx.private_.cancellation = MAX(cx->private_.cancellation, CANCEL_REQUESTED);
    return weft__future_poll(inner, &nested_cx, result);
}
