/*
 * The state behind every weft_stream.
 *
 * Each public future owns a reference to its stream (refcount.h). The vtable's futures run inside
 * those, and need none. Reads and writes may count their references per half (half.h).
 */
#ifndef WEFT_IO_STREAM_STREAM_H
#define WEFT_IO_STREAM_STREAM_H

#include "base/compiler.h"
#include "io/stream/buffer.h"
#include "io/stream/extension.h"
#include "io/stream/refcount.h"
#include "sync/semaphore.h"

#include <weft/async.h>
#include <weft/stream.h>

/* The maximum number of bytes that are copied or searched under a struct lock. */
constexpr size_t MAX_LOCKED_COPY_SIZE = 64 << 10;

/* The maximum number of bytes that a worker transfers in one system call. */
constexpr size_t MAX_WORKER_TRANSFER_SIZE = 1 << 20;

/* Differs between a process and its forked children. It changes only while there is one thread. */
[[gnu::visibility("hidden")]] extern uint16_t weft__fork_generation;

/* Modified under the half's lock. Packed, so that struct stream fits in a weft_stream. */
struct [[gnu::packed]] stream_half {
    int32_t reference_count;
    SHARED(bool) is_counting;
};

struct [[gnu::may_alias]] stream {
    const weft_stream_vtable *vtable;
    const struct stream_extension *extension; /* may be null; set before the stream is shared */
    struct refcount refcount;

    struct lock read_lock;
    struct stream_half read_half;
    SHARED(bool) is_reading;       /* set under `read_lock`; cleared by end_read without it */
    SHARED(bool) has_write_buffer; /* a hint, for callers that do not lock `write_mutex` */
    SHARED(bool) allows_lost_writes;
    bool is_custom;    /* the user provides its memory */
    bool is_in_frame;  /* its memory was in a frame or a stack when it was initialized */
    bool is_file;      /* `vtable` is a struct file_vtable's; set before the stream is shared */
    bool is_discarded; /* set by the last handle, and read after the last reference is released */
    bool has_pending_eof;       /* guarded by `is_reading`: an EOF was read, but not reported */
    struct buffer *read_buffer; /* guarded by `is_reading`; may be null */

    struct semaphore write_mutex; /* its `lock` is also the write half's */
    struct stream_half write_half;

    /* Guarded by `write_mutex`. */
    bool may_have_read_ahead : 1; /* a file has been read since its last write */
    bool has_reported_error : 1;  /* the last write or flush failed */
    bool needs_vtable_flush : 1;
    uint16_t fork_generation;    /* of the process that wrote last */
    struct buffer *write_buffer; /* may be null */
};

static inline struct stream *to_stream(weft_stream *stream)
{
    return (struct stream *)stream;
}

/* weft_stream_init, for a stream whose halves count nothing until they get a buffer. */
[[gnu::nonnull]] void weft__stream_init(weft_stream *stream, const weft_stream_vtable *vtable);

/* The same, with halves that count from the start. Returns `stream`. */
[[gnu::nonnull]] weft_stream *weft__stream_init_counting(weft_stream *stream,
                                                         const weft_stream_vtable *vtable);

/* Frees the buffers, and calls the vtable's `destroy`. */
[[gnu::nonnull]] void weft__stream_destroy(struct stream *stream);

/* Called on the release of the last reference: flushes `stream`, then destroys it. */
[[gnu::nonnull]] void weft__stream_finalize(struct stream *stream);

/* weft_flush, for a caller that does not pass an error to the program, so that a close reports it.
 */
WEFT_MUST_USE weft_future(void) weft__flush_unreported(weft_stream *stream);

/* Returns 0 if destroying `stream` would lose nothing, -EBUSY if it has another handle or a future,
 * or -ENOTEMPTY if it has buffered bytes. */
[[gnu::nonnull]] int weft__stream_check_idle(struct stream *stream);

static inline struct stream *stream_retain(weft_stream *stream)
{
    refcount_add_references(&to_stream(stream)->refcount, 1);
    return to_stream(stream);
}

static inline void stream_release(struct stream *stream)
{
    if (unlikely(refcount_release_reference(&stream->refcount)))
        weft__stream_finalize(stream);
}

/* Declares a future's parameter that owns the result of stream_retain. */
#define STREAM_REFERENCE(name) (struct stream *, name, stream_release)

/* Returns 0, or -EBADF once `stream` is closed. */
static inline int stream_check_open(struct stream *stream)
{
    return refcount_check_open(&stream->refcount);
}

static ALWAYS_INLINE bool stream_has_active_reader(struct stream *stream)
{
    ASSERT_LOCK_HELD(&stream->read_lock);
    return shared_load(&stream->is_reading, acquire); /* pairs with end_read */
}

static inline weft_mutex *stream_get_write_mutex(struct stream *stream)
{
    return (weft_mutex *)&stream->write_mutex;
}

/* Declares an owned field, which LOCK_WRITE_MUTEX sets. */
#define WRITE_GUARD (weft_guard, write_guard, weft_guard_release)
#define LOCK_WRITE_MUTEX()                                                                         \
    do {                                                                                           \
        if (unlikely(weft_try_lock(stream_get_write_mutex(my->stream), &my->write_guard) < 0))     \
            WEFT_TRY(weft_lock(stream_get_write_mutex(my->stream), &my->write_guard));             \
    } while (0)

static inline bool stream_has_write_buffer(struct stream *stream)
{
    return shared_load(&stream->has_write_buffer, relaxed);
}

/* Zeroes the optional progress counter `done`, and evaluates to it. */
#define RESET_PROGRESS(done) ((done) ? memset(done, 0, sizeof *(done)) : nullptr)

#endif
