/* A FIFO ring buffer of fixed-size items. The caller prevents overflow and underflow. */
#ifndef WEFT_SYNC_CHANNEL_RING_H
#define WEFT_SYNC_CHANNEL_RING_H

#include "sync/channel/endpoint.h"

/* Sizes and offsets are in bytes, which avoids a multiplication for each item. */
struct ring {
    char *data;
    size_t size;
    size_t head;
    size_t used;
};

/* Moves `size` bytes from `items`, and zeroes them. `may_wrap` can be false for a single item. */
static ALWAYS_INLINE void ring_push(struct ring *ring, char *items, size_t size, bool may_wrap)
{
    DEBUG_ASSERT(ring->head < ring->size && size <= ring->size - ring->used);
    size_t tail = ring->head + ring->used;
    tail -= tail >= ring->size ? ring->size : 0;
    size_t before_end = may_wrap ? MIN(size, ring->size - tail) : size;
    ring->used += size;
    item_move(ring->data + tail, items, before_end);
    if (before_end < size)
        item_move(ring->data, items + before_end, size - before_end);
}

/* Moves `size` bytes to `items`. `may_wrap` can be false for a single item. */
static ALWAYS_INLINE void ring_pop(struct ring *ring, char *items, size_t size, bool may_wrap)
{
    DEBUG_ASSERT(ring->head < ring->size && size <= ring->used);
    size_t head = ring->head;
    size_t before_end = may_wrap ? MIN(size, ring->size - head) : size;
    ring->head += size - (head + size >= ring->size ? ring->size : 0);
    ring->used -= size;
    result_copy(items, ring->data + head, before_end);
    if (before_end < size)
        memcpy(items + before_end, ring->data, size - before_end);
}

/* Moves the contents to `data`, and returns the previous buffer. */
static inline struct ring ring_relocate(struct ring *ring, char *data, size_t size)
{
    DEBUG_ASSERT(ring->used <= size);
    struct ring old = *ring;
    size_t used = ring->used;
    ring_pop(&old, data, used, true);
    *ring = (struct ring){data, size, 0, used};
    return old;
}

static inline void ring_destroy_items(struct ring ring, const weft_type *type)
{
    ASSERT_NO_LOCK_HELD();
    for (; type->destroy && ring.used; ring.used -= type->size) {
        type->destroy(ring.data + ring.head);
        ring.head = (ring.head + type->size) % ring.size;
    }
}

#endif
