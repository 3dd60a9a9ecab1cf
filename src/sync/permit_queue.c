#include "sync/permit_queue.h"

static size_t get_demand(const struct permit_queue *queue, const struct waiter *waiter)
{
    return waiter->requested + queue->extra_demand;
}

static ALWAYS_INLINE void remove_demand(struct permit_queue *queue, const struct waiter *waiter)
{
    DEBUG_ASSERT(waiter->state == WAITER_NOTIFIED);
    DEBUG_ASSERT(queue->notified_demand >= get_demand(queue, waiter));
    queue->notified_demand -= get_demand(queue, waiter);
}

static ALWAYS_INLINE void notify_first(struct permit_queue *queue, struct wake_list *wakes)
{
    queue->notified_demand += get_demand(queue, wait_queue_get_first(&queue->waiters));
    wait_queue_wake_first(&queue->waiters, WAITER_NOTIFIED, wakes);
}

static ALWAYS_INLINE void wake_waiters(struct permit_queue *queue, struct wake_list *wakes)
{
    while (permit_queue_can_wake(queue)) {
        struct waiter *first = wait_queue_get_first(&queue->waiters);
        if (first->was_overtaken) {
            permit_queue_set_available(queue, permit_queue_get_available(queue) - first->requested);
            wait_queue_wake_first(&queue->waiters, WAITER_GRANTED, wakes);
        } else {
            notify_first(queue, wakes);
        }
    }
}

void weft__permit_queue_wake(struct permit_queue *queue, struct wake_list *wakes)
{
    wake_waiters(queue, wakes);
}

void weft__permit_queue_wake_all(struct permit_queue *queue, struct wake_list *wakes)
{
    while (wait_queue_get_first(&queue->waiters))
        notify_first(queue, wakes);
}

bool weft__permit_queue_acquire_woken(struct permit_queue *queue, struct waiter *waiter,
                                      struct wake_list *wakes)
{
    if (waiter->state == WAITER_GRANTED)
        return true;
    remove_demand(queue, waiter);
    if (permit_queue_get_available(queue) < waiter->requested) {
        waiter->was_overtaken = true;
        return false;
    }
    permit_queue_set_available(queue, permit_queue_get_available(queue) - waiter->requested);
    if (permit_queue_can_wake(queue))
        weft__permit_queue_wake(queue, wakes);
    return true;
}

void weft__permit_queue_forward_wake(struct permit_queue *queue, struct waiter *waiter,
                                     struct wake_list *wakes)
{
    if (waiter->state == WAITER_NOTIFIED)
        remove_demand(queue, waiter);
    /* Runs for a queued waiter too: its request may have been blocking smaller ones. */
    permit_queue_release(queue, waiter->state == WAITER_GRANTED ? waiter->requested : 0, wakes);
}

void weft__permit_queue_wake_and_unlock(struct permit_queue *queue, struct lock *lock)
{
    ASSERT_LOCK_HELD(lock);
    struct wake_list wakes;
    wakes.count = 0;
    wake_waiters(queue, &wakes);
    unlock_and_wake(lock, &wakes);
}
