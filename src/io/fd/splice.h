/* The direct copy of io/stream/extension.h, from a TCP socket to another stream socket. It splices
 * through a pipe, so that the kernel moves pages and copies no bytes. */
#ifndef WEFT_IO_FD_SPLICE_H
#define WEFT_IO_FD_SPLICE_H

#include "io/stream/stream.h"

[[gnu::nonnull]] bool weft__can_splice(struct stream *from, struct stream *to);

/* Gives false if it could not create the pipe. */
WEFT_MUST_USE weft_future(bool) weft__splice(struct stream *from, struct stream *to,
                                             uint64_t *done);

#endif
