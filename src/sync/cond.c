#include "sync/semaphore.h"

#include <weft/event.h>

struct cond {
    struct lock lock;
    struct wait_queue waiters;
};
ASSERT_OPAQUE_SIZE(weft_cond, struct cond);

/* The same waiter is queued first on the condition variable, and then on the mutex. */
struct cond_wait {
    struct acquire acquire;
    struct cond *cond;
    bool is_relocking;
    bool has_unconsumed_signal; /* forwarded if the wait is cancelled while it relocks */
};

static void signal_one(struct cond *cond, struct wake_list *wakes)
{
    ASSERT_LOCK_HELD(&cond->lock);
    if (wait_queue_get_first(&cond->waiters))
        wait_queue_wake_first(&cond->waiters, WAITER_GRANTED, wakes);
}

void weft_cond_notify_one(weft_cond *cond)
{
    struct cond *self = (struct cond *)cond;
    struct wake_list wakes;
    lock_with_wake_list(&self->lock, &wakes);
    signal_one(self, &wakes);
    unlock_and_wake(&self->lock, &wakes);
}

void weft_cond_notify_all(weft_cond *cond)
{
    struct cond *self = (struct cond *)cond;
    lock_acquire(&self->lock);
    wake_all_and_unlock(&self->waiters, &self->lock);
}

static int check_signalled(struct waiter *waiter, void *, struct wake_list *)
{
    return waiter->state == WAITER_NEW ? WEFT_PENDING : 0;
}

static int cond_wait_poll(void *self, weft_context *cx, void *result)
{
    struct cond_wait *wait = self;
    struct acquire *acquire = &wait->acquire;
    if (!wait->is_relocking) {
        bool is_first_poll = !acquire->waiter.is_registered;
        if (is_first_poll && !acquire->guard->source_)
            return -EPERM;
        int status = waiter_poll(self, &wait->cond->lock, &wait->cond->waiters, check_signalled,
                                 false, cx, nullptr);
        if (is_first_poll) {
            acquire->semaphore = acquire->guard->source_;
            acquire->waiter.requested = acquire->guard->permits_;
            weft_guard_release(acquire->guard);
        }
        if (status == WEFT_PENDING)
            return status;
        wait->is_relocking = true;
        wait->has_unconsumed_signal = acquire->waiter.state == WAITER_GRANTED;
        waiter_init(self, acquire->waiter.header.vtable);
    }
    int status = weft__acquire_poll(self, cx, result);
    wait->has_unconsumed_signal &= status != 0;
    return status;
}

static void forward_signal(struct waiter *waiter, struct wake_list *wakes)
{
    if (waiter->state == WAITER_GRANTED)
        signal_one(((struct cond_wait *)waiter)->cond, wakes);
}

static void cond_wait_destroy(void *self)
{
    struct cond_wait *wait = self;
    if (wait->is_relocking)
        weft__acquire_destroy(self);
    else
        waiter_deregister(self, &wait->cond->lock, &wait->cond->waiters, forward_signal);
    if (wait->has_unconsumed_signal)
        weft_cond_notify_one((weft_cond *)wait->cond);
}

weft_future(void) weft_cond_wait(weft_cond *cond, weft_guard *guard)
{
    static const weft_argument arguments[] = {
        {"cond", offsetof(struct cond_wait, cond), WEFT_ARGUMENT_POINTER},
        {"guard", offsetof(struct cond_wait, acquire.guard), WEFT_ARGUMENT_POINTER},
        {0},
    };
    static const weft_future_vtable vtable = {
        .poll = cond_wait_poll,
        .self = WEFT_TYPE(struct cond_wait, cond_wait_destroy),
        .name = "weft_cond_wait",
        .arguments = arguments,
    };
    struct cond_wait *wait = leaf_new(&vtable);
    if (wait) {
        wait->cond = (struct cond *)cond;
        wait->acquire.guard = guard;
    }
    return weft_as_future(void, wait);
}
