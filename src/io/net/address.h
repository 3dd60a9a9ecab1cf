#ifndef WEFT_IO_NET_ADDRESS_H
#define WEFT_IO_NET_ADDRESS_H

#include <stddef.h>

#include <weft/address.h>

/* Returns an output argument for a system call: `size` is the capacity of the address. */
static inline weft_address make_empty_address(void)
{
    return (weft_address){.size = offsetof(weft_address, size)};
}

/* Whether `address` is that of a Unix socket that is not bound. */
static inline bool is_unnamed_address(const weft_address *address)
{
    return address->any.sa_family == AF_UNIX && address->size == sizeof(sa_family_t);
}

/* Returns 1 if the IP socket `fd`, which has connected to `peer`, is its own peer; otherwise 0 or a
 * negative errno. That occurs if the kernel selects the port of a local `peer` as the source port.
 */
[[gnu::nonnull(2)]] int weft__is_self_connected(int fd, const weft_address *peer);

#endif
