/* A stream over a file descriptor. The stream's refcount determines when that is closed. */
#ifndef WEFT_IO_FD_FD_STREAM_H
#define WEFT_IO_FD_FD_STREAM_H

#include "io/fd/polled_fd.h"
#include "io/stream/stream.h"

struct fd_stream {
    alignas(FD_OBJECT_ALIGN) weft_stream stream;
    struct polled_fd polled;
    bool needs_probe;       /* O_NONBLOCK may be clear, since others use the file description */
    bool uses_raw_syscalls; /* false under a sanitizer, which checks buffers in libc wrappers */
    /* The user may make calls on the descriptor. The socket's lock orders this with those. */
    SHARED(bool) is_exposed;
    int16_t standard_fd; /* an adopted one, of which `polled` is a reopened copy; or -1 */

    /* These belong to the active reader. */
    bool was_last_read_short;
    bool uses_tcp_inq;
    struct buffer *message_remainder; /* null, or not empty; see message.h */
};

/* Callers allocate before they obtain a file descriptor, so that running out of memory has no side
 * effect. weft__fd_stream_free takes a stream that was never opened, or null. */
struct fd_stream *weft__fd_stream_alloc(void);
void weft__fd_stream_free(struct fd_stream *stream);

/* Takes ownership of `fd`, which is not a file, and returns the first handle. */
[[gnu::nonnull, gnu::returns_nonnull]] weft_stream *weft__fd_stream_open(struct fd_stream *stream,
                                                                         int fd, enum fd_kind kind);

/* As weft__fd_stream_open, with the caller's operations in place of those that wait for readiness.
 * The `destroy` of `vtable` must be weft__fd_stream_destroy, which identifies an fd_stream. */
[[gnu::nonnull, gnu::returns_nonnull]] weft_stream *
weft__fd_stream_open_with(struct fd_stream *stream, int fd, enum fd_kind kind,
                          const weft_stream_vtable *vtable);
void weft__fd_stream_destroy(weft_stream *self);

static inline bool is_fd_stream(const void *stream)
{
    return ((const weft_stream *)stream)->vtable->destroy == weft__fd_stream_destroy;
}

/* `stream` points to a weft_stream or a struct stream. */
static inline struct fd_stream *to_fd_stream(const void *stream)
{
    DEBUG_ASSERT(is_fd_stream(stream));
    return (struct fd_stream *)stream;
}

static inline struct source *fd_stream_get_source(const void *stream)
{
    return &to_fd_stream(stream)->polled.source;
}

static inline int fd_stream_get_fd(const void *stream)
{
    return fd_stream_get_source(stream)->fd;
}

static inline void fd_stream_mark_exposed(const void *stream)
{
    shared_store(&to_fd_stream(stream)->is_exposed, true, relaxed);
}

#endif
