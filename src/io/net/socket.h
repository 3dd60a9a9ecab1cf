/* Creating a socket with its options. */
#ifndef WEFT_IO_NET_SOCKET_H
#define WEFT_IO_NET_SOCKET_H

#include "io/fd/descriptor.h"

#include <weft/socket.h>

/* Copies and validates the user's `options`, which may be null. Returns 0, -EINVAL or -E2BIG. */
[[gnu::nonnull(1)]] int weft__socket_copy_options(weft_socket_options *copy,
                                                  const weft_socket_options *options, size_t size);

/* These create a non-blocking socket, and bind it to `local` unless that is null. They set their
 * first argument only on success. `type` is SOCK_STREAM or SOCK_DGRAM. The stream is for
 * connect(2), which selects its port if that of `local` is 0. */
[[gnu::nonnull(1, 4)]] int weft__socket_open_stream(weft_stream **stream, int family,
                                                    const weft_address *local,
                                                    const weft_socket_options *options);
[[gnu::nonnull(1, 6)]] int weft__socket_open_descriptor(struct descriptor **descriptor,
                                                        size_t object_size, int family, int type,
                                                        const weft_address *local,
                                                        const weft_socket_options *options);

/* Makes close(2) reset the TCP connection, which then skips TIME_WAIT. */
int weft__socket_reset_on_close(int fd);

#endif
