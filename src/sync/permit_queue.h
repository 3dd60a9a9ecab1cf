/*
 * A counter of permits with a FIFO queue of waiters. A permit stands for a semaphore permit, or for
 * an item or a free slot of a channel. The lock of the enclosing primitive guards all fields.
 *
 * Direct handoff to a waiter would make every later operation wait for a task switch. The first
 * wake therefore reserves nothing (WAITER_NOTIFIED), and a running task may overtake the waiter. An
 * overtaken waiter is requeued at the front, and its next wake reserves its permits
 * (WAITER_GRANTED), so it is overtaken at most once. A new caller never overtakes a waiter whose
 * request exceeds `available`, so large requests do not starve.
 */
#ifndef WEFT_SYNC_PERMIT_QUEUE_H
#define WEFT_SYNC_PERMIT_QUEUE_H

#include "sync/wait_queue.h"

struct permit_queue {
    SHARED(size_t) available; /* also read without the lock, as a hint */
    size_t notified_demand;   /* permits that the notified waiters are expected to acquire */
    size_t extra_demand;      /* permits that each is expected to acquire beyond its request */
    struct wait_queue waiters;
};

static inline size_t permit_queue_get_available(struct permit_queue *queue)
{
    return shared_load(&queue->available, relaxed);
}

static inline void permit_queue_set_available(struct permit_queue *queue, size_t available)
{
    shared_store(&queue->available, available, relaxed);
}

static ALWAYS_INLINE bool permit_queue_can_wake(struct permit_queue *queue)
{
    struct waiter *first = wait_queue_get_first(&queue->waiters);
    return first && permit_queue_get_available(queue) >=
                        first->requested + (first->was_overtaken ? 0 : queue->notified_demand);
}

[[gnu::nonnull]] void weft__permit_queue_wake(struct permit_queue *queue, struct wake_list *wakes);

static inline void permit_queue_release(struct permit_queue *queue, size_t count,
                                        struct wake_list *wakes)
{
    permit_queue_set_available(queue, permit_queue_get_available(queue) + count);
    if (permit_queue_can_wake(queue))
        weft__permit_queue_wake(queue, wakes);
}

[[gnu::nonnull]] void weft__permit_queue_wake_and_unlock(struct permit_queue *queue,
                                                         struct lock *lock);

/* For hot paths: releases `count` permits and `lock`. If a waiter must be woken, returns false with
 * `lock` still held, and the caller must call weft__permit_queue_wake_and_unlock. */
static ALWAYS_INLINE bool permit_queue_release_and_try_unlock(struct permit_queue *queue,
                                                              size_t count, struct lock *lock)
{
    ASSERT_LOCK_HELD(lock);
    permit_queue_set_available(queue, permit_queue_get_available(queue) + count);
    if (unlikely(permit_queue_can_wake(queue)))
        return false;
    lock_release(lock);
    return true;
}

/* Acquires `count` permits for a caller that has not waited. */
static inline bool permit_queue_try_acquire(struct permit_queue *queue, size_t count)
{
    size_t available = permit_queue_get_available(queue);
    struct waiter *first = wait_queue_get_first(&queue->waiters);
    if (available < count || (first && available < first->requested))
        return false;
    permit_queue_set_available(queue, available - count);
    return true;
}

[[gnu::nonnull]] bool weft__permit_queue_acquire_woken(struct permit_queue *queue,
                                                       struct waiter *waiter,
                                                       struct wake_list *wakes);

/* Acquires the permits that `waiter` requested, or returns false, in which case it must be queued.
 * A null `waiter` requests one permit. */
static inline bool permit_queue_try_acquire_for(struct permit_queue *queue, struct waiter *waiter,
                                                struct wake_list *wakes)
{
    if (waiter && unlikely(waiter->state != WAITER_NEW))
        return weft__permit_queue_acquire_woken(queue, waiter, wakes);
    return permit_queue_try_acquire(queue, waiter ? waiter->requested : 1);
}

/* For a waiter that will not acquire: passes any wake or reserved permits to the next waiters. */
[[gnu::nonnull]] void weft__permit_queue_forward_wake(struct permit_queue *queue,
                                                      struct waiter *waiter,
                                                      struct wake_list *wakes);

/* Wakes every waiter, so that it observes that the primitive is closed. */
[[gnu::nonnull]] void weft__permit_queue_wake_all(struct permit_queue *queue,
                                                  struct wake_list *wakes);

#endif
