/*
 * Socket addresses. None of these looks up a name, and one that fails zeroes the address.
 *
 * Ownership: borrows its arguments.
 * Threads: any.
 */
#ifndef WEFT_ADDRESS_H
#define WEFT_ADDRESS_H

#include <netinet/in.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <weft/detail/api.h>

/** An IPv4, IPv6 or Unix address, as the system has it. It is plain data. */
typedef struct weft_address {
    union {
        struct sockaddr any;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
        struct sockaddr_un local;
    };
    socklen_t size;
} weft_address;

/**
 * Parses "127.0.0.1:80", "[::1]:80", "[fe80::1%eth0]:80", "unix:/run/app.sock" or "unix:@abstract".
 * Port 0 lets the system choose one.
 *
 * Errors: -EINVAL, or as weft_address_ip and weft_address_unix.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1, 2) int weft_address_parse(weft_address *address,
                                                                  const char *text);

/**
 * Takes a numeric host, such as "0.0.0.0" or "::1".
 *
 * Errors: -EINVAL; -ENODEV for an unknown interface, or -EMFILE, -ENFILE, -ENOBUFS or -ENOMEM from
 * looking for it.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1, 2) int weft_address_ip(weft_address *address,
                                                               const char *host, uint16_t port);

/**
 * Takes a path, or "@" and an abstract name.
 *
 * Errors: -EINVAL if it is empty; -ENAMETOOLONG past 107 bytes.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1, 2) int weft_address_unix(weft_address *address,
                                                                 const char *path);

/** The port, or 0 for an address that has none. */
WEFT_API WEFT_NONNULL_(1) uint16_t weft_address_port(const weft_address *address);

/** An address as a string, returned by value so that it needs no buffer. */
typedef struct weft_address_text {
    char text[120];
} weft_address_text;

/**
 * Spells it as weft_address_parse reads it: `puts(weft_address_format(&address).text)`. An unnamed
 * Unix socket is "unix:", and an unknown family "?".
 *
 * Errors: none.
 */
WEFT_API WEFT_NONNULL_(1) weft_address_text weft_address_format(const weft_address *address);

/** The address of a socket's own end. Errors: the system's, or `fd` if that is one. */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) int weft_address_local(weft_address *address, int fd);

/** The address of a socket's other end. Errors: the system's, or `fd` if that is one. */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) int weft_address_peer(weft_address *address, int fd);

#endif
