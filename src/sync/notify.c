#include "sync/wait_queue.h"

#include <weft/event.h>

struct notify {
    struct lock lock;            /* guards the other fields */
    SHARED(bool) has_permit;     /* a stored weft_notify_one; also read unlocked, as a hint */
    SHARED(uint64_t) generation; /* counts weft_notify_all; also read unlocked, by a new wait */
    struct wait_queue waiters;
};
ASSERT_OPAQUE_SIZE(weft_notify, struct notify);

struct notify_wait {
    struct waiter waiter;
    struct notify *notify;
    uint64_t generation; /* at its construction */
};

static NOINLINE void wake_one_and_unlock(struct notify *notify)
{
    ASSERT_LOCK_HELD(&notify->lock);
    struct wake_list wakes;
    wakes.count = 0;
    wait_queue_wake_first(&notify->waiters, WAITER_GRANTED, &wakes);
    unlock_and_wake(&notify->lock, &wakes);
}

void weft_notify_one(weft_notify *notify)
{
    struct notify *self = (struct notify *)notify;
    lock_acquire(&self->lock);
    if (wait_queue_get_first(&self->waiters)) {
        wake_one_and_unlock(self);
    } else {
        shared_store(&self->has_permit, true, relaxed);
        lock_release(&self->lock);
    }
}

void weft_notify_all(weft_notify *notify)
{
    struct notify *self = (struct notify *)notify;
    lock_acquire(&self->lock);
    /* release pairs with the load in notify_wait_init. */
    shared_store(&self->generation, shared_load(&self->generation, relaxed) + 1, release);
    wake_all_and_unlock(&self->waiters, &self->lock);
}

/* For a wait that has not been queued. A new generation ends it without consuming the permit. */
static ALWAYS_INLINE bool take_notification(const struct notify_wait *wait)
{
    struct notify *notify = wait->notify;
    ASSERT_LOCK_HELD(&notify->lock);
    if (shared_load(&notify->generation, relaxed) != wait->generation)
        return true;
    bool had_permit = shared_load(&notify->has_permit, relaxed);
    shared_store(&notify->has_permit, false, relaxed);
    return had_permit;
}

static int try_take_notification(struct waiter *waiter, void *, struct wake_list *)
{
    return waiter->state != WAITER_NEW || take_notification((struct notify_wait *)waiter)
               ? 0
               : WEFT_PENDING;
}

static int notify_wait_poll(void *self, weft_context *cx, void *result)
{
    struct notify *notify = ((struct notify_wait *)self)->notify;
    return waiter_poll(self, &notify->lock, &notify->waiters, try_take_notification, false, cx,
                       result);
}

static void notify_wait_destroy(void *self)
{
    struct notify_wait *wait = self;
    struct notify *notify = wait->notify;
    if (!wait->waiter.is_registered)
        return;
    weft__waiter_deregister(self, &notify->lock, &notify->waiters, nullptr);
    if (wait->waiter.state == WAITER_GRANTED)
        weft_notify_one((weft_notify *)notify);
}

static NOINLINE int enter_slow_path(void *self, weft_context *cx, void *result)
{
    static const weft_future_vtable vtable = {
        .poll = notify_wait_poll,
        .self = WEFT_TYPE(struct notify_wait, notify_wait_destroy),
        .name = "weft_notify_wait",
    };
    waiter_init(self, &vtable);
    return notify_wait_poll(self, cx, result);
}

static int poll_fast_path(void *self, weft_context *cx, void *result)
{
    struct notify_wait *wait = self;
    struct notify *notify = wait->notify;
    if (shared_load(&notify->has_permit, relaxed) && lock_try_acquire_fast(&notify->lock)) {
        bool is_notified = take_notification(wait);
        lock_release(&notify->lock);
        if (likely(is_notified))
            return leaf_succeed(wait, sizeof *wait);
    }
    return enter_slow_path(self, cx, result);
}

static ALWAYS_INLINE weft_future_header *notify_wait_init(struct notify_wait *wait,
                                                          struct notify *notify)
{
    static const weft_future_vtable vtable = {
        .poll = poll_fast_path,
        .self = WEFT_TYPE(struct notify_wait, nullptr),
        .name = "weft_notify_wait",
        .arguments = weft__waiter_arguments,
    };
    wait->waiter.header.vtable = &vtable;
    wait->notify = notify;
    /* acquire pairs with weft_notify_all: a wait that is too late for that call sees the writes
     * that preceded it. */
    wait->generation = shared_load(&notify->generation, acquire);
    return check_new_future(&wait->waiter.header, weft_is_near_stack_(notify));
}

static NOINLINE weft_future_header *notify_wait_new(struct notify *notify)
{
    struct notify_wait *wait = block_alloc(sizeof *wait, alignof(struct notify_wait));
    return wait ? notify_wait_init(wait, notify) : nullptr;
}

weft_future(void) weft_notify_wait(weft_notify *notify)
{
    struct notify *self = (struct notify *)notify;
    struct notify_wait *wait = block_cache_take(sizeof *wait);
    return WEFT_TYPED_(void, likely(wait) ? notify_wait_init(wait, self) : notify_wait_new(self));
}
