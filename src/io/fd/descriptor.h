/*
 * A reference-counted file descriptor that is not a stream: the first member of a listener, a
 * datagram socket, a readiness, a child process or a signal listener.
 *
 * It has one handle. Closing that fails pending waits with -EBADF. The file descriptor is closed,
 * and the enclosing object freed, when the last future releases its reference.
 */
#ifndef WEFT_IO_FD_DESCRIPTOR_H
#define WEFT_IO_FD_DESCRIPTOR_H

#include "io/fd/polled_fd.h"
#include "io/stream/refcount.h"

struct descriptor {
    struct polled_fd polled;
    struct refcount refcount;
    size_t object_size;
};

/* Allocates a zeroed object whose first member is a descriptor, or returns null. Callers allocate
 * before they obtain a file descriptor, so that running out of memory has no side effect. */
void *weft__descriptor_alloc(size_t object_size);

/* Frees an object that was never opened. `descriptor` may be null. */
void weft__descriptor_free(struct descriptor *descriptor);

/* Takes ownership of the non-blocking `fd`. The caller owns the handle. */
[[gnu::nonnull]] void weft__descriptor_open(struct descriptor *descriptor, int fd,
                                            enum fd_kind kind);

/* Allocates and opens a descriptor over the user's `fd`, which becomes non-blocking and
 * close-on-exec. On failure, `*descriptor` is unchanged and the caller still owns `fd`. */
[[gnu::nonnull]] int weft__descriptor_adopt(struct descriptor **descriptor, size_t object_size,
                                            int fd);

/* Consumes the handle. `descriptor` may be null. */
void weft__descriptor_close(struct descriptor *descriptor);

/* Consumes the handle, and returns the file descriptor, still open. Returns -EBUSY, and consumes
 * nothing, if a future has a reference. */
[[gnu::nonnull]] int weft__descriptor_take_fd(struct descriptor *descriptor);

[[gnu::nonnull]] void weft__descriptor_release(struct descriptor *descriptor);

static inline struct descriptor *descriptor_retain(struct descriptor *descriptor)
{
    refcount_add_references(&descriptor->refcount, 1);
    return descriptor;
}

/* Declares a future's parameter that owns the result of descriptor_retain. */
#define DESCRIPTOR_REFERENCE(name) (struct descriptor *, name, weft__descriptor_release)

static inline struct source *descriptor_get_source(struct descriptor *descriptor)
{
    return &descriptor->polled.source;
}

static inline int descriptor_get_fd(const struct descriptor *descriptor)
{
    return descriptor->polled.source.fd;
}

/* RETRY_WHEN_READY, which fails with -EBADF once `descriptor` is closed. */
#define RETRY_WHILE_OPEN(result, descriptor, interest, operation)                                  \
    RETRY_WHEN_READY(result, descriptor_get_source(descriptor), interest,                          \
                     descriptor_is_open(descriptor) ? (operation) : -EBADF)

static inline bool descriptor_is_open(struct descriptor *descriptor)
{
    return refcount_check_open(&descriptor->refcount) == 0;
}

#endif
