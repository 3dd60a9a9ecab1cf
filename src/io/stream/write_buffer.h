/* A stream's write buffer. Every function here requires the caller to be the only writer. */
#ifndef WEFT_IO_STREAM_WRITE_BUFFER_H
#define WEFT_IO_STREAM_WRITE_BUFFER_H

#include "io/stream/stream.h"

#include <string.h>

/* A write of 0 bytes is an error, since retrying it would never terminate. */
static inline int check_write_progress(size_t written)
{
    return likely(written) ? 0 : -EIO;
}

/* Whether the last writer was an ancestor of this process, which delivers its own bytes. */
static inline bool has_inherited_writes(const struct stream *stream)
{
    return stream->fork_generation != weft__fork_generation;
}

static inline void drop_inherited_writes(struct stream *stream)
{
    if (likely(!has_inherited_writes(stream)))
        return;
    if (stream->write_buffer)
        stream->write_buffer->start = stream->write_buffer->end = 0;
    stream->needs_vtable_flush = false;
    stream->fork_generation = weft__fork_generation;
}

/* Whether a write must begin with weft__stream_prepare_write. */
static ALWAYS_INLINE bool needs_write_preparation(const struct stream *stream)
{
    return unlikely(stream->may_have_read_ahead || stream->has_reported_error ||
                    has_inherited_writes(stream));
}

[[gnu::nonnull]] void weft__stream_prepare_write(struct stream *stream);

/* Returns `status`, which the caller passes to the program. A close does not report it again. */
static inline int record_write_status(struct stream *stream, int status)
{
    stream->has_reported_error = status < 0;
    return status;
}

/* Whether a flush has anything to do. */
static inline bool has_unflushed_writes(const struct stream *stream)
{
    return buffer_get_size(stream->write_buffer) ||
           (stream->vtable->flush && stream->needs_vtable_flush);
}

static inline bool buffer_can_append(const struct buffer *buffer, const struct iovec *parts,
                                     size_t count)
{
    size_t free_space = buffer_get_free_space(buffer);
    for (; count && parts->iov_len <= free_space; count--)
        free_space -= parts++->iov_len;
    return !count;
}

/* Requires buffer_can_append. Returns the total size of `parts`. */
static ALWAYS_INLINE size_t buffer_append(struct buffer *buffer, const struct iovec *parts,
                                          size_t count)
{
    size_t previous_end = buffer->end;
    for (size_t i = 0; i < count; i++) {
        if (parts[i].iov_len)
            memcpy(buffer_get_tail(buffer), parts[i].iov_base, parts[i].iov_len);
        buffer_commit(buffer, parts[i].iov_len);
    }
    return buffer->end - previous_end;
}

/* Drains the write buffer, then buffers `parts`, or writes them directly if they do not fit. */
WEFT_MUST_USE weft_future(size_t)
weft__stream_drain_and_write(struct stream *stream, const struct iovec *parts, size_t count);

/* weft_flush, without the write mutex or the check that `stream` is open. */
WEFT_MUST_USE weft_future(void) weft__stream_flush(struct stream *stream);

/* Writes what it can without waiting or allocating. Returns 0 if that completes the flush, -EAGAIN
 * if it does not, or the error of a write. */
[[gnu::nonnull]] int weft__stream_try_flush(struct stream *stream);

#endif
