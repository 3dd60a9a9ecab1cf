/* Connecting a stream socket to one address. */
#include "io/fd/fd_stream.h"
#include "io/net/address.h"
#include "io/net/socket.h"

#include <weft/simple.h>

/* A socket that receives its own SYN completes a simultaneous open, so `peer` has no listener. The
 * reset frees the port at once: in TIME_WAIT, it would make the server's bind(2) fail. */
static int refuse_self_connection(int fd, const weft_address *peer)
{
    int is_self_connected = weft__is_self_connected(fd, peer);
    if (is_self_connected <= 0)
        return is_self_connected;
    int status = weft__socket_reset_on_close(fd);
    return status < 0 ? status : -ECONNREFUSED;
}

static WEFT_ASYNC((weft_stream *, weft_stream_close), socket_connect,
                  ((weft_address, address), (weft_address, from), (weft_socket_options, options)),
                  ((weft_stream *, socket, weft_stream_close)),
                  int status;)
{
    WEFT_CHECK(weft__socket_open_stream(&my->socket, my->address.any.sa_family,
                                        my->from.size ? &my->from : nullptr, &my->options));
    my->status =
        weft_status_of(connect(fd_stream_get_fd(my->socket), &my->address.any, my->address.size));
    if (my->status == -EINPROGRESS) {
        WEFT_TRY(weft__wait_until_ready(fd_stream_get_source(my->socket), INTEREST_WRITE));
        my->status = weft__get_socket_option(fd_stream_get_fd(my->socket), SO_ERROR);
        my->status = MIN(my->status, -my->status); /* SO_ERROR is a positive errno */
    }
    WEFT_CHECK(my->status);
    WEFT_CHECK(refuse_self_connection(fd_stream_get_fd(my->socket), &my->address));
    WEFT_RETURN(weft_take(my->socket));
}
WEFT_END

weft_future(weft_stream *) weft_connect_(const weft_address *address,
                                         const weft_socket_options *options, size_t options_size)
{
    weft_socket_options copy;
    int status = weft__socket_copy_options(&copy, options, options_size);
    if (status < 0)
        return weft_failed(weft_stream *, status);
    return socket_connect(*address, copy.from ? *copy.from : (weft_address){0}, copy);
}
