/* One non-blocking read or write of an fd_stream. Each function returns a byte count, -EAGAIN if
 * the caller must wait for readiness, or another negative errno. */
#ifndef WEFT_IO_FD_TRANSFER_H
#define WEFT_IO_FD_TRANSFER_H

#include "io/fd/fd_stream.h"
#include "io/fd/socket_call.h"
#include "io/fd/urgent_mark.h"

#include <sys/socket.h>

/* The kernel truncates a larger read, which would be mistaken for a drained socket. */
constexpr size_t MAX_READ_SIZE = 1 << 30;

/* These go through libc, and support every kind of descriptor that can be polled. They give
 * -EINTR if the caller must call again without waiting. */
[[gnu::nonnull]] ACCESS(write_only, 2, 3) ssize_t
    weft__read_nonblocking(struct fd_stream *stream, void *buffer, size_t size);
[[gnu::nonnull]] ACCESS(read_only, 2, 3) ssize_t
    weft__write_nonblocking(const struct fd_stream *stream, const struct iovec *parts,
                            size_t count);

/*
 * A read of a Unix stream socket also stops at ancillary data, and only recvmsg reports that.
 * recvmsg is slower than recvfrom, so it is used only after a short read.
 */
static ALWAYS_INLINE ssize_t receive_from_unix(int fd, void *buffer, size_t size,
                                               bool *short_read_drains)
{
    struct msghdr message = {.msg_iov = &(struct iovec){buffer, size}, .msg_iovlen = 1};
    ssize_t result = socket_call(SYS_recvmsg, fd, &message, MSG_DONTWAIT, 0);
    *short_read_drains = !(message.msg_flags & MSG_CTRUNC);
    return result;
}

static ALWAYS_INLINE ssize_t fd_stream_try_read(struct stream *stream, void *buffer, size_t size)
{
    struct fd_stream *self = to_fd_stream(stream);
    struct source *source = &self->polled.source;
    readiness_generation generation = source_get_generation(source, INTEREST_READ);
    if (!generation)
        return -EAGAIN;
    size = MIN(size, MAX_READ_SIZE);
    bool is_exposed = shared_load(&self->is_exposed, relaxed);
    bool short_read_drains = self->polled.kind == FD_KIND_TCP;
    if (short_read_drains && unlikely(is_exposed || source_has_more_than_data(source)))
        return weft__read_past_urgent_mark(self, generation, buffer, size);
    ssize_t result;
    if (!self->uses_raw_syscalls)
        result = weft__read_nonblocking(self, buffer, size);
    else if (self->was_last_read_short)
        result = receive_from_unix(source->fd, buffer, size, &short_read_drains);
    else
        result = socket_call(SYS_recvfrom, source->fd, buffer, size, MSG_DONTWAIT);
    if (result <= 0)
        return record_io_result(source, INTEREST_READ, generation, result);

    bool is_short = (size_t)result < size && !is_exposed; /* see urgent_mark.h */
    if (is_short && short_read_drains)
        source_mark_short_read(source, generation);
    if (self->polled.kind == FD_KIND_UNIX_STREAM)
        self->was_last_read_short = is_short;
    return result;
}

static ALWAYS_INLINE ssize_t fd_stream_try_write(struct stream *stream, const struct iovec *parts,
                                                 size_t count)
{
    struct fd_stream *self = to_fd_stream(stream);
    struct source *source = &self->polled.source;
    readiness_generation generation = source_get_generation(source, INTEREST_WRITE);
    if (!generation)
        return -EAGAIN;
    ssize_t result = self->uses_raw_syscalls && count == 1
                         ? socket_call(SYS_sendto, source->fd, parts->iov_base, parts->iov_len,
                                       MSG_NOSIGNAL | MSG_DONTWAIT)
                         : weft__write_nonblocking(self, parts, count);
    return record_io_result(source, INTEREST_WRITE, generation, result);
}

#endif
