#include "future/nesting.h"
#include "sync/wait_queue.h"

#include <weft/once.h>

struct once {
    struct lock lock;
    bool has_initializer;
    SHARED(bool) is_set; /* also read without the lock */
    struct wait_queue waiters;
};
ASSERT_OPAQUE_SIZE(weft_once_, struct once);

struct once_init {
    struct owner owner;
    struct once *once;
    void *value;
    weft_future_header *make;
    bool is_initializer;
    struct waiter waiter; /* WAITER_GRANTED makes it the next initializer */
};

static bool once_is_set(struct once *once)
{
    return shared_load(&once->is_set, acquire); /* pairs with finish_initialization */
}

void *weft_once_get_(weft_once_ *state, size_t value_offset)
{
    return once_is_set((struct once *)state) ? (char *)state + value_offset : nullptr;
}

static void wake_next_initializer(struct once *once, struct wake_list *wakes)
{
    ASSERT_LOCK_HELD(&once->lock);
    once->has_initializer = wait_queue_get_first(&once->waiters);
    if (once->has_initializer)
        wait_queue_wake_first(&once->waiters, WAITER_GRANTED, wakes);
}

static void finish_initialization(struct once *once, bool has_succeeded)
{
    struct wake_list wakes;
    lock_with_wake_list(&once->lock, &wakes);
    DEBUG_ASSERT(once->has_initializer && !shared_load(&once->is_set, relaxed));
    if (has_succeeded) {
        shared_store(&once->is_set, true, release); /* pairs with once_is_set */
        wait_queue_wake_all(&once->waiters, WAITER_NOTIFIED, &wakes);
    } else {
        wake_next_initializer(once, &wakes);
    }
    unlock_and_wake(&once->lock, &wakes);
}

static int try_become_initializer(struct waiter *waiter, void *self, struct wake_list *)
{
    struct once_init *init = self;
    if (once_is_set(init->once))
        return 0;
    if (init->once->has_initializer && waiter->state != WAITER_GRANTED)
        return WEFT_PENDING;
    init->once->has_initializer = init->is_initializer = true;
    return 0;
}

static int once_init_poll(void *self, weft_context *cx, void *result)
{
    struct once_init *init = self;
    struct once *once = init->once;
    if (!init->is_initializer && (init->waiter.is_registered || !once_is_set(once))) {
        if (cx->private_.cancellation)
            return -ECANCELED;
        if (is_at_nesting_limit(cx))
            return -ELOOP;
        if (waiter_poll(&init->waiter, &once->lock, &once->waiters, try_become_initializer, true,
                        cx, init) == WEFT_PENDING)
            return WEFT_PENDING;
    }
    if (init->is_initializer) {
        int status = poll_nested(init->make, cx, init->value);
        if (status == WEFT_PENDING)
            return status;
        init->make = nullptr;
        init->is_initializer = false;
        finish_initialization(once, status == 0);
        if (status < 0)
            return status;
    }
    memcpy(result, (void *)&init->value, sizeof init->value);
    return 0;
}

static void forward_wake(struct waiter *waiter, struct wake_list *wakes)
{
    if (waiter->state == WAITER_GRANTED)
        wake_next_initializer(CONTAINER_OF(waiter, struct once_init, waiter)->once, wakes);
}

static void once_init_free(struct owner *self)
{
    struct once_init *init = (struct once_init *)self;
    weft_discard_(init->make);
    block_free(init, sizeof *init, alignof(struct once_init));
}

static void once_init_destroy(void *self)
{
    struct once_init *init = self;
    if (init->is_initializer)
        weft_panic_("weft_once_get_or_make: discarded after it started: end it with weft_cancel");
    waiter_deregister(&init->waiter, &init->once->lock, &init->once->waiters, forward_wake);
    if (init->make)
        weft__destroy_with_bounded_depth(self, once_init_free);
    else
        once_init_free(self);
}

weft_future_header *weft_once_get_or_make_(weft_once_ *state, size_t value_offset,
                                           weft_future_header *make)
{
    static const weft_argument arguments[] = {
        {"cell", offsetof(struct once_init, once), WEFT_ARGUMENT_POINTER},
        {"make", offsetof(struct once_init, make), WEFT_ARGUMENT_FUTURE},
        {0},
    };
    static const weft_future_vtable vtable = {
        .poll = once_init_poll,
        .cancel = once_init_poll,
        .self.destroy = once_init_destroy,
        .result = WEFT_TYPE(void *, nullptr),
        .name = "weft_once_get_or_make",
        .arguments = arguments,
    };
    disown(make);
    check_unstarted(make, vtable.name);
    struct once_init *init = block_alloc(sizeof *init, alignof(struct once_init));
    if (!init) {
        weft_discard_(make);
        return nullptr;
    }
    init->owner.header.vtable = &vtable;
    init->once = (struct once *)state;
    init->value = (char *)state + value_offset;
    init->make = make;
    init->is_initializer = false;
    waiter_init(&init->waiter, nullptr);
    return check_new_future(&init->owner.header, weft_is_near_stack_(state));
}
