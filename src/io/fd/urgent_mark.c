#include "io/fd/urgent_mark.h"

#include "io/fd/transfer.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/ioctl.h>

bool weft__has_input_at_urgent_mark(int fd)
{
    int is_at_mark = 0;
    return ioctl(fd, SIOCATMARK, &is_at_mark) == 0 && is_at_mark &&
           weft__probe_readiness(fd, INTEREST_READ) != 0;
}

/* If this fails, reads have no control message, and continue until EAGAIN. */
static void set_tcp_inq(struct fd_stream *stream, bool is_enabled)
{
    setsockopt(fd_stream_get_fd(stream), IPPROTO_TCP, TCP_INQ, &(int){is_enabled}, sizeof(int));
    stream->uses_tcp_inq = is_enabled;
}

void weft__disable_tcp_inq(struct fd_stream *stream)
{
    if (stream->uses_tcp_inq)
        set_tcp_inq(stream, false);
}

static ssize_t receive_with_tcp_inq(int fd, void *buffer, size_t size, bool *is_drained)
{
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr message = {.msg_iov = &(struct iovec){buffer, size},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t result = socket_call(SYS_recvmsg, fd, &message, MSG_DONTWAIT, 0);
    struct cmsghdr *header = result > 0 ? CMSG_FIRSTHDR(&message) : nullptr;
    *is_drained = header && header->cmsg_level == IPPROTO_TCP && header->cmsg_type == TCP_CM_INQ &&
                  !memcmp(CMSG_DATA(header), &(int){0}, sizeof(int));
    return result;
}

ssize_t weft__read_past_urgent_mark(struct fd_stream *stream, readiness_generation generation,
                                    void *buffer, size_t size)
{
    DEBUG_ASSERT(stream->polled.kind == FD_KIND_TCP);
    struct source *source = &stream->polled.source;
    bool is_drained = false;
    ssize_t result = stream->uses_tcp_inq
                         ? receive_with_tcp_inq(source->fd, buffer, size, &is_drained)
                         : weft__read_nonblocking(stream, buffer, size);
    bool may_be_at_mark = stream->was_last_read_short || source_has_more_than_data(source);
    if (result == -EAGAIN && may_be_at_mark && weft__has_input_at_urgent_mark(source->fd))
        return record_io_result(source, INTEREST_READ, generation, -EINTR);

    stream->was_last_read_short = result > 0 && (size_t)result < size && !is_drained;
    if (is_drained)
        source_mark_short_read(source, generation);
    /* Other users of a shared socket do not expect a control message. */
    else if (stream->was_last_read_short && !stream->uses_tcp_inq && stream->uses_raw_syscalls &&
             !stream->needs_probe && !source_has_more_than_data(source))
        set_tcp_inq(stream, true);
    return record_io_result(source, INTEREST_READ, generation, result);
}
