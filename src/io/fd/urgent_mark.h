/*
 * A read of a stream socket stops at an urgent mark, so a short read does not prove that the socket
 * is drained. Normally EPOLLPRI reveals the mark. But recv with MSG_OOB clears EPOLLPRI and leaves
 * the mark, and the user can call that on an exposed descriptor (see struct fd_stream).
 *
 * So an exposed TCP socket has each read report the size of the remaining input, with TCP_INQ. Any
 * other exposed socket is read until EAGAIN.
 */
#ifndef WEFT_IO_FD_URGENT_MARK_H
#define WEFT_IO_FD_URGENT_MARK_H

#include "io/fd/fd_stream.h"

/* Whether a TCP socket has input behind an urgent mark. splice(2) then fails with EAGAIN, and so
 * does a read if a signal such as SIGURG is pending. */
bool weft__has_input_at_urgent_mark(int fd);

/* fd_stream_try_read, for a TCP socket that is exposed or has had EPOLLPRI. */
[[gnu::nonnull]] ACCESS(write_only, 3, 4) ssize_t
    weft__read_past_urgent_mark(struct fd_stream *stream, readiness_generation generation,
                                void *buffer, size_t size);

/* Undoes any change that those reads made to the socket's options. */
[[gnu::nonnull]] void weft__disable_tcp_inq(struct fd_stream *stream);

#endif
