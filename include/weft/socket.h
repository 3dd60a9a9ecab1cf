/*
 * TCP, UDP and Unix sockets: the address decides which. A connection is a weft_stream, and what
 * stream.h says of closing holds for listeners and datagram sockets too.
 *
 * Addresses and options are copied, so they may be locals, and options may be NULL. A function that
 * fails to make a socket leaves its first argument NULL, and nothing open.
 *
 * Errors of a future: the system's, or as any future of stream.h.
 * Threads: any.
 * Threads of a future: any, and many tasks may wait on a listener or a datagram socket at once.
 */
#ifndef WEFT_SOCKET_H
#define WEFT_SOCKET_H

#include <weft/address.h>
#include <weft/stream.h>
#include <weft/time.h>

/**
 * Zero means the default in every field, and new fields go at the end. An option that does not fit
 * the kind of socket is ignored. Accepted TCP connections inherit their listener's. For any other
 * option, or a later change, use setsockopt on the descriptor.
 */
typedef struct weft_socket_options {
    /** Lets several sockets bind one port, and share its traffic: SO_REUSEPORT. */
    bool reuse_port;
    /** Keeps an IPv6 socket from serving IPv4 too. */
    bool ipv6_only;
    /** Lets TCP hold small writes back. By default it has TCP_NODELAY. */
    bool nagle;
    /** Has a close reset the connection, and drop what is unsent. */
    bool reset_on_close;
    /** Lets UDP send to a broadcast address. */
    bool broadcast;
    /** Probes a TCP peer after this long a silence, rounded up to seconds. By default, never.
     * Five probes follow, a fifth of that apart, within 1 to 75 seconds. If none is answered, the
     * connection fails with -ETIMEDOUT. */
    weft_duration keep_alive;
    /** The system's buffers, in bytes. */
    int send_buffer;
    int receive_buffer;
    /** The time to live of unicast packets. */
    int hop_limit;
    /** Connections that may wait to be accepted. The default is the system's limit. */
    int backlog;
    /** Where weft_connect connects from. With port 0, connections to different peers can share a
     * source port. */
    const weft_address *from;
    /** How long weft_connect_host gives an attempt before it starts another. The default is 250 ms,
     * and the minimum 10. */
    weft_duration attempt_delay;
} weft_socket_options;

/* ---- Connections ---- */

/**
 * weft_future(weft_stream *) weft_connect(const weft_address *address,
 *                                         [const weft_socket_options *options])
 *
 * Connects a TCP or Unix stream socket. A TCP connection to itself counts as refused.
 *
 * Errors: also -ECONNREFUSED and the like; -EAGAIN if a Unix listener's backlog is full; -EINVAL
 * for a negative option; -E2BIG for one that is newer than the library.
 * Ownership: copies its arguments. The caller closes the stream.
 * Cancellation: closes the socket.
 */
#define weft_connect(...)                                                                          \
    weft_connect_(WEFT_LAST_OPTIONAL_(__VA_ARGS__), sizeof(weft_socket_options))

/** An owned socket that accepts connections. */
typedef struct weft_listener weft_listener;

/**
 * int weft_listen(weft_listener **listener, const weft_address *address,
 *                 [const weft_socket_options *options])
 *
 * Binds and listens. A TCP port can be bound again as soon as its listener has closed. The file of
 * a Unix socket is the caller's to remove, before and after.
 *
 * Errors: the system's; -ENOMEM; -EINVAL for a negative option; -E2BIG for one that is newer than
 * the library.
 * Ownership: copies its arguments. The caller closes the listener.
 */
#define weft_listen(listener, ...)                                                                 \
    weft_listen_(listener, WEFT_LAST_OPTIONAL_(__VA_ARGS__), sizeof(weft_socket_options))

/**
 * weft_future(weft_stream *) weft_accept(weft_listener *listener, [weft_address *peer])
 *
 * Gives the next connection.
 *
 * Errors: also -EMFILE, -ENFILE, -ENOBUFS or -ENOMEM if there is no descriptor or memory for it.
 * The connection stays queued, and the next accept waits 10 ms first, so a loop may simply go on.
 * If only a closed standard stream's descriptor is free, -EMFILE closes the connection instead.
 * Ownership: borrows `peer`, and keeps the listener valid. The caller closes the stream.
 * Cancellation: takes no connection.
 */
#define weft_accept(...) weft_accept_(WEFT_LAST_OPTIONAL_(__VA_ARGS__))

/**
 * As weft_stream_adopt, for a listening socket.
 *
 * Errors: -EBADF, -ENOMEM or -ENOTSOCK; -EINVAL if the socket is not listening.
 * Ownership: takes the descriptor, unless it fails. The caller closes the listener.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) int weft_listener_adopt(weft_listener **listener, int fd);

/**
 * As weft_stream_take_fd: returns the descriptor, open.
 *
 * Errors: -EBUSY if the listener has a future.
 * Ownership: consumes the listener, unless it fails. The descriptor is then the caller's.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) int weft_listener_take_fd(weft_listener *listener);

/**
 * The listener's descriptor, for setsockopt and the like.
 *
 * Errors: none.
 * Ownership: the descriptor stays the listener's.
 */
WEFT_API WEFT_NONNULL_(1) int weft_listener_fd(const weft_listener *listener);

/** As weft_stream_close. NULL does nothing. Ownership: consumes the listener. */
WEFT_API void weft_listener_close(weft_listener *listener);

/* ---- Datagrams ---- */

/** An owned UDP or Unix datagram socket. */
typedef struct weft_datagram weft_datagram;

/**
 * int weft_datagram_open(weft_datagram **socket, const weft_address *local,
 *                        const weft_address *peer, [const weft_socket_options *options])
 *
 * Binds to `local`, and connects to `peer`. Either may be NULL, but not both. A connected socket
 * hears only its peer, and is told of a refusal, as -ECONNREFUSED from its next receive or send.
 * A port that the system chooses never makes the socket its own peer.
 *
 * Errors: as weft_listen, or -EINVAL if both addresses are NULL.
 * Ownership: copies its arguments. The caller closes the socket.
 */
#define weft_datagram_open(socket, local, ...)                                                     \
    weft_datagram_open_(socket, local, WEFT_LAST_OPTIONAL_(__VA_ARGS__),                           \
                        sizeof(weft_socket_options))

/**
 * weft_future(void) weft_datagram_send(weft_datagram *socket, const void *data, size_t size,
 *                                      [const weft_address *to])
 *
 * Sends one datagram, by default to the socket's peer.
 *
 * Ownership: borrows the data, copies `to`, and keeps the socket valid.
 * Cancellation: sends nothing.
 */
#define weft_datagram_send(socket, data, ...)                                                      \
    weft_datagram_send_(socket, data, WEFT_LAST_OPTIONAL_(__VA_ARGS__))

/**
 * weft_future(size_t) weft_datagram_recv(weft_datagram *socket, void *buffer, size_t size,
 *                                        [weft_address *from])
 *
 * Receives one datagram, and gives its size. A Unix sender that is not bound is "unix:" in `from`,
 * and can be answered only if it is the socket's peer.
 *
 * Errors: also -EMSGSIZE for one that is too long. It is taken all the same, with its start in the
 * buffer.
 * Ownership: borrows the buffer and `from`, and keeps the socket valid.
 * Cancellation: takes nothing.
 */
#define weft_datagram_recv(socket, buffer, ...)                                                    \
    weft_datagram_recv_(socket, buffer, WEFT_LAST_OPTIONAL_(__VA_ARGS__))

/**
 * As weft_stream_adopt, for a datagram socket.
 *
 * Errors: -EBADF, -ENOMEM or -ENOTSOCK; -EINVAL for a stream socket.
 * Ownership: takes the descriptor, unless it fails. The caller closes the socket.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) int weft_datagram_adopt(weft_datagram **socket, int fd);

/**
 * As weft_stream_take_fd: returns the descriptor, open.
 *
 * Errors: -EBUSY if the socket has a future.
 * Ownership: consumes the socket, unless it fails. The descriptor is then the caller's.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) int weft_datagram_take_fd(weft_datagram *socket);

/**
 * The socket's descriptor, for setsockopt and the like.
 *
 * Errors: none.
 * Ownership: the descriptor stays the socket's.
 */
WEFT_API WEFT_NONNULL_(1) int weft_datagram_fd(const weft_datagram *socket);

/** As weft_stream_close. NULL does nothing. Ownership: consumes the socket. */
WEFT_API void weft_datagram_close(weft_datagram *socket);

/* ---- Behind the macros ---- */

WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(weft_stream *)
weft_connect_(const weft_address *address, const weft_socket_options *options, size_t options_size);
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1, 2) int weft_listen_(weft_listener **listener,
                                                            const weft_address *address,
                                                            const weft_socket_options *options,
                                                            size_t options_size);
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(weft_stream *)
weft_accept_(weft_listener *listener, weft_address *peer);
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) int
weft_datagram_open_(weft_datagram **socket, const weft_address *local, const weft_address *peer,
                    const weft_socket_options *options, size_t options_size);
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(void)
weft_datagram_send_(weft_datagram *socket, const void *data, size_t size, const weft_address *to);
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(size_t)
weft_datagram_recv_(weft_datagram *socket, void *buffer, size_t size, weft_address *from);

#endif
