/*
 * A file has one position, which its reads and writes share. That is the kernel's offset, less the
 * bytes that were read ahead, plus the bytes that are buffered for writing.
 *
 * At most one of the two buffers holds bytes: a read first drains the write buffer, and a write
 * first rewinds the read-ahead. To order those steps, the slow path of a read holds the write
 * mutex.
 */
#ifndef WEFT_IO_STREAM_POSITION_H
#define WEFT_IO_STREAM_POSITION_H

#include "io/stream/stream.h"

/* The vtable of a stream that has `is_file` set. */
struct file_vtable {
    weft_stream_vtable base;
    /* If it is not 0, every read goes through a buffer with at least this much free space. */
    size_t min_read_size;
    /* For the only owner of a flushed file: closes its descriptor on a pool. */
    weft_future(void) (*close)(struct stream *file);
    /* Implements weft__stream_finalize. */
    void (*finalize)(struct stream *file);
};

static inline const struct file_vtable *get_file_vtable(const struct stream *file)
{
    DEBUG_ASSERT(file->is_file);
    return (const struct file_vtable *)file->vtable;
}

/* Locks the write mutex into `*guard`, and drains the write buffer. */
WEFT_MUST_USE weft_future(void) weft__file_prepare_read(struct stream *file, weft_guard *guard);

/* These two require the write mutex, or the only reference. They leave the read buffer of a running
 * weft_copy alone, since that consumes all of it. */

/* Moves the kernel's offset back over the read-ahead, and empties the read buffer. */
[[gnu::nonnull]] void weft__file_rewind_read_ahead(struct stream *file);

/* After `data` was written at `offset`: updates the part of the read-ahead that it overlaps. */
[[gnu::nonnull(1)]] void weft__file_update_read_ahead(struct stream *file, const char *data,
                                                      size_t size, off_t offset);

#endif
