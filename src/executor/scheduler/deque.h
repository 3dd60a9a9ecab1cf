/*
 * A growable work-stealing deque, after Chase and Lev, "Dynamic Circular Work-Stealing Deque"
 * (2005).
 *
 * It holds the indices [top, bottom). Only the owner moves `bottom`, and `top` only rises, by a CAS
 * that claims what it passes. The one conflict is between a thief and an owner that takes from the
 * bottom: the owner lowers `bottom` and then reads `top`, a thief reads `top` and then `bottom`,
 * all sequentially consistent, so at least one sees the other; for the last item they race by CAS.
 *
 * A thief reads slots before its CAS. If the owner has reused one since, `top` has passed it, and
 * the CAS cannot claim it. An outgrown buffer is never written while it holds an unclaimed index,
 * and is retired rather than freed.
 */
#ifndef WEFT_EXECUTOR_SCHEDULER_DEQUE_H
#define WEFT_EXECUTOR_SCHEDULER_DEQUE_H

#include "base/atomic.h"
#include "base/panic.h"
#include "executor/scheduler/reclaim.h"

#include <stddef.h>
#include <stdint.h>

#ifndef DEQUE_INLINE_CAPACITY
#define DEQUE_INLINE_CAPACITY 256
#endif

struct deque_buffer {
    reclaim_node retirement;
    int64_t mask;
    SHARED(void *) *slots;
};

struct deque {
    /* A thief needs all of these at once, so they share a line. */
    OWN_CACHE_LINE SHARED(int64_t) top;
    SHARED(int64_t) bottom;
    SHARED(struct deque_buffer *) buffer;

    /* The owner's. */
    struct deque_buffer *owned_buffer;
    int64_t mask; /* these two are copies from it, which saves each operation a load */
    SHARED(void *) *slots;
    reclaimer *reclaimer;
    bool has_thieves; /* without them, taking needs no atomic read-modify-write */

    OWN_CACHE_LINE struct deque_buffer inline_buffer;
    SHARED(void *) inline_slots[DEQUE_INLINE_CAPACITY];
};

void weft__deque_init(struct deque *deque, reclaimer *owner, bool has_thieves);

/* ---- Any thread. These are hints, which order nothing. ---- */

static inline int64_t deque_get_top(struct deque *deque)
{
    return shared_load(&deque->top, relaxed);
}

static inline int64_t deque_get_size(struct deque *deque)
{
    int64_t size = shared_load(&deque->bottom, relaxed) - deque_get_top(deque);
    return MAX(size, 0);
}

/* ---- The owner ---- */

bool weft__deque_grow(struct deque *deque);

/* Frees most of a large buffer that is mostly empty. */
void weft__deque_trim(struct deque *deque);

/* Frees a grown buffer, if the deque is empty. */
void weft__deque_shrink(struct deque *deque);

static inline SHARED(void *) *deque_get_slot(struct deque_buffer *buffer, int64_t index)
{
    return &buffer->slots[index & buffer->mask];
}

static inline SHARED(void *) *deque_get_own_slot(struct deque *deque, int64_t index)
{
    return &deque->slots[index & deque->mask];
}

/* Returns false when out of memory. */
static inline bool deque_push(struct deque *deque, void *item)
{
    int64_t bottom = shared_load(&deque->bottom, relaxed);
    /* Acquire pairs with a thief's CAS: it has read a slot before that is reused. */
    int64_t top = shared_load(&deque->top, acquire);
    DEBUG_ASSERT(top <= bottom && bottom - top <= deque->mask + 1);
    if (unlikely(bottom - top > deque->mask) && !weft__deque_grow(deque))
        return false;
    shared_store(deque_get_own_slot(deque, bottom), item, relaxed);
    /* Release pairs with a thief's load of `bottom`, and publishes the slot and the item. */
    shared_store(&deque->bottom, bottom + 1, release);
    return true;
}

static inline void *deque_take_oldest(struct deque *deque)
{
    int64_t bottom = shared_load(&deque->bottom, relaxed);
    int64_t top = deque_get_top(deque);
    while (top < bottom) {
        if (!deque->has_thieves)
            shared_store(&deque->top, top + 1, relaxed);
        else if (!shared_cas(&deque->top, &top, top + 1, seq_cst,
                             relaxed)) /* races with thieves' */
            continue;
        return shared_load(deque_get_own_slot(deque, top), relaxed);
    }
    return nullptr;
}

static inline void *deque_take_newest(struct deque *deque)
{
    int64_t last = shared_load(&deque->bottom, relaxed) - 1;
    if (deque_get_top(deque) >= last)
        return deque_take_oldest(deque); /* the same item, for one atomic operation and not two */

    if (!deque->has_thieves) {
        shared_store(&deque->bottom, last, relaxed);
    } else {
        /* These two pair with a thief's loads of `top` and `bottom`. */
        shared_store(&deque->bottom, last, seq_cst);
        if (unlikely(shared_load(&deque->top, seq_cst) >= last)) {
            shared_store(&deque->bottom, last + 1, release); /* as in deque_push */
            return deque_take_oldest(deque);
        }
    }
    return shared_load(deque_get_own_slot(deque, last), relaxed);
}

/* ---- A thief, while it is pinned ---- */

/* What a thief has read and not yet claimed: the items at [top, top + count). */
struct deque_range {
    int64_t top;
    int64_t count;
};

/*
 * Copies up to `limit` of the oldest items. A limit above 1 is only for a deque whose owner never
 * takes the newest, since that protects just the last item.
 */
struct deque_range weft__deque_peek(struct deque *deque, void **items, int64_t limit);

/* Claims those that no thread took meanwhile, and returns their number. They are the last ones. */
int64_t weft__deque_claim(struct deque *deque, struct deque_range range);

#endif
