/*
 * Reading a socket that has message boundaries, such as SOCK_SEQPACKET, as a stream of bytes.
 *
 * The kernel discards the part of a message that does not fit in the read's buffer, so such a
 * message is received into the stream's `message_remainder`, which later reads consume. An empty
 * message is skipped, since a count of 0 means EOF.
 */
#ifndef WEFT_IO_FD_MESSAGE_H
#define WEFT_IO_FD_MESSAGE_H

#include "io/fd/fd_stream.h"

/* Returns a byte count, -EAGAIN if there is no message, -EINTR if the caller must call again, or
 * another negative errno. */
[[gnu::nonnull]] ACCESS(write_only, 2, 3) ssize_t
    weft__read_message(struct fd_stream *stream, void *buffer, size_t size);

#endif
