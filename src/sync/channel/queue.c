/* Creation, handles and memory management of a queue. */
#include "sync/channel/queue.h"

constexpr size_t UNBOUNDED_INITIAL_BYTES = 512;
/* An unbounded queue frees a larger ring than this when it becomes empty. */
constexpr size_t UNBOUNDED_MAX_IDLE_BYTES = 64 << 10;

static size_t get_block_align(const weft_type *item)
{
    return MAX(item->align, alignof(struct queue));
}

static size_t get_ring_offset(const weft_type *item)
{
    return round_up(sizeof(struct queue), item->align);
}

static char *get_inline_ring(struct queue *queue)
{
    return (char *)queue + get_ring_offset(&queue->item);
}

static void shut_down_locked(struct queue *queue, struct wake_list *wakes)
{
    ASSERT_LOCK_HELD(&queue->lock);
    queue->is_shut_down = true;
    weft__permit_queue_wake_all(&queue->free_slots, wakes);
    queue_wake_if_finished(queue, wakes);
}

/* ---- An unbounded queue's ring ---- */

static void free_ring(struct queue *queue, struct ring ring)
{
    if (ring.data != get_inline_ring(queue))
        weft_free(ring.data, ring.size, queue->item.align);
}

int weft__queue_grow(struct queue *queue, size_t min_free_slots)
{
    ASSERT_NO_LOCK_HELD();
    DEBUG_ASSERT(queue->is_unbounded);
    lock_acquire(&queue->lock);
    size_t size = queue->ring.size;
    bool has_capacity = permit_queue_get_available(&queue->free_slots) >= min_free_slots;
    lock_release(&queue->lock);
    if (has_capacity)
        return 0;

    struct ring unused_ring = {weft_alloc(2 * size, queue->item.align), 2 * size, 0, 0};
    if (!unused_ring.data)
        return -ENOMEM;
    lock_acquire(&queue->lock);
    /* Another sender may have grown the ring, or the last receiver may be destroying its items. */
    int status = queue->is_shut_down ? -EPIPE : 0;
    if (queue->ring.size == size && status == 0) {
        unused_ring = ring_relocate(&queue->ring, unused_ring.data, unused_ring.size);
        permit_queue_set_available(&queue->free_slots,
                                   permit_queue_get_available(&queue->free_slots) +
                                       size / queue->item.size);
        shared_store(&queue->is_oversized, 2 * size > UNBOUNDED_MAX_IDLE_BYTES, relaxed);
    }
    lock_release(&queue->lock);
    free_ring(queue, unused_ring);
    return status;
}

void weft__queue_shrink(struct queue *queue)
{
    ASSERT_NO_LOCK_HELD();
    DEBUG_ASSERT(queue->is_unbounded);
    struct ring unused_ring = {get_inline_ring(queue), queue->inline_ring_size, 0, 0};
    lock_acquire(&queue->lock);
    if (!queue->ring.used && !queue->reservation_count) {
        unused_ring = ring_relocate(&queue->ring, unused_ring.data, unused_ring.size);
        permit_queue_set_available(&queue->free_slots, queue->inline_ring_size / queue->item.size);
        shared_store(&queue->is_oversized, false, relaxed);
    }
    lock_release(&queue->lock);
    free_ring(queue, unused_ring);
}

/* ---- Handles ---- */

static size_t *get_handle_count(struct endpoint *endpoint)
{
    struct queue *queue = endpoint->channel;
    return endpoint == &queue->sender ? &queue->sender_count : &queue->receiver_count;
}

static struct endpoint *clone_endpoint(struct endpoint *endpoint)
{
    struct queue *queue = endpoint->channel;
    lock_acquire(&queue->lock);
    DEBUG_ASSERT(*get_handle_count(endpoint) > 0);
    ++*get_handle_count(endpoint);
    lock_release(&queue->lock);
    return endpoint;
}

static void shut_down_channel(struct endpoint *endpoint)
{
    struct queue *queue = endpoint->channel;
    struct wake_list wakes;
    lock_with_wake_list(&queue->lock, &wakes);
    shut_down_locked(queue, &wakes);
    unlock_and_wake(&queue->lock, &wakes);
}

void weft__queue_unlock_after_close(struct queue *queue, struct wake_list *wakes)
{
    ASSERT_LOCK_HELD(&queue->lock);
    bool is_last = !queue->sender_count && !queue->receiver_count && !queue->reservation_count;
    unlock_and_wake(&queue->lock, wakes);
    if (is_last) {
        free_ring(queue, queue->ring);
        block_free(queue, get_ring_offset(&queue->item) + queue->inline_ring_size,
                   get_block_align(&queue->item));
    }
}

static void close_sender(struct endpoint *sender)
{
    struct queue *queue = sender->channel;
    struct wake_list wakes;
    lock_with_wake_list(&queue->lock, &wakes);
    DEBUG_ASSERT(queue->sender_count > 0);
    if (--queue->sender_count == 0)
        shut_down_locked(queue, &wakes);
    weft__queue_unlock_after_close(queue, &wakes);
}

static void close_permit(struct endpoint *permit)
{
    struct queue *queue = permit->channel;
    struct wake_list wakes;
    lock_with_wake_list(&queue->lock, &wakes);
    DEBUG_ASSERT(queue->reservation_count > 0);
    queue->reservation_count--;
    permit_queue_release(&queue->free_slots, 1, &wakes);
    queue_wake_if_finished(queue, &wakes);
    weft__queue_unlock_after_close(queue, &wakes);
}

/* Once `are_receivers_closed` is set, no other thread accesses the ring, so that needs no lock. */
static void destroy_undelivered(struct owner *owner)
{
    struct queue *queue = (struct queue *)owner;
    ring_destroy_items(queue->ring, &queue->item);
    struct wake_list wakes;
    lock_with_wake_list(&queue->lock, &wakes);
    DEBUG_ASSERT(queue->are_receivers_closed && queue->receiver_count == 1);
    queue->receiver_count--;
    weft__queue_unlock_after_close(queue, &wakes);
}

/* The last receiver destroys the remaining items immediately, since one may own a sender. */
static void close_receiver(struct endpoint *receiver)
{
    struct queue *queue = receiver->channel;
    struct wake_list wakes;
    lock_with_wake_list(&queue->lock, &wakes);
    DEBUG_ASSERT(queue->receiver_count > 0 && !queue->are_receivers_closed);
    if (queue->receiver_count > 1) {
        queue->receiver_count--;
        lock_release(&queue->lock);
        return;
    }
    shut_down_locked(queue, &wakes);
    queue->are_receivers_closed = true;
    unlock_and_wake(&queue->lock, &wakes);
    weft__destroy_with_bounded_depth(&queue->owner, destroy_undelivered);
}

static const struct endpoint_kind sender_kind = {weft__queue_try_send, clone_endpoint,
                                                 shut_down_channel, close_sender, FAMILY_QUEUE};
static const struct endpoint_kind receiver_kind = {weft__queue_try_recv, clone_endpoint,
                                                   shut_down_channel, close_receiver, FAMILY_QUEUE};
static const struct endpoint_kind permit_kind = {
    .shut_down = shut_down_channel, .close = close_permit, .family = FAMILY_QUEUE};

int weft_queue_new_(void *sender, void *receiver, size_t size, size_t align, bool is_unbounded,
                    size_t capacity, const weft_type *type)
{
    store_handles(sender, nullptr, receiver, nullptr);
    if (is_unbounded && size)
        capacity = MAX(UNBOUNDED_INITIAL_BYTES / size, 1);
    if (!are_channel_arguments_valid(size, capacity, type))
        return -EINVAL;
    weft_type item = {size, align, type ? type->destroy : nullptr};
    size_t ring_size = capacity * size;
    struct queue *queue = block_alloc(get_ring_offset(&item) + ring_size, get_block_align(&item));
    if (!queue)
        return -ENOMEM;

    *queue = (struct queue){};
    queue->is_unbounded = is_unbounded;
    queue->item = item;
    queue->ring = (struct ring){get_inline_ring(queue), ring_size, 0, 0};
    queue->inline_ring_size = ring_size;
    permit_queue_set_available(&queue->free_slots, capacity);
    /* A woken sender usually sends several items, so waking one per free slot would be wasteful. */
    queue->free_slots.extra_demand = capacity / 4;
    queue->sender_count = queue->receiver_count = 1;
    bool is_word = size == sizeof(uint64_t);
    const weft_future_vtable *send =
        !is_unbounded ? &weft__queue_send_vtables[is_word] : &weft__immediate_send_vtable;
    queue->sender = (struct endpoint){send, &sender_kind, queue, &queue->item};
    queue->receiver =
        (struct endpoint){&weft__queue_recv_vtables[is_word], &receiver_kind, queue, &queue->item};
    queue->permit = (struct endpoint){nullptr, &permit_kind, queue, &queue->item};
    store_handles(sender, &queue->sender, receiver, &queue->receiver);
    return 0;
}
