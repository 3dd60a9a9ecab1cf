#include "io/net/socket.h"

#include "base/settings.h"
#include "base/syscall.h"
#include "io/fd/fd_stream.h"

#include <netinet/tcp.h>
#include <unistd.h>

constexpr int MAX_KEEP_ALIVE_SECONDS = 32767; /* the kernel's limit */
constexpr int KEEP_ALIVE_PROBE_COUNT = 5;
constexpr int MAX_PROBE_INTERVAL_SECONDS = 75; /* the kernel's default */

int weft__socket_copy_options(weft_socket_options *copy, const weft_socket_options *options,
                              size_t size)
{
    int status = copy_settings(copy, sizeof *copy, options, size);
    bool has_negative_option = copy->keep_alive < 0 || copy->send_buffer < 0 ||
                               copy->receive_buffer < 0 || copy->hop_limit < 0 ||
                               copy->backlog < 0 || copy->attempt_delay < 0;
    return has_negative_option ? -EINVAL : status;
}

int weft__socket_reset_on_close(int fd)
{
    return weft_status_of(setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                                     sizeof(struct linger)));
}

static int apply_options(int fd, int family, int type, bool is_bound,
                         const weft_socket_options *options)
{
    bool is_ip = family != AF_UNIX;
    bool is_tcp = is_ip && type == SOCK_STREAM;
    int keep_alive =
        (int)MIN((options->keep_alive - 1) / WEFT_SECONDS(1) + 1, MAX_KEEP_ALIVE_SECONDS);
    int probe_interval =
        MIN((keep_alive - 1) / KEEP_ALIVE_PROBE_COUNT + 1, MAX_PROBE_INTERVAL_SECONDS);
    const struct {
        bool is_applicable;
        int level, name, value;
    } settings[] = {
        {is_tcp && is_bound, SOL_SOCKET, SO_REUSEADDR, 1},
        {is_ip && options->reuse_port, SOL_SOCKET, SO_REUSEPORT, 1},
        {family == AF_INET6, IPPROTO_IPV6, IPV6_V6ONLY, options->ipv6_only},
        {is_tcp && !options->nagle, IPPROTO_TCP, TCP_NODELAY, 1},
        {is_ip && options->broadcast, SOL_SOCKET, SO_BROADCAST, 1},
        {is_tcp && options->keep_alive, SOL_SOCKET, SO_KEEPALIVE, 1},
        {is_tcp && options->keep_alive, IPPROTO_TCP, TCP_KEEPIDLE, keep_alive},
        {is_tcp && options->keep_alive, IPPROTO_TCP, TCP_KEEPINTVL, probe_interval},
        {is_tcp && options->keep_alive, IPPROTO_TCP, TCP_KEEPCNT, KEEP_ALIVE_PROBE_COUNT},
        {options->send_buffer, SOL_SOCKET, SO_SNDBUF, options->send_buffer},
        {options->receive_buffer, SOL_SOCKET, SO_RCVBUF, options->receive_buffer},
        {is_ip && options->hop_limit, IPPROTO_IP, IP_TTL, options->hop_limit},
        {family == AF_INET6 && options->hop_limit, IPPROTO_IPV6, IPV6_UNICAST_HOPS,
         options->hop_limit},
    };
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        if (settings[i].is_applicable && setsockopt(fd, settings[i].level, settings[i].name,
                                                    &settings[i].value, sizeof(int)) < 0)
            return -errno;
    }
    return is_tcp && options->reset_on_close ? weft__socket_reset_on_close(fd) : 0;
}

/* bind(2) reserves an ephemeral port exclusively, whereas connect(2) shares one among connections
 * to different peers. User-mode emulators lack the option, and bind(2) then selects the port. */
static int defer_port_selection(int fd)
{
    int status =
        weft_status_of(setsockopt(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &(int){1}, sizeof(int)));
    return status == -ENOPROTOOPT ? 0 : status;
}

/* Returns a file descriptor, or a negative errno. */
static int create_socket(int family, int type, const weft_address *local, bool is_tcp_client,
                         const weft_socket_options *options)
{
    int fd = avoid_standard_fd(socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (fd < 0)
        return -errno;
    int status = apply_options(fd, family, type, local, options);
    if (status == 0 && local && is_tcp_client)
        status = defer_port_selection(fd);
    if (status == 0 && local)
        status = weft_status_of(bind(fd, &local->any, local->size));
    if (status == 0)
        return fd;
    close(fd);
    return status;
}

static enum fd_kind classify_socket(int family, int type)
{
    if (type != SOCK_STREAM)
        return FD_KIND_OTHER_SOCKET;
    return family == AF_UNIX ? FD_KIND_UNIX_STREAM : FD_KIND_TCP;
}

int weft__socket_open_stream(weft_stream **stream, int family, const weft_address *local,
                             const weft_socket_options *options)
{
    struct fd_stream *allocated = weft__fd_stream_alloc();
    int fd =
        allocated ? create_socket(family, SOCK_STREAM, local, family != AF_UNIX, options) : -ENOMEM;
    if (fd < 0) {
        weft__fd_stream_free(allocated);
        return fd;
    }
    *stream = weft__fd_stream_open(allocated, fd, classify_socket(family, SOCK_STREAM));
    return 0;
}

int weft__socket_open_descriptor(struct descriptor **descriptor, size_t object_size, int family,
                                 int type, const weft_address *local,
                                 const weft_socket_options *options)
{
    struct descriptor *allocated = weft__descriptor_alloc(object_size);
    int fd = allocated ? create_socket(family, type, local, false, options) : -ENOMEM;
    if (fd < 0) {
        weft__descriptor_free(allocated);
        return fd;
    }
    weft__descriptor_open(allocated, fd, classify_socket(family, type));
    *descriptor = allocated;
    return 0;
}
