/* The futures that wait on a scope. */
#include "executor/scope/scope.h"

struct scope_wait {
    struct waiter waiter;
    struct scope *scope;
    enum scope_event event;
    size_t result_size, result_align;
};

static int try_join(struct scope *scope)
{
    if (scope->child_count)
        return WEFT_PENDING;
    int error = scope->error;
    scope->returned_error = error;
    scope->error = 0;
    scope->is_cancelled = scope->is_closing;
    shared_store(&scope->link.is_interrupt_requested, false, relaxed);
    return error;
}

static int try_take_next(struct scope *scope, struct child **child)
{
    if (!scope->options.keep_results)
        return -EINVAL;
    if ((*child = pop_child(&scope->finished)))
        return 0;
    if (!scope->failed_spawn_count)
        return scope->child_count ? WEFT_PENDING : -ECHILD;
    scope->failed_spawn_count--;
    return -ENOMEM;
}

static ALWAYS_INLINE int try_complete_wait(struct waiter *waiter, void *child, struct wake_list *)
{
    struct scope_wait *wait = (struct scope_wait *)waiter;
    if (wait->event == SCOPE_EMPTY)
        return try_join(wait->scope);
    if (wait->event == SCOPE_RESULT)
        return try_take_next(wait->scope, (struct child **)child);
    return scope_has_capacity(wait->scope) ? 0 : WEFT_PENDING;
}

static int poll_wait(void *self, weft_context *cx, void *result)
{
    struct scope_wait *wait = self;
    struct scope *scope = wait->scope;
    struct child *child = nullptr;
    int status = waiter_poll(self, &scope->lock, &scope->waiters[wait->event], try_complete_wait,
                             wait->event != SCOPE_EMPTY, cx, (void *)&child);
    if (!child)
        return status;
    const weft_future_header *ended = &child->task->frame->header;
    if (ended->vtable->result.size != wait->result_size)
        weft_panic_("weft_scope_next: the result size of %s is %zu bytes, expected %zu",
                    get_future_name(ended), ended->vtable->result.size, wait->result_size);
    return weft__deliver_child_result(child, result);
}

/* The scope's own error cancels its owner's awaits, but a join exists to return that error. */
static int cancel_wait(void *self, weft_context *cx, void *result)
{
    struct scope_wait *wait = self;
    bool has_failed = shared_load(&wait->scope->link.is_interrupt_requested, relaxed);
    return wait->event == SCOPE_EMPTY && has_failed ? poll_wait(self, cx, result) : -ECANCELED;
}

static void destroy_wait(void *self)
{
    struct scope_wait *wait = self;
    waiter_deregister(self, &wait->scope->lock, &wait->scope->waiters[wait->event], nullptr);
}

static weft_type get_result_type(const void *self)
{
    const struct scope_wait *wait = self;
    weft_type type = {wait->result_size, wait->result_align, nullptr};
    if (wait->result_size) {
        lock_acquire(&wait->scope->lock);
        type.destroy = wait->scope->destroy_result;
        lock_release(&wait->scope->lock);
    }
    return type;
}

static struct scope_wait *create_wait(struct scope *scope, enum scope_event event,
                                      size_t result_size, size_t result_align)
{
    static const weft_argument arguments[] = {
        {"scope", offsetof(struct scope_wait, scope), WEFT_ARGUMENT_POINTER},
        {0},
    };
    static const weft_future_vtable vtable = {
        .poll = poll_wait,
        .cancel = cancel_wait,
        .self = WEFT_TYPE(struct scope_wait, destroy_wait),
        .result_of = get_result_type,
        .name = "a wait on a scope",
        .arguments = arguments,
    };
    struct scope_wait *wait = waiter_new(&vtable, scope);
    if (wait) {
        wait->event = event;
        wait->result_size = result_size;
        wait->result_align = result_align;
    }
    return wait;
}

weft_future(void) weft_scope_join(weft_scope *scope)
{
    return WEFT_TYPED_(void,
                       create_wait(get_open_scope(scope, "weft_scope_join"), SCOPE_EMPTY, 0, 1));
}

weft_future(void) weft_scope_room(weft_scope *scope)
{
    return WEFT_TYPED_(void,
                       create_wait(get_open_scope(scope, "weft_scope_room"), SCOPE_CAPACITY, 0, 1));
}

weft_future_header *weft_scope_next_(weft_scope *scope, size_t size, size_t align)
{
    return (weft_future_header *)create_wait(get_open_scope(scope, "weft_scope_next"), SCOPE_RESULT,
                                             size, align);
}
