#include "io/fd/transfer.h"

#include "io/fd/message.h"
#include "io/fd/sigpipe.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

/* A writable terminal normally accepts this many bytes without blocking. */
constexpr size_t MAX_TERMINAL_WRITE_SIZE = 256;

/* Anonymous pipes support RWF_NOWAIT from Linux 6.4. A seccomp filter may answer EPERM. */
static bool is_nowait_unsupported(ssize_t result)
{
    return result == -EOPNOTSUPP || result == -EPERM;
}

/* Returns 0 if `fd` is ready now, -EAGAIN if not, or another error. */
static int probe(int fd, enum interest interest)
{
    int ready = weft__probe_readiness(fd, interest);
    return ready ? MIN(ready, 0) : -EAGAIN;
}

/* Returns 0 if a call on a blocking descriptor would not block, -EAGAIN if so, or another error. */
static int probe_blocking_fd(int fd, enum interest interest)
{
    int status = probe(fd, interest);
    int opposite_mode = interest == INTEREST_READ ? O_WRONLY : O_RDONLY;
    return status == -EAGAIN && (fcntl(fd, F_GETFL) & O_ACCMODE) == opposite_mode ? -EBADF : status;
}

/* ---- Reading ---- */

static ssize_t read_once(const struct fd_stream *stream, void *buffer, size_t size)
{
    int fd = fd_stream_get_fd(stream);
    if (stream->needs_probe) {
        int status = probe_blocking_fd(fd, INTEREST_READ);
        if (status < 0)
            return status;
        /* Another reader may have taken the input since the probe. */
        ssize_t result = to_result(preadv2(fd, &(struct iovec){buffer, size}, 1, -1, RWF_NOWAIT));
        if (!is_nowait_unsupported(result))
            return result;
    }
    return to_result(read(fd, buffer, size));
}

static bool is_noncanonical(int terminal)
{
    struct termios mode;
    return tcgetattr(terminal, &mode) == 0 && !(mode.c_lflag & ICANON);
}

static ssize_t read_terminal(const struct fd_stream *stream, void *buffer, size_t size)
{
    int fd = fd_stream_get_fd(stream);
    ssize_t result = read_once(stream, buffer, size);
    /* Two results mean EOF only after a hang-up. EIO is also the error of a background process, and
     * 0 in noncanonical mode is also how a terminal with a VMIN of 0 reports that it is empty. */
    if (result != -EIO && (result != 0 || !is_noncanonical(fd)))
        return result;
    int status = probe(fd, INTEREST_HANGUP);
    if (status < 0)
        return status == -EAGAIN && result == -EIO ? result : status;
    result = read_once(stream, buffer, size); /* input may have preceded the hang-up */
    return result == -EIO ? 0 : result;
}

static ssize_t read_pipe_or_device(const struct fd_stream *stream, void *buffer, size_t size)
{
    ssize_t result = read_once(stream, buffer, size);
    if (result != 0)
        return result;
    /* A FIFO that has not had a writer yet also gives 0, but does not poll as ready. */
    int status = probe(fd_stream_get_fd(stream), INTEREST_READ);
    return status < 0 ? status : read_once(stream, buffer, size);
}

ssize_t weft__read_nonblocking(struct fd_stream *stream, void *buffer, size_t size)
{
    enum fd_kind kind = stream->polled.kind;
    if (kind == FD_KIND_MESSAGE_SOCKET)
        return weft__read_message(stream, buffer, size);
    if (is_socket_kind(kind))
        return to_result(recv(fd_stream_get_fd(stream), buffer, size, MSG_DONTWAIT));
    return kind == FD_KIND_TERMINAL ? read_terminal(stream, buffer, size)
                                    : read_pipe_or_device(stream, buffer, size);
}

/* ---- Writing ---- */

static ssize_t write_without_sigpipe(int fd, const struct iovec *parts, size_t count, int flags)
{
    struct sigpipe_guard guard;
    weft__sigpipe_block(&guard);
    ssize_t result = to_result(TEMP_FAILURE_RETRY(flags ? pwritev2(fd, parts, (int)count, -1, flags)
                                                        : writev(fd, parts, (int)count)));
    weft__sigpipe_restore(&guard, result == -EPIPE);
    return result;
}

/* Copies at most `capacity` bytes of the parts, and returns their count. */
static size_t gather_parts(char *buffer, size_t capacity, const struct iovec *parts, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count && size < capacity; i++) {
        size_t part_size = MIN(parts[i].iov_len, capacity - size);
        if (part_size)
            memcpy(buffer + size, parts[i].iov_base, part_size);
        size += part_size;
    }
    return size;
}

/* Without RWF_NOWAIT, this writes only as much as a writable pipe or terminal accepts. It makes one
 * call for all the parts, so that a write of up to PIPE_BUF bytes stays atomic. */
static ssize_t write_blocking_fd(const struct fd_stream *stream, const struct iovec *parts,
                                 size_t count)
{
    int fd = fd_stream_get_fd(stream);
    ssize_t result = write_without_sigpipe(fd, parts, count, RWF_NOWAIT);
    if (!is_nowait_unsupported(result))
        return result;
    int status = probe_blocking_fd(fd, INTEREST_WRITE);
    if (status < 0)
        return status;
    char buffer[PIPE_BUF];
    size_t max_size = stream->polled.kind == FD_KIND_TERMINAL ? MAX_TERMINAL_WRITE_SIZE : PIPE_BUF;
    struct iovec gathered = {buffer, gather_parts(buffer, max_size, parts, count)};
    return write_without_sigpipe(fd, &gathered, 1, 0);
}

ssize_t weft__write_nonblocking(const struct fd_stream *stream, const struct iovec *parts,
                                size_t count)
{
    int fd = stream->polled.source.fd;
    if (!is_socket_kind(stream->polled.kind))
        return stream->needs_probe ? write_blocking_fd(stream, parts, count)
                                   : write_without_sigpipe(fd, parts, count, 0);
    struct msghdr message = {.msg_iov = (struct iovec *)parts, .msg_iovlen = count};
    return to_result(sendmsg(fd, &message, MSG_NOSIGNAL | MSG_DONTWAIT));
}
