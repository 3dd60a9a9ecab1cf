#include "sync/wait_queue.h"

#include <weft/event.h>

struct barrier {
    struct lock lock;
    size_t party_count;
    size_t arrived_count;
    struct wait_queue waiters;
};
ASSERT_OPAQUE_SIZE(weft_barrier, struct barrier);

struct barrier_wait {
    struct waiter waiter;
    struct barrier *barrier;
};

int weft_barrier_init(weft_barrier *barrier, size_t parties)
{
    memset(barrier, 0, sizeof *barrier);
    ((struct barrier *)barrier)->party_count = parties;
    return parties ? 0 : -EINVAL;
}

static int try_arrive(struct waiter *waiter, void *is_last, struct wake_list *wakes)
{
    struct barrier *barrier = ((struct barrier_wait *)waiter)->barrier;
    if (!barrier->party_count)
        return -EINVAL;
    DEBUG_ASSERT(barrier->arrived_count < barrier->party_count);
    if (waiter->state == WAITER_NEW && ++barrier->arrived_count < barrier->party_count)
        return WEFT_PENDING;
    *(bool *)is_last = waiter->state == WAITER_NEW;
    if (waiter->state == WAITER_NEW) {
        barrier->arrived_count = 0;
        wait_queue_wake_all(&barrier->waiters, WAITER_GRANTED, wakes);
    }
    return 0;
}

static int barrier_wait_poll(void *self, weft_context *cx, void *result)
{
    struct barrier *barrier = ((struct barrier_wait *)self)->barrier;
    return waiter_poll(self, &barrier->lock, &barrier->waiters, try_arrive, false, cx, result);
}

static void cancel_arrival(struct waiter *waiter, struct wake_list *)
{
    struct barrier *barrier = ((struct barrier_wait *)waiter)->barrier;
    if (waiter->state == WAITER_QUEUED) {
        DEBUG_ASSERT(barrier->arrived_count > 0);
        barrier->arrived_count--;
    }
}

static void barrier_wait_destroy(void *self)
{
    struct barrier *barrier = ((struct barrier_wait *)self)->barrier;
    waiter_deregister(self, &barrier->lock, &barrier->waiters, cancel_arrival);
}

/* If the barrier has already released the other parties, it counted this one, so the wait
 * succeeds. */
static int barrier_wait_cancel(void *self, weft_context *, void *is_last)
{
    barrier_wait_destroy(self);
    if (((struct waiter *)self)->state != WAITER_GRANTED)
        return -ECANCELED;
    *(bool *)is_last = false;
    return 0;
}

weft_future(bool) weft_barrier_wait(weft_barrier *barrier)
{
    static const weft_future_vtable vtable = {
        .poll = barrier_wait_poll,
        .cancel = barrier_wait_cancel,
        .self = WEFT_TYPE(struct barrier_wait, barrier_wait_destroy),
        .result = WEFT_TYPE(bool, nullptr),
        .name = "weft_barrier_wait",
        .arguments = weft__waiter_arguments,
    };
    return WEFT_TYPED_(bool, waiter_new(&vtable, barrier));
}
