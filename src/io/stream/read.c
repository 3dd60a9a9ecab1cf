/* Reading into the caller's memory. */
#include "io/stream/read.h"

#include "io/stream/budget.h"

#include <string.h>

static size_t get_min_read_size(const struct stream *stream)
{
    return unlikely(stream->is_file) ? get_file_vtable(stream)->min_read_size : 0;
}

/* A device such as /dev/zero fills a buffer of any size in one system call. */
static size_t limit_read_size(const struct stream *stream, size_t size)
{
    return unlikely(size > MAX_WORKER_TRANSFER_SIZE) && stream->extension ? MAX_WORKER_TRANSFER_SIZE
                                                                          : size;
}

int weft__stream_reserve_read_buffer(struct stream *stream)
{
    DEBUG_ASSERT(shared_load(&stream->is_reading, relaxed));
    if (!stream->read_buffer)
        weft__half_start_counting(stream, &stream->read_half, &stream->read_lock);
    return weft__buffer_reserve(&stream->read_buffer, get_min_read_size(stream));
}

WEFT_ASYNC(size_t, weft__stream_read_into_buffer, ((struct stream *, stream)), size_t count;)
{
    WEFT_CHECK(stream_check_open(my->stream));
    WEFT_CHECK(weft__stream_reserve_read_buffer(my->stream));
    if (unlikely(my->stream->has_pending_eof)) {
        my->stream->has_pending_eof = false;
        WEFT_RETURN(0);
    }
    WEFT_TRY(my->count,
             my->stream->vtable->read(
                 (weft_stream *)my->stream, buffer_get_tail(my->stream->read_buffer),
                 limit_read_size(my->stream, buffer_get_free_space(my->stream->read_buffer))));
    buffer_commit(my->stream->read_buffer, my->count);
    charge_transfer(my->count);
    WEFT_RETURN(my->count);
}
WEFT_END

static WEFT_ASYNC(size_t, fill_file_buffer, ((struct stream *, stream)), (WRITE_GUARD),
                  size_t count;)
{
    WEFT_TRY(weft__file_prepare_read(my->stream, &my->write_guard));
    WEFT_TRY(my->count, weft__stream_read_into_buffer(my->stream));
    WEFT_RETURN(my->count);
}
WEFT_END

weft_future(size_t) weft__stream_fill_buffer(struct stream *stream)
{
    return stream->is_file ? fill_file_buffer(stream) : weft__stream_read_into_buffer(stream);
}

void weft__read_fast_path_destroy(void *self)
{
    release_reader(((struct fast_path *)self)->request.stream);
}

static size_t copy_from_buffer(struct buffer *read_buffer, void *buffer, size_t size)
{
    size_t count = MIN(size, buffer_get_size(read_buffer));
    memcpy(buffer, buffer_get_head(read_buffer), count);
    buffer_consume(read_buffer, count);
    return count;
}

static WEFT_ASYNC(size_t, fill_and_copy,
                  ((struct stream *, stream), (void *, buffer), (size_t, size)))
{
    WEFT_TRY(weft__stream_read_into_buffer(my->stream));
    WEFT_RETURN(copy_from_buffer(my->stream->read_buffer, my->buffer, my->size));
}
WEFT_END

/* Requires an empty read buffer. A read of at least its capacity bypasses it. */
static weft_future(size_t) read_some(struct stream *stream, void *buffer, size_t size)
{
    if ((stream->read_buffer && size < stream->read_buffer->capacity) ||
        unlikely(stream->has_pending_eof || size < get_min_read_size(stream)))
        return fill_and_copy(stream, buffer, size);
    return stream->vtable->read((weft_stream *)stream, buffer, limit_read_size(stream, size));
}

static WEFT_ASYNC(size_t, stream_read, (READER_REFERENCE, (void *, buffer), (size_t, size)),
                  (READ_GUARDS),
                  ssize_t result;)
{
    BEGIN_READ();
    if (!my->size)
        WEFT_RETURN(0);
    if (buffer_get_size(my->stream->read_buffer))
        WEFT_RETURN(copy_from_buffer(my->stream->read_buffer, my->buffer, my->size));
    if (my->stream->extension && !my->stream->read_buffer) {
        my->size = limit_read_size(my->stream, my->size);
        while ((my->result = my->stream->extension->try_read(my->stream, my->buffer, my->size)) ==
               -EAGAIN)
            WEFT_TRY(my->stream->extension->wait_readable(my->stream));
        WEFT_CHECK((int)MIN(my->result, 0));
        charge_transfer((size_t)my->result);
        WEFT_RETURN((size_t)my->result);
    }
    WEFT_TRY(my->size, read_some(my->stream, my->buffer, my->size));
    charge_transfer(my->size);
    WEFT_RETURN(my->size);
}
WEFT_END

static ALWAYS_INLINE bool try_read_buffered(const struct request *request, void *count)
{
    if (!get_available_size(request->stream) || !request->size)
        return false;
    *(size_t *)count = copy_from_buffer(request->stream->read_buffer, request->data, request->size);
    return true;
}

static weft_future_header *make_read_slow_path(const struct request *request)
{
    return WEFT_HEADER_(stream_read(request->stream, request->data, request->size));
}

DEFINE_READ_FAST_PATH(read, sizeof(size_t), "buffer");

weft_future(size_t) weft_read(weft_stream *stream, void *buffer, size_t size)
{
    return WEFT_TYPED_(
        size_t, read_future_new(
                    &read_kind, 1,
                    (struct request){.stream = to_stream(stream), .data = buffer, .size = size}));
}

static WEFT_ASYNC(void, stream_read_exact,
                  (READER_REFERENCE, (char *, buffer), (size_t, size), (size_t *, done)),
                  (READ_GUARDS),
                  size_t count;)
{
    BEGIN_READ();
    while (my->size) {
        if (buffer_get_size(my->stream->read_buffer))
            my->count = copy_from_buffer(my->stream->read_buffer, my->buffer, my->size);
        else
            WEFT_TRY(my->count, read_some(my->stream, my->buffer, my->size));
        if (!my->count)
            WEFT_FAIL(-ENODATA);
        charge_transfer(my->count);
        my->buffer += my->count;
        my->size -= my->count;
        if (my->done)
            *my->done += my->count;
    }
}
WEFT_END

static ALWAYS_INLINE bool try_read_exact_buffered(const struct request *request, void *)
{
    if (!has_available_bytes(request->stream, request->size))
        return false;
    copy_from_buffer(request->stream->read_buffer, request->data, request->size);
    if (request->done)
        *request->done += request->size;
    return true;
}

static weft_future_header *make_read_exact_slow_path(const struct request *request)
{
    return WEFT_HEADER_(
        stream_read_exact(request->stream, request->data, request->size, request->done));
}

DEFINE_READ_FAST_PATH(read_exact, 0, "buffer");

weft_future(void) weft_read_exact_(weft_stream *stream, void *buffer, size_t size, size_t *done)
{
    return WEFT_TYPED_(void, read_future_new(&read_exact_kind, size,
                                             (struct request){.stream = to_stream(stream),
                                                              .data = buffer,
                                                              .size = size,
                                                              .done = RESET_PROGRESS(done)}));
}

static WEFT_ASYNC(void, stream_hung_up, (STREAM_REFERENCE(stream)))
{
    WEFT_CHECK(my->stream->vtable->hung_up ? stream_check_open(my->stream) : -ENOTSUP);
    WEFT_TRY(my->stream->vtable->hung_up((weft_stream *)my->stream));
}
WEFT_END

weft_future(void) weft_hung_up(weft_stream *stream)
{
    return stream_hung_up(stream_retain(stream));
}
