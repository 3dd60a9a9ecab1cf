#include "io/fd/message.h"

#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

/* With MSG_TRUNC, the result is the size of the whole message. */
static ssize_t receive(int fd, void *buffer, size_t size, int flags)
{
    return to_result(recv(fd, buffer, size, flags | MSG_TRUNC | MSG_DONTWAIT));
}

/* After a receive of 0 bytes: returns 0 at EOF, -EINTR after an empty message, or an error. */
static int check_eof(int fd)
{
    int has_hung_up = weft__probe_readiness(fd, INTEREST_HANGUP);
    if (has_hung_up <= 0)
        return has_hung_up ? has_hung_up : -EINTR;
    int queued_size;
    return ioctl(fd, FIONREAD, &queued_size) == 0 && queued_size ? -EINTR : 0;
}

/* Removes the next message, which was smaller than `capacity` when it was peeked. It can fill the
 * buffer if another reader has replaced it, or the protocol ignores MSG_TRUNC. */
static ssize_t take_message(int fd, void *buffer, size_t capacity)
{
    ssize_t result = receive(fd, buffer, capacity, 0);
    if (result == 0)
        return check_eof(fd);
    return result >= (ssize_t)capacity ? -EMSGSIZE : result;
}

static ssize_t consume_remainder(struct fd_stream *stream, void *buffer, size_t size)
{
    struct buffer *remainder = stream->message_remainder;
    size_t count = MIN(size, buffer_get_size(remainder));
    memcpy(buffer, buffer_get_head(remainder), count);
    buffer_consume(remainder, count);
    if (!buffer_get_size(remainder))
        weft__buffer_free(weft_take(stream->message_remainder));
    return (ssize_t)count;
}

ssize_t weft__read_message(struct fd_stream *stream, void *buffer, size_t size)
{
    if (stream->message_remainder)
        return consume_remainder(stream, buffer, size);
    int fd = fd_stream_get_fd(stream);
    ssize_t result = receive(fd, buffer, size, MSG_PEEK);
    if (result < (ssize_t)size)
        return result < 0 ? result : take_message(fd, buffer, size);

    struct buffer *message = weft__buffer_new((size_t)result + 1);
    result = message ? take_message(fd, message->data, message->capacity) : -ENOMEM;
    if (result <= 0) {
        weft__buffer_free(message);
        return result;
    }
    buffer_commit(message, (size_t)result);
    stream->message_remainder = message;
    return consume_remainder(stream, buffer, size);
}
