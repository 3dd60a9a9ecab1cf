/* Write operations, which the write mutex serializes. */
#include "io/stream/budget.h"
#include "io/stream/fast_path.h"
#include "io/stream/write_buffer.h"

#include <limits.h>
#include <string.h>

/* Whether a fast path can write `size` bytes. */
static ALWAYS_INLINE bool has_available_space(struct stream *stream, size_t size)
{
    ASSERT_LOCK_HELD(&stream->write_mutex.lock);
    return permit_queue_get_available(&stream->write_mutex.permits) && stream->write_buffer &&
           !needs_write_preparation(stream) &&
           size <= MIN(buffer_get_free_space(stream->write_buffer), MAX_LOCKED_COPY_SIZE);
}

/* Adds a writer reference, and returns whether a fast path can write `size` bytes. */
static ALWAYS_INLINE bool retain_and_check_space(struct stream *stream, size_t size)
{
    return half_retain(stream, &stream->write_half, &stream->write_mutex.lock, has_available_space,
                       size);
}

static struct stream *retain_writer(weft_stream *stream)
{
    retain_and_check_space(to_stream(stream), 0);
    return to_stream(stream);
}

static inline void release_writer(struct stream *stream)
{
    half_release(stream, &stream->write_half, &stream->write_mutex.lock);
}

/* Declares a future's parameter that owns the result of retain_writer. */
#define WRITER_REFERENCE (struct stream *, stream, release_writer)

/* The unwritten bytes: the remainder of one part, followed by `count` whole parts. */
struct cursor {
    struct iovec partial;
    const struct iovec *parts;
    size_t count;
};

/* Skips `size` bytes, and any empty parts after them. Returns true if bytes remain. */
static ALWAYS_INLINE bool advance_cursor(struct cursor *cursor, size_t size)
{
    for (; size > cursor->partial.iov_len; cursor->count--) {
        DEBUG_ASSERT(cursor->count > 0);
        size -= cursor->partial.iov_len;
        cursor->partial = *cursor->parts++;
    }
    cursor->partial.iov_len -= size;
    if (cursor->partial.iov_len) {
        cursor->partial.iov_base = (char *)cursor->partial.iov_base + size;
        return true;
    }
    for (; cursor->count && !cursor->parts->iov_len; cursor->count--)
        cursor->parts++;
    return cursor->count;
}

/* ---- Slow paths ---- */

static const struct iovec *get_next_parts(const struct cursor *cursor)
{
    return cursor->partial.iov_len ? &cursor->partial : cursor->parts;
}

static size_t get_next_part_count(const struct cursor *cursor)
{
    return cursor->partial.iov_len ? 1 : MIN(cursor->count, IOV_MAX);
}

/* Returns a byte count, an error, or -EAGAIN if the write needs make_write_future. */
static ALWAYS_INLINE ssize_t try_write(struct stream *stream, const struct iovec *parts,
                                       size_t count)
{
    if (unlikely(!stream->vtable->write))
        return -ENOTSUP;
    if (unlikely(stream_check_open(stream) < 0))
        return -EBADF;
    if (needs_write_preparation(stream))
        weft__stream_prepare_write(stream);
    if (stream->write_buffer)
        return buffer_can_append(stream->write_buffer, parts, count)
                   ? (ssize_t)buffer_append(stream->write_buffer, parts, count)
                   : -EAGAIN;
    return stream->extension ? stream->extension->try_write(stream, parts, count) : -EAGAIN;
}

static weft_future(size_t) make_write_future(struct stream *stream, const struct iovec *parts,
                                             size_t count)
{
    stream->needs_vtable_flush = true;
    return stream->write_buffer ? weft__stream_drain_and_write(stream, parts, count)
                                : stream->vtable->write((weft_stream *)stream, parts, count);
}

/* Writes from `my->cursor`, and stores the byte count in `my->written`. */
#define WRITE_SOME()                                                                               \
    do {                                                                                           \
        my->result =                                                                               \
            try_write(my->stream, get_next_parts(&my->cursor), get_next_part_count(&my->cursor));  \
        my->written = (size_t)my->result;                                                          \
        if (my->result == -EAGAIN) {                                                               \
            WEFT_AWAIT(my->status, my->written,                                                    \
                       make_write_future(my->stream, get_next_parts(&my->cursor),                  \
                                         get_next_part_count(&my->cursor)));                       \
            WEFT_CHECK(record_write_status(my->stream, my->status));                               \
        } else {                                                                                   \
            WEFT_CHECK((int)MIN(my->result, 0));                                                   \
        }                                                                                          \
        WEFT_CHECK(check_write_progress(my->written));                                             \
        charge_transfer(my->written);                                                              \
    } while (0)

/* The caller of these two passes either `data` or `parts`. */

static WEFT_ASYNC(size_t, stream_write,
                  (WRITER_REFERENCE, (const void *, data), (size_t, size),
                   (const struct iovec *, parts), (size_t, count)),
                  (WRITE_GUARD),
                  struct cursor cursor; ssize_t result; size_t written; int status;)
{
    LOCK_WRITE_MUTEX();
    my->cursor = (struct cursor){{(void *)my->data, my->size}, my->parts, my->count};
    if (advance_cursor(&my->cursor, 0))
        WRITE_SOME();
    WEFT_RETURN(my->written);
}
WEFT_END

static WEFT_ASYNC(void, stream_write_all,
                  (WRITER_REFERENCE, (const void *, data), (size_t, size),
                   (const struct iovec *, parts), (size_t, count), (size_t *, done)),
                  (WRITE_GUARD),
                  struct cursor cursor; ssize_t result; size_t written; int status;)
{
    LOCK_WRITE_MUTEX();
    my->cursor = (struct cursor){{(void *)my->data, my->size}, my->parts, my->count};
    while (advance_cursor(&my->cursor, my->written)) {
        if (my->written && !spend_budget(1)) /* a write that does not wait makes no await */
            WEFT_TRY(weft_yield());
        WRITE_SOME();
        if (my->done)
            *my->done += my->written;
    }
}
WEFT_END

enum flush_mode : uint8_t { FLUSH_PLAIN, FLUSH_AND_HALF_CLOSE, FLUSH_UNREPORTED };

static WEFT_ASYNC(void, stream_flush, (WRITER_REFERENCE, (enum flush_mode, mode)), (WRITE_GUARD),
                  int status;)
{
    LOCK_WRITE_MUTEX();
    WEFT_CHECK(stream_check_open(my->stream));
    drop_inherited_writes(my->stream);
    WEFT_AWAIT(my->status, weft__stream_flush(my->stream));
    WEFT_CHECK(my->mode == FLUSH_UNREPORTED ? my->status
                                            : record_write_status(my->stream, my->status));
    if (my->mode == FLUSH_AND_HALF_CLOSE) {
        WEFT_CHECK(my->stream->vtable->half_close ? 0 : -ENOTSUP);
        WEFT_TRY(my->stream->vtable->half_close((weft_stream *)my->stream));
    }
}
WEFT_END

/* ---- Fast paths ---- */

static ALWAYS_INLINE bool try_write_all_buffered(const struct request *request, void *)
{
    if (!has_available_space(request->stream, request->size))
        return false;
    buffer_append(request->stream->write_buffer, &(struct iovec){request->data, request->size}, 1);
    if (request->done)
        *request->done += request->size;
    return true;
}

static ALWAYS_INLINE bool try_write_buffered(const struct request *request, void *count)
{
    if (!try_write_all_buffered(request, nullptr))
        return false;
    *(size_t *)count = request->size;
    return true;
}

static int write_poll(void *self, weft_context *cx, void *result)
{
    struct stream *stream = ((struct fast_path *)self)->request.stream;
    return fast_path_poll(self, &stream->write_half, &stream->write_mutex.lock, try_write_buffered,
                          cx, result);
}

static int write_all_poll(void *self, weft_context *cx, void *result)
{
    struct stream *stream = ((struct fast_path *)self)->request.stream;
    return fast_path_poll(self, &stream->write_half, &stream->write_mutex.lock,
                          try_write_all_buffered, cx, result);
}

static void write_fast_path_destroy(void *self)
{
    release_writer(((struct fast_path *)self)->request.stream);
}

static weft_future_header *make_write_slow_path(const struct request *request)
{
    return WEFT_HEADER_(stream_write(request->stream, request->data, request->size, nullptr, 0));
}

static weft_future_header *make_write_all_slow_path(const struct request *request)
{
    return WEFT_HEADER_(
        stream_write_all(request->stream, request->data, request->size, nullptr, 0, request->done));
}

static const struct fast_path_kind write_kind = FAST_PATH_KIND(
    weft_write, sizeof(size_t), "data", write_poll, write_fast_path_destroy, make_write_slow_path);
static const struct fast_path_kind write_all_kind = FAST_PATH_KIND(
    weft_write_all, 0, "data", write_all_poll, write_fast_path_destroy, make_write_all_slow_path);

static ALWAYS_INLINE weft_future_header *write_future_new(const struct fast_path_kind *kind,
                                                          weft_stream *stream, const void *data,
                                                          size_t size, size_t *done)
{
    return fast_path_new(
        kind, retain_and_check_space(to_stream(stream), size),
        (struct request){
            .stream = to_stream(stream), .data = (void *)data, .size = size, .done = done});
}

/* ---- Public constructors ---- */

weft_future(size_t) weft_write(weft_stream *stream, const void *data, size_t size)
{
    return WEFT_TYPED_(size_t, write_future_new(&write_kind, stream, data, size, nullptr));
}

weft_future(size_t) weft_writev(weft_stream *stream, const struct iovec *parts, size_t count)
{
    return stream_write(retain_writer(stream), nullptr, 0, parts, count);
}

weft_future(void) weft_write_all_(weft_stream *stream, const void *data, size_t size, size_t *done)
{
    return WEFT_TYPED_(void,
                       write_future_new(&write_all_kind, stream, data, size, RESET_PROGRESS(done)));
}

weft_future(void) weft_write_text(weft_stream *stream, const char *text)
{
    return weft_write_all(stream, text, strlen(text));
}

weft_future(void) weft_writev_all_(weft_stream *stream, const struct iovec *parts, size_t count,
                                   size_t *done)
{
    return stream_write_all(retain_writer(stream), nullptr, 0, parts, count, RESET_PROGRESS(done));
}

weft_future(void) weft_flush(weft_stream *stream)
{
    return stream_flush(retain_writer(stream), FLUSH_PLAIN);
}

weft_future(void) weft__flush_unreported(weft_stream *stream)
{
    return stream_flush(retain_writer(stream), FLUSH_UNREPORTED);
}

weft_future(void) weft_half_close(weft_stream *stream)
{
    return stream_flush(retain_writer(stream), FLUSH_AND_HALF_CLOSE);
}
