#include "executor/scheduler/deque.h"

#include <weft/memory.h>

/* Smaller buffers wait until the worker is idle. */
constexpr int64_t MIN_TRIMMED_CAPACITY = 1 << 16;

static void set_owned_buffer(struct deque *deque, struct deque_buffer *buffer)
{
    deque->owned_buffer = buffer;
    deque->mask = buffer->mask;
    deque->slots = buffer->slots;
}

void weft__deque_init(struct deque *deque, reclaimer *owner, bool has_thieves)
{
    deque->inline_buffer.mask = DEQUE_INLINE_CAPACITY - 1;
    deque->inline_buffer.slots = deque->inline_slots;
    for (size_t i = 0; i < DEQUE_INLINE_CAPACITY; i++)
        shared_init(&deque->inline_slots[i], nullptr);
    shared_init(&deque->top, 0);
    shared_init(&deque->bottom, 0);
    shared_init(&deque->buffer, &deque->inline_buffer);
    set_owned_buffer(deque, &deque->inline_buffer);
    deque->reclaimer = owner;
    deque->has_thieves = has_thieves;
}

static size_t get_buffer_size(int64_t mask)
{
    return sizeof(struct deque_buffer) + (size_t)(mask + 1) * sizeof(SHARED(void *));
}

static void free_buffer(reclaim_node *retirement)
{
    struct deque_buffer *buffer = (struct deque_buffer *)retirement;
    weft_free(buffer, get_buffer_size(buffer->mask), alignof(struct deque_buffer));
}

static void replace_buffer(struct deque *deque, struct deque_buffer *next)
{
    struct deque_buffer *old = deque->owned_buffer;
    set_owned_buffer(deque, next);
    /* Release pairs with a thief's load of `buffer`, and publishes the copied slots. */
    shared_store(&deque->buffer, next, release);
    if (old != &deque->inline_buffer)
        weft__reclaim_retire(deque->reclaimer, &old->retirement, free_buffer);
}

static bool resize_buffer(struct deque *deque, int64_t mask)
{
    struct deque_buffer *old = deque->owned_buffer;
    struct deque_buffer *next =
        (struct deque_buffer *)weft_alloc(get_buffer_size(mask), alignof(struct deque_buffer));
    if (!next)
        return false;
    next->mask = mask;
    next->slots = (SHARED(void *) *)(next + 1);

    int64_t bottom = shared_load(&deque->bottom, relaxed);
    for (int64_t i = deque_get_top(deque); i < bottom; i++)
        shared_init(deque_get_slot(next, i), shared_load(deque_get_slot(old, i), relaxed));
    replace_buffer(deque, next);
    weft__reclaim_collect(deque->reclaimer);
    return true;
}

bool weft__deque_grow(struct deque *deque)
{
    return resize_buffer(deque, 2 * deque->owned_buffer->mask + 1);
}

void weft__deque_trim(struct deque *deque)
{
    int64_t mask = deque->owned_buffer->mask;
    if (mask >= MIN_TRIMMED_CAPACITY && deque_get_size(deque) < mask / 8)
        resize_buffer(deque, mask / 4);
}

void weft__deque_shrink(struct deque *deque)
{
    /* Acquire pairs with thieves' CASes: all that they claimed, they had read. */
    if (deque->owned_buffer != &deque->inline_buffer &&
        shared_load(&deque->top, acquire) == shared_load(&deque->bottom, relaxed))
        replace_buffer(deque, &deque->inline_buffer);
}

struct deque_range weft__deque_peek(struct deque *deque, void **items, int64_t limit)
{
    /* These two pair with the owner's in deque_take_newest; the second also with deque_push. */
    int64_t top = shared_load(&deque->top, seq_cst);
    int64_t size = shared_load(&deque->bottom, seq_cst) - top;
    DEBUG_ASSERT(limit > 0);
    struct deque_range range = {top, size > 0 ? MIN(size, limit) : 0};

    /* Acquire pairs with the release in replace_buffer. */
    struct deque_buffer *buffer = shared_load(&deque->buffer, acquire);
    for (int64_t i = 0; i < range.count; i++)
        items[i] = shared_load(deque_get_slot(buffer, top + i), relaxed);
    return range;
}

int64_t weft__deque_claim(struct deque *deque, struct deque_range range)
{
    /* A busy owner takes items faster than a thief can copy them, so starting over would not end.
     */
    int64_t end = range.top + range.count;
    for (int64_t top = range.top; top < end;) {
        /* Pairs with the owner's loads of `top`. */
        if (shared_cas(&deque->top, &top, end, seq_cst, relaxed))
            return end - top;
    }
    return 0;
}
