#include "io/fd/fd_stream.h"

#include "io/fd/splice.h"
#include "io/fd/transfer.h"

#include <sys/socket.h>

static WEFT_ASYNC(size_t, fd_stream_read, ((weft_stream *, self), (void *, buffer), (size_t, size)),
                  ssize_t result;)
{
    RETRY_WHEN_READY(my->result, fd_stream_get_source(my->self), INTEREST_READ,
                     fd_stream_try_read(to_stream(my->self), my->buffer, my->size));
    WEFT_RETURN((size_t)my->result);
}
WEFT_END

static WEFT_ASYNC(size_t, fd_stream_write,
                  ((weft_stream *, self), (const struct iovec *, parts), (size_t, count)),
                  ssize_t result;)
{
    RETRY_WHEN_READY(my->result, fd_stream_get_source(my->self), INTEREST_WRITE,
                     fd_stream_try_write(to_stream(my->self), my->parts, my->count));
    WEFT_RETURN((size_t)my->result);
}
WEFT_END

static WEFT_ASYNC(void, fd_stream_half_close, ((weft_stream *, self)))
{
    if (!is_socket_kind(to_fd_stream(my->self)->polled.kind))
        WEFT_FAIL(-ENOTSUP);
    /* ENOTCONN: the connection has been reset, or both sides have closed it. */
    if (shutdown(fd_stream_get_fd(my->self), SHUT_WR) < 0 && errno != ENOTCONN)
        WEFT_FAIL(-errno);
}
WEFT_END

static weft_future(void) fd_stream_hung_up(weft_stream *self)
{
    return weft__wait_until_ready(fd_stream_get_source(self), INTEREST_HANGUP);
}

static weft_future(void) fd_stream_wait_readable(struct stream *stream)
{
    return weft__source_wait(fd_stream_get_source(stream), INTEREST_READ);
}

static void fd_stream_set_interrupted(weft_stream *self, bool is_interrupted)
{
    weft__source_set_interrupted(fd_stream_get_source(self), is_interrupted);
}

struct fd_stream *weft__fd_stream_alloc(void)
{
    return block_alloc(sizeof(struct fd_stream), alignof(struct fd_stream));
}

void weft__fd_stream_free(struct fd_stream *stream)
{
    weft_free(stream, sizeof *stream, alignof(struct fd_stream));
}

void weft__fd_stream_destroy(weft_stream *self)
{
    struct fd_stream *stream = to_fd_stream(self);
    weft__polled_fd_close(&stream->polled);
    if (stream->standard_fd >= 0)
        close(stream->standard_fd);
    weft__buffer_free(stream->message_remainder);
    weft__fd_stream_free(stream);
}

weft_stream *weft__fd_stream_open_with(struct fd_stream *stream, int fd, enum fd_kind kind,
                                       const weft_stream_vtable *vtable)
{
    DEBUG_ASSERT(vtable->destroy == weft__fd_stream_destroy);
    weft__stream_init(&stream->stream, vtable);
    polled_fd_init(&stream->polled, fd, kind);
    stream->needs_probe = stream->was_last_read_short = stream->uses_tcp_inq = false;
    shared_init(&stream->is_exposed, false);
    stream->standard_fd = -1;
    stream->message_remainder = nullptr;
    stream->uses_raw_syscalls =
        is_socket_kind(kind) && kind != FD_KIND_MESSAGE_SOCKET && !weft__is_instrumented();
    return &stream->stream;
}

weft_stream *weft__fd_stream_open(struct fd_stream *stream, int fd, enum fd_kind kind)
{
    static const weft_stream_vtable vtable = {
        .read = fd_stream_read,
        .write = fd_stream_write,
        .half_close = fd_stream_half_close,
        .hung_up = fd_stream_hung_up,
        .set_interrupted = fd_stream_set_interrupted,
        .destroy = weft__fd_stream_destroy,
    };
    static const struct stream_extension extension = {
        .try_read = fd_stream_try_read,
        .try_write = fd_stream_try_write,
        .wait_readable = fd_stream_wait_readable,
        .can_copy_direct = weft__can_splice,
        .copy_direct = weft__splice,
    };
    DEBUG_ASSERT(!is_file_kind(kind));
    weft_stream *handle = weft__fd_stream_open_with(stream, fd, kind, &vtable);
    to_stream(handle)->extension = &extension;
    return handle;
}

int weft_stream_fd(const weft_stream *stream)
{
    if (!is_fd_stream(stream))
        return -ENOTSUP;
    fd_stream_mark_exposed(stream);
    int standard_fd = to_fd_stream(stream)->standard_fd;
    return standard_fd >= 0 ? standard_fd : fd_stream_get_fd(stream);
}

int weft_stream_take_fd(weft_stream *stream)
{
    int fd = weft_stream_fd(stream);
    int status = fd < 0 ? fd : weft__stream_check_idle(to_stream(stream));
    if (status < 0)
        return status;
    struct fd_stream *self = to_fd_stream(stream);
    if (self->message_remainder)
        return -ENOTEMPTY;
    weft__disable_tcp_inq(self);
    self->polled.is_borrowed = self->standard_fd < 0;
    self->standard_fd = -1;
    weft_stream_close(stream);
    return fd;
}
