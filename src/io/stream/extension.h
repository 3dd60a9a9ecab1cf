/*
 * An internal extension of weft_stream_vtable, for a stream whose operations can be tried without
 * blocking. The generic futures call it from their own frames, which saves the vtable's frame.
 *
 * Every member is required, and has the preconditions of the vtable's `read` or `write`.
 */
#ifndef WEFT_IO_STREAM_EXTENSION_H
#define WEFT_IO_STREAM_EXTENSION_H

#include <stdint.h>
#include <weft/stream.h>

struct stream;

struct stream_extension {
    /* Each returns a byte count, -EAGAIN if it would block, or another negative errno. */
    ssize_t (*try_read)(struct stream *stream, void *buffer, size_t size);
    ssize_t (*try_write)(struct stream *stream, const struct iovec *parts, size_t count);

    /* Waits until try_read is worth retrying. */
    weft_future(void) (*wait_readable)(struct stream *stream);

    /* Whether copy_direct can move bytes from this stream to `to`, which may be of any kind. */
    bool (*can_copy_direct)(struct stream *from, struct stream *to);

    /*
     * Copies without the read buffer, until the input pauses or ends, and adds to `*done`, which
     * may be null. The caller is the reader of `from`, whose read buffer is empty. On every exit,
     * bytes that were read but not written are in that buffer. Gives false if it lacked the
     * resources.
     */
    weft_future(bool) (*copy_direct)(struct stream *from, struct stream *to, uint64_t *done);
};

#endif
