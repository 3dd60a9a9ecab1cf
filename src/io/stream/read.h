/* The steps that all read operations share. A stream has at most one active reader. */
#ifndef WEFT_IO_STREAM_READ_H
#define WEFT_IO_STREAM_READ_H

#include "io/stream/fast_path.h"
#include "io/stream/position.h"

static inline void release_reader(struct stream *stream)
{
    half_release(stream, &stream->read_half, &stream->read_lock);
}

/* Declares the parameter that owns the reference that read_future_new adds. */
#define READER_REFERENCE (struct stream *, stream, release_reader)

static inline void end_read(struct stream *stream)
{
    DEBUG_ASSERT(shared_load(&stream->is_reading, relaxed));
    /* Release pairs with stream_has_active_reader. */
    shared_store(&stream->is_reading, false, release);
}

/* Declares an owned field, which begin_read sets. */
#define READ_GUARD (struct stream *, read_guard, end_read)

/* Makes the caller the active reader. Returns 0, -ENOTSUP, -EBADF or -EBUSY. */
static inline int begin_read(struct stream *stream, struct stream **guard)
{
    if (unlikely(!stream->vtable->read))
        return -ENOTSUP;
    if (unlikely(stream_check_open(stream) < 0))
        return -EBADF;
    lock_acquire(&stream->read_lock);
    bool is_busy = stream_has_active_reader(stream);
    if (likely(!is_busy))
        shared_store(&stream->is_reading, true, relaxed);
    lock_release(&stream->read_lock);
    if (unlikely(is_busy))
        return -EBUSY;
    *guard = stream;
    return 0;
}

/* Declares the owned fields that BEGIN_READ sets. The read guard is released first. */
#define READ_GUARDS WRITE_GUARD, READ_GUARD

/* In an async body: begin_read, after a file's buffered writes have been drained. */
#define BEGIN_READ()                                                                               \
    do {                                                                                           \
        if (unlikely(my->stream->is_file))                                                         \
            WEFT_TRY(weft__file_prepare_read(my->stream, &my->write_guard));                       \
        WEFT_CHECK(begin_read(my->stream, &my->read_guard));                                       \
    } while (0)

/* Returns the number of buffered bytes that a fast path may use. */
static ALWAYS_INLINE size_t get_available_size(struct stream *stream)
{
    if (unlikely(stream_has_active_reader(stream)))
        return 0;
    size_t size = buffer_get_size(stream->read_buffer);
    return likely(size <= MAX_LOCKED_COPY_SIZE) ? size : 0;
}

static ALWAYS_INLINE bool has_available_bytes(struct stream *stream, size_t min_size)
{
    return get_available_size(stream) >= MAX(min_size, 1);
}

/* Adds a reader reference, and returns a future for a request that needs `min_size` bytes. */
static ALWAYS_INLINE weft_future_header *read_future_new(const struct fast_path_kind *kind,
                                                         size_t min_size, struct request request)
{
    struct stream *stream = request.stream;
    return fast_path_new(
        kind,
        half_retain(stream, &stream->read_half, &stream->read_lock, has_available_bytes, min_size),
        request);
}

void weft__read_fast_path_destroy(void *self);

/* Defines `name`_kind, from try_`name`_buffered and make_`name`_slow_path. */
#define DEFINE_READ_FAST_PATH(name, result_size, data_name)                                        \
    static int name##_poll(void *self, weft_context *cx, void *result)                             \
    {                                                                                              \
        struct stream *stream = ((struct fast_path *)self)->request.stream;                        \
        return fast_path_poll(self, &stream->read_half, &stream->read_lock, try_##name##_buffered, \
                              cx, result);                                                         \
    }                                                                                              \
    static const struct fast_path_kind name##_kind =                                               \
        FAST_PATH_KIND(weft_##name, result_size, data_name, name##_poll,                           \
                       weft__read_fast_path_destroy, make_##name##_slow_path)

/* For the active reader: calls weft__buffer_reserve on the read buffer. */
[[gnu::nonnull]] int weft__stream_reserve_read_buffer(struct stream *stream);

/* After BEGIN_READ: reads into the read buffer, and gives the byte count, or 0 at EOF. */
WEFT_MUST_USE weft_future(size_t) weft__stream_read_into_buffer(struct stream *stream);

/* The same after begin_read, for a reader that does not hold a file's write mutex. */
WEFT_MUST_USE weft_future(size_t) weft__stream_fill_buffer(struct stream *stream);

#endif
