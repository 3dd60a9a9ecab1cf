#include "io/stream/buffer.h"

#include "base/memory.h"

#include <errno.h>
#include <stdckdint.h>
#include <string.h>

/* An idle connection should cost little memory, and a busy one few system calls. */
constexpr size_t MIN_CAPACITY = 512;
constexpr size_t SOFT_MAX_CAPACITY = 64 << 10; /* exceeded only for unconsumed bytes */
constexpr size_t GROWTH_FACTOR = 4;

constexpr size_t BUFFER_OVERHEAD = sizeof(struct buffer) + 1;

struct buffer *weft__buffer_new(size_t capacity)
{
    ptrdiff_t block_size;
    if (ckd_add(&block_size, capacity, BUFFER_OVERHEAD))
        return nullptr;
    struct buffer *buffer = block_alloc((size_t)block_size, alignof(struct buffer));
    if (buffer)
        *buffer = (struct buffer){.capacity = capacity};
    return buffer;
}

void weft__buffer_free(struct buffer *buffer)
{
    if (buffer)
        block_free(buffer, buffer->capacity + BUFFER_OVERHEAD, alignof(struct buffer));
}

/* `end` measures the traffic: it is the number of bytes read since the buffer was last empty. */
static size_t choose_capacity(const struct buffer *buffer)
{
    size_t size = buffer_get_size(buffer);
    size_t capacity = buffer->capacity;
    if (!buffer_get_free_space(buffer) && capacity < SOFT_MAX_CAPACITY)
        return MIN(GROWTH_FACTOR * capacity, SOFT_MAX_CAPACITY);
    if (size > capacity / 2)
        return 2 * capacity;
    if (capacity > SOFT_MAX_CAPACITY && size <= SOFT_MAX_CAPACITY / 2)
        return SOFT_MAX_CAPACITY;
    if (!size && buffer->end && buffer->end < capacity / (2 * GROWTH_FACTOR))
        return MAX(capacity / GROWTH_FACTOR, MIN_CAPACITY);
    return capacity;
}

int weft__buffer_reserve(struct buffer **buffer, size_t min_space)
{
    struct buffer *current = *buffer;
    size_t size = buffer_get_size(current);
    if (size && buffer_get_free_space(current) >= MAX(current->capacity / 4, min_space))
        return 0;

    size_t capacity = current ? choose_capacity(current) : MIN_CAPACITY;
    capacity = MAX(capacity, size + min_space);
    DEBUG_ASSERT(capacity > size);
    struct buffer *next =
        current && capacity == current->capacity ? current : weft__buffer_new(capacity);
    if (!next)
        return -ENOMEM;
    if (size) {
        memmove(next->data, buffer_get_head(current), size);
        next->searched_size = current->searched_size;
        next->delimiter_hash = current->delimiter_hash;
    }
    next->start = 0;
    next->end = size;
    if (next != current)
        weft__buffer_free(current);
    *buffer = next;
    return 0;
}
