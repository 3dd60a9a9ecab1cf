/*
 * Host names. A look-up blocks, so it runs on a pool that look-ups have to themselves, with the
 * system's resolver unless the runtime's settings give another.
 *
 * Threads: any.
 */
#ifndef WEFT_DNS_H
#define WEFT_DNS_H

#include <weft/socket.h>

/** The maximum number of addresses that a look-up gives. */
enum { WEFT_MAX_ADDRESSES = 64 };

/** The addresses of a host, in the first `count` items. */
typedef struct weft_addresses {
    size_t count;
    weft_address items[WEFT_MAX_ADDRESSES];
} weft_addresses;

/** Frees what weft_resolve gave. NULL does nothing. Ownership: consumes the addresses. */
WEFT_API void weft_addresses_free(weft_addresses *addresses);

/**
 * Gives the host's first WEFT_MAX_ADDRESSES addresses, best first, each with the port. There is at
 * least one. A numeric host needs no look-up.
 *
 * Errors: -ENOENT for an unknown name; -EAGAIN if no server answered; -EINVAL for an empty name,
 * one over 255 bytes, or an IPv4 address that weft_address_ip refuses, such as "127.1" or
 * "10.0.0.010"; -EMFILE or -ENFILE; -EIO, or the resolver's own; or as weft_spawn_blocking.
 * Ownership: copies the name. The caller gives the result to weft_addresses_free.
 * Cancellation: ends at once, and abandons the look-up.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(weft_addresses *) weft_resolve(const char *host,
                                                                                   uint16_t port);

/**
 * weft_future(weft_stream *) weft_connect_host(const char *host, uint16_t port,
 *                                              [const weft_socket_options *options])
 *
 * Resolves the host, and races its addresses as RFC 8305 describes: IPv6 and IPv4 alternately, each
 * attempt starting when one fails or after `attempt_delay`. The first to connect wins.
 *
 * Errors: as weft_resolve, or the most specific error of the attempts, which fail as weft_connect
 * does; -EAFNOSUPPORT if the host has no address in the family of `from`.
 * Ownership: copies its arguments. The caller closes the stream.
 * Cancellation: closes the attempts.
 */
#define weft_connect_host(host, ...)                                                               \
    weft_connect_host_(host, WEFT_LAST_OPTIONAL_(__VA_ARGS__), sizeof(weft_socket_options))

/* ---- Behind the macros ---- */

WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(weft_stream *)
weft_connect_host_(const char *host, uint16_t port, const weft_socket_options *options,
                   size_t options_size);

#endif
