/* UDP and Unix datagram sockets. */
#include "io/net/address.h"
#include "io/net/socket.h"

#include <weft/timer.h>

/* No event reports free space in a Unix socket other than the connected peer, so a send to a full
 * one retries after this delay. */
constexpr weft_duration FULL_RECEIVER_BACKOFF = WEFT_MILLISECONDS(1);

struct weft_datagram {
    struct descriptor descriptor;
};

/* Returns 0, a negative errno, or 1 if the kernel has selected a port that makes the socket its own
 * peer. The caller closes `*socket` even after an error. */
static int open_socket(struct descriptor **socket, const weft_address *local,
                       const weft_address *peer, const weft_socket_options *options)
{
    int status = weft__socket_open_descriptor(socket, sizeof(weft_datagram),
                                              (local ? local : peer)->any.sa_family, SOCK_DGRAM,
                                              local, options);
    if (status < 0 || !peer)
        return status;
    int fd = descriptor_get_fd(*socket);
    status = weft_status_of(connect(fd, &peer->any, peer->size));
    if (status < 0 || (local && weft_address_port(local)))
        return status;
    return weft__is_self_connected(fd, peer);
}

int weft_datagram_open_(weft_datagram **socket, const weft_address *local, const weft_address *peer,
                        const weft_socket_options *options, size_t options_size)
{
    struct descriptor *descriptor = nullptr;
    weft_socket_options copy;
    int status = local || peer ? weft__socket_copy_options(&copy, options, options_size) : -EINVAL;
    if (status == 0)
        status = open_socket(&descriptor, local, peer, &copy);
    if (status > 0) {
        /* While the first socket is open, the kernel selects another port. */
        struct descriptor *self_connected = weft_take(descriptor);
        status = open_socket(&descriptor, local, peer, &copy);
        weft__descriptor_close(self_connected);
    }
    if (status != 0)
        weft__descriptor_close(weft_take(descriptor));
    *socket = (weft_datagram *)descriptor;
    return status > 0 ? -EADDRNOTAVAIL : status;
}

/* Sends even if the socket is not ready, since readiness does not reflect the state of `to`. */
static ssize_t try_send(struct descriptor *socket, const void *data, size_t size,
                        const weft_address *to)
{
    struct source *source = descriptor_get_source(socket);
    readiness_generation generation = source_get_generation(source, INTEREST_WRITE);
    if (!descriptor_is_open(socket))
        return -EBADF;
    return record_io_result(source, INTEREST_WRITE, generation,
                            to_result(sendto(source->fd, data, size, MSG_NOSIGNAL,
                                             to->size ? &to->any : nullptr, to->size)));
}

static WEFT_ASYNC(void, datagram_send,
                  (DESCRIPTOR_REFERENCE(socket), (const void *, data), (size_t, size),
                   (weft_address, to)),
                  ssize_t result;)
{
    while ((my->result = try_send(my->socket, my->data, my->size, &my->to)) == -EAGAIN) {
        WEFT_TRY(my->to.any.sa_family == AF_UNIX
                     ? weft_sleep(FULL_RECEIVER_BACKOFF)
                     : weft__source_wait(descriptor_get_source(my->socket), INTEREST_WRITE));
    }
    WEFT_CHECK((int)MIN(my->result, 0));
}
WEFT_END

weft_future(void) weft_datagram_send_(weft_datagram *socket, const void *data, size_t size,
                                      const weft_address *to)
{
    /* An unnamed sender is reachable only as the connected peer, as in a socket pair. */
    return datagram_send(descriptor_retain(&socket->descriptor), data, size,
                         to && !is_unnamed_address(to) ? *to : (weft_address){0});
}

static ssize_t try_recv(struct descriptor *socket, void *buffer, size_t size, weft_address *from)
{
    struct source *source = descriptor_get_source(socket);
    readiness_generation generation = source_get_generation(source, INTEREST_READ);
    if (!generation)
        return -EAGAIN;
    if (from)
        *from = make_empty_address();
    /* With MSG_TRUNC, the result is the size of the whole datagram. */
    ssize_t result = to_result(recvfrom(source->fd, buffer, size, MSG_TRUNC,
                                        from ? &from->any : nullptr, from ? &from->size : nullptr));
    /* Unlike accept(2), recvfrom(2) stores no family for an unnamed Unix socket. */
    if (from && !from->size)
        *from = (weft_address){.any.sa_family = AF_UNIX, .size = sizeof(sa_family_t)};
    if (result > 0 && (size_t)result > size)
        return -EMSGSIZE;
    return record_io_result(source, INTEREST_READ, generation, result);
}

static WEFT_ASYNC(size_t, datagram_recv,
                  (DESCRIPTOR_REFERENCE(socket), (void *, buffer), (size_t, size),
                   (weft_address *, from)),
                  ssize_t result;)
{
    RETRY_WHILE_OPEN(my->result, my->socket, INTEREST_READ,
                     try_recv(my->socket, my->buffer, my->size, my->from));
    WEFT_RETURN((size_t)my->result);
}
WEFT_END

weft_future(size_t) weft_datagram_recv_(weft_datagram *socket, void *buffer, size_t size,
                                        weft_address *from)
{
    return datagram_recv(descriptor_retain(&socket->descriptor), buffer, size, from);
}

int weft_datagram_adopt(weft_datagram **socket, int fd)
{
    struct descriptor *descriptor = nullptr;
    int type = weft__get_socket_option(fd, SO_TYPE);
    int status = type < 0              ? type
                 : type == SOCK_STREAM ? -EINVAL
                                       : weft__descriptor_adopt(&descriptor, sizeof **socket, fd);
    *socket = (weft_datagram *)descriptor;
    return status;
}

int weft_datagram_take_fd(weft_datagram *socket)
{
    return weft__descriptor_take_fd(&socket->descriptor);
}

int weft_datagram_fd(const weft_datagram *socket)
{
    return descriptor_get_fd(&socket->descriptor);
}

void weft_datagram_close(weft_datagram *socket)
{
    weft__descriptor_close((struct descriptor *)socket);
}
