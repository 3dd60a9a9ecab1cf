/* A stream's read or write buffer. The bytes in [start, end) are committed and not yet consumed. */
#ifndef WEFT_IO_STREAM_BUFFER_H
#define WEFT_IO_STREAM_BUFFER_H

#include "base/panic.h"

#include <stddef.h>
#include <stdint.h>

struct buffer {
    size_t start;
    size_t end;
    size_t capacity;
    /* The progress of a search that had to wait, so that a restarted one need not repeat it. */
    size_t searched_size; /* no delimiter starts before this offset from `start` */
    uint64_t delimiter_hash;
    char data[]; /* capacity + 1 bytes, so that a NUL can follow the contents */
};

/* Returns null when out of memory. */
struct buffer *weft__buffer_new(size_t capacity);
void weft__buffer_free(struct buffer *buffer);

/* Ensures free space for a read, of at least `min_space` bytes. `*buffer` may be null, and may be
 * replaced with one whose capacity suits the traffic. Returns 0 or -ENOMEM. */
[[gnu::nonnull]] int weft__buffer_reserve(struct buffer **buffer, size_t min_space);

/* `buffer` may be null. */
static inline size_t buffer_get_size(const struct buffer *buffer)
{
    return buffer ? buffer->end - buffer->start : 0;
}

static inline size_t buffer_get_free_space(const struct buffer *buffer)
{
    return buffer->capacity - buffer->end;
}

/* The first byte to consume. */
static inline char *buffer_get_head(struct buffer *buffer)
{
    return buffer->data + buffer->start;
}

/* The first free byte. */
static inline char *buffer_get_tail(struct buffer *buffer)
{
    return buffer->data + buffer->end;
}

/* Appends `size` bytes that the caller has stored at the tail. */
static inline void buffer_commit(struct buffer *buffer, size_t size)
{
    DEBUG_ASSERT(size <= buffer_get_free_space(buffer));
    buffer->end += size;
}

/* Must be called when the contents move or may change. */
static inline void buffer_forget_search(struct buffer *buffer)
{
    buffer->searched_size = 0;
}

static inline void buffer_consume(struct buffer *buffer, size_t size)
{
    DEBUG_ASSERT(size <= buffer->end - buffer->start);
    buffer->start += size;
    buffer_forget_search(buffer);
}

#endif
