#include "sync/wait_queue.h"

const weft_argument weft__waiter_arguments[] = {
    {"primitive", sizeof(struct waiter), WEFT_ARGUMENT_POINTER},
    {0},
};

static void remove_waiter(struct wait_queue *queue, struct waiter *waiter)
{
    /* `last` is unused while the queue is empty. */
    if (waiter == queue->last && waiter != wait_queue_get_first(queue))
        queue->last = (struct waiter *)((char *)waiter->link.cle_prev -
                                        offsetof(struct waiter, link.cle_next));
    CK_LIST_REMOVE(waiter, link);
}

void weft__waiter_deregister(struct waiter *waiter, struct lock *lock, struct wait_queue *queue,
                             waiter_cancel_function *on_cancel)
{
    DEBUG_ASSERT(waiter->is_registered);
    weft_waker unused_waker = weft_waker_noop();
    struct wake_list wakes;
    lock_with_wake_list(lock, &wakes);
    DEBUG_ASSERT(waiter->state != WAITER_NEW);
    if (waiter->state == WAITER_QUEUED) {
        remove_waiter(queue, waiter);
        unused_waker = waiter->waker;
    }
    if (on_cancel)
        on_cancel(waiter, &wakes);
    unlock_and_wake(lock, &wakes);
    weft_waker_drop(unused_waker);
    waiter->is_registered = false;
}

void weft__wake_all_and_unlock(struct wait_queue *queue, struct lock *lock)
{
    ASSERT_LOCK_HELD(lock);
    struct wake_list wakes;
    wakes.count = 0;
    wait_queue_wake_all(queue, WAITER_NOTIFIED, &wakes);
    unlock_and_wake(lock, &wakes);
}
