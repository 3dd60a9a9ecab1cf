/*
 * Bounded and unbounded channels: a ring buffer and two permit queues, under one lock.
 *
 * Each slot of the ring is free, is reserved by a weft_permit, or holds an item. An unbounded queue
 * grows its ring where a bounded one would wait.
 */
#ifndef WEFT_SYNC_CHANNEL_QUEUE_H
#define WEFT_SYNC_CHANNEL_QUEUE_H

#include "future/nesting.h"
#include "sync/channel/ring.h"
#include "sync/permit_queue.h"

struct queue {
    struct owner owner;
    struct lock lock;
    bool is_shut_down;         /* no more sends or reservations */
    bool are_receivers_closed; /* so a send with a permit fails too */

    bool is_unbounded;
    SHARED(bool) is_oversized; /* the ring should shrink when empty; also read unlocked */
    struct ring ring;
    struct permit_queue free_slots;
    struct permit_queue ready_items;
    weft_type item;

    size_t sender_count, receiver_count, reservation_count; /* open handles of each kind */
    struct endpoint sender, receiver, permit;
    size_t inline_ring_size; /* of the ring that follows this struct */
};

/* Whether no item will ever be received again. */
static inline bool queue_is_finished(const struct queue *queue)
{
    ASSERT_LOCK_HELD(&queue->lock);
    return queue->is_shut_down && !queue->ring.used && !queue->reservation_count;
}

/* Must be called, under the lock, after any change that may have finished the queue. */
static inline void queue_wake_if_finished(struct queue *queue, struct wake_list *wakes)
{
    if (unlikely(queue_is_finished(queue)))
        weft__permit_queue_wake_all(&queue->ready_items, wakes);
}

/* Releases the lock after a handle count was decremented, and frees the queue if no handle
 * remains. */
[[gnu::nonnull]] void weft__queue_unlock_after_close(struct queue *queue, struct wake_list *wakes);

/* For an unbounded queue, without the lock. Growing fails with -ENOMEM or -EPIPE. */
[[gnu::nonnull]] int weft__queue_grow(struct queue *queue, size_t min_free_slots);
[[gnu::nonnull]] void weft__queue_shrink(struct queue *queue);

/* If true, a receiver that finds the queue empty should call weft__queue_shrink. */
static inline bool queue_is_oversized(struct queue *queue)
{
    return shared_load(&queue->is_oversized, relaxed);
}

/* In queue_transfer.c. The vtables are indexed by whether an item is one word. */
extern const weft_future_vtable weft__queue_send_vtables[2], weft__queue_recv_vtables[2];
[[gnu::nonnull(1, 4)]] int weft__queue_try_send(struct endpoint *sender, void *items, size_t count,
                                                size_t *transferred_count);
[[gnu::nonnull(1, 4)]] int weft__queue_try_recv(struct endpoint *receiver, void *items,
                                                size_t count, size_t *transferred_count);

#endif
