/* Listening sockets. */
#include "base/syscall.h"
#include "io/fd/fd_stream.h"
#include "io/net/address.h"
#include "io/net/exhaustion.h"
#include "io/net/socket.h"

#include <limits.h>
#include <weft/timer.h>

/* No event reports that a file descriptor has been freed, so accept retries after this delay. */
constexpr weft_duration EXHAUSTION_BACKOFF = WEFT_MILLISECONDS(10);

struct weft_listener {
    struct descriptor descriptor;
    SHARED(int64_t) backoff_deadline; /* a hint, in nanoseconds; 0 until an accept fails */
};

int weft_listen_(weft_listener **listener, const weft_address *address,
                 const weft_socket_options *options, size_t options_size)
{
    struct descriptor *socket = nullptr;
    weft_socket_options copy;
    int status = weft__socket_copy_options(&copy, options, options_size);
    if (status == 0)
        status = weft__socket_open_descriptor(&socket, sizeof **listener, address->any.sa_family,
                                              SOCK_STREAM, address, &copy);
    if (status == 0)
        status = weft_status_of(
            listen(descriptor_get_fd(socket), copy.backlog ? copy.backlog : INT_MAX));
    if (status < 0)
        weft__descriptor_close(weft_take(socket));
    *listener = (weft_listener *)socket;
    return status;
}

/* accept(2) also reports the pending error of a connection that failed in the backlog. */
static bool is_connection_error(int error)
{
    return error == ECONNABORTED || error == EPROTO || error == ENETDOWN || error == ENOPROTOOPT ||
           error == EHOSTDOWN || error == ENONET || error == EHOSTUNREACH || error == ENETUNREACH;
}

/* Returns a file descriptor, or a negative errno. */
static int accept_connection(int listener_fd, weft_address *peer)
{
    int fd;
    do {
        *peer = make_empty_address();
        fd = accept4(listener_fd, &peer->any, &peer->size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    } while (fd < 0 && is_connection_error(errno));
    return (int)to_result(avoid_standard_fd(fd));
}

static int try_accept(weft_listener *listener, weft_stream **connection, weft_address *peer)
{
    struct source *source = descriptor_get_source(&listener->descriptor);
    readiness_generation generation = source_get_generation(source, INTEREST_READ);
    if (!generation)
        return -EAGAIN;

    weft_address discarded_peer;
    struct fd_stream *stream = weft__fd_stream_alloc();
    int result = stream ? accept_connection(source->fd, peer ? peer : &discarded_peer) : -ENOMEM;
    if (result >= 0) {
        *connection = weft__fd_stream_open(stream, result, listener->descriptor.polled.kind);
        weft_stream_allow_lost_writes(*connection);
        return 0;
    }
    weft__fd_stream_free(stream);

    /* The kernel reports exhaustion even if the backlog is empty. */
    if (record_io_result(source, INTEREST_READ, generation, result) == -EAGAIN ||
        (is_resource_exhaustion(result) && weft__check_ready(source, INTEREST_READ) == -EAGAIN))
        return -EAGAIN;
    shared_store(&listener->backoff_deadline, weft_after(EXHAUSTION_BACKOFF).nanoseconds, relaxed);
    return result;
}

static WEFT_ASYNC((weft_stream *, weft_stream_close), listener_accept,
                  (DESCRIPTOR_REFERENCE(listener), (weft_address *, peer)),
                  weft_instant backoff_deadline; weft_stream *connection; int status;)
{
    my->backoff_deadline.nanoseconds =
        shared_load(&((weft_listener *)my->listener)->backoff_deadline, relaxed);
    if (unlikely(my->backoff_deadline.nanoseconds))
        WEFT_TRY(weft_sleep_until(my->backoff_deadline));
    RETRY_WHILE_OPEN(my->status, my->listener, INTEREST_READ,
                     try_accept((weft_listener *)my->listener, &my->connection, my->peer));
    WEFT_RETURN(my->connection);
}
WEFT_END

weft_future(weft_stream *) weft_accept_(weft_listener *listener, weft_address *peer)
{
    return listener_accept(descriptor_retain(&listener->descriptor), peer);
}

int weft_listener_adopt(weft_listener **listener, int fd)
{
    struct descriptor *socket = nullptr;
    int is_listening = weft__get_socket_option(fd, SO_ACCEPTCONN);
    int status = is_listening < 0 ? is_listening
                 : is_listening   ? weft__descriptor_adopt(&socket, sizeof **listener, fd)
                                  : -EINVAL;
    *listener = (weft_listener *)socket;
    return status;
}

int weft_listener_take_fd(weft_listener *listener)
{
    return weft__descriptor_take_fd(&listener->descriptor);
}

int weft_listener_fd(const weft_listener *listener)
{
    return descriptor_get_fd(&listener->descriptor);
}

void weft_listener_close(weft_listener *listener)
{
    weft__descriptor_close((struct descriptor *)listener);
}
