#include "io/stream/write_buffer.h"

#include "io/stream/budget.h"
#include "io/stream/half.h"
#include "io/stream/position.h"

static struct iovec get_contents(struct buffer *buffer)
{
    return (struct iovec){buffer_get_head(buffer), buffer_get_size(buffer)};
}

static WEFT_ASYNC(void, drain_write_buffer, ((struct stream *, stream)),
                  struct iovec part; size_t written;)
{
    while (buffer_get_size(my->stream->write_buffer)) {
        my->part = get_contents(my->stream->write_buffer);
        my->stream->needs_vtable_flush = true;
        WEFT_TRY(my->written, my->stream->vtable->write((weft_stream *)my->stream, &my->part, 1));
        charge_transfer(my->written);
        WEFT_CHECK(check_write_progress(my->written));
        buffer_consume(my->stream->write_buffer, my->written);
    }
    my->stream->write_buffer->start = my->stream->write_buffer->end = 0;
}
WEFT_END

WEFT_ASYNC(size_t, weft__stream_drain_and_write,
           ((struct stream *, stream), (const struct iovec *, parts), (size_t, count)),
           size_t written;)
{
    WEFT_TRY(drain_write_buffer(my->stream));
    if (buffer_can_append(my->stream->write_buffer, my->parts, my->count))
        WEFT_RETURN(buffer_append(my->stream->write_buffer, my->parts, my->count));
    WEFT_TRY(my->written,
             my->stream->vtable->write((weft_stream *)my->stream, my->parts, my->count));
    WEFT_RETURN(my->written);
}
WEFT_END

WEFT_ASYNC(void, weft__stream_flush, ((struct stream *, stream)))
{
    if (my->stream->write_buffer)
        WEFT_TRY(drain_write_buffer(my->stream));
    if (my->stream->vtable->flush)
        WEFT_TRY(my->stream->vtable->flush((weft_stream *)my->stream));
    my->stream->needs_vtable_flush = false;
}
WEFT_END

int weft__stream_try_flush(struct stream *stream)
{
    for (size_t total_size = 0; has_unflushed_writes(stream);) {
        if (!stream->extension || total_size >= MAX_WORKER_TRANSFER_SIZE)
            return -EAGAIN;
        struct iovec part = get_contents(stream->write_buffer);
        ssize_t result = stream->extension->try_write(stream, &part, 1);
        if (result <= 0)
            return result ? (int)result : -EIO;
        buffer_consume(stream->write_buffer, (size_t)result);
        total_size += (size_t)result;
    }
    return 0;
}

void weft__stream_prepare_write(struct stream *stream)
{
    drop_inherited_writes(stream);
    if (stream->may_have_read_ahead)
        weft__file_rewind_read_ahead(stream);
    stream->may_have_read_ahead = stream->has_reported_error = false;
}

int weft_stream_buffer_writes(weft_stream *stream, size_t size)
{
    struct stream *self = to_stream(stream);
    weft_guard write_guard = {};
    if (!size)
        return -EINVAL;
    if (!stream->vtable->write)
        return -ENOTSUP;
    if (weft_try_lock(stream_get_write_mutex(self), &write_guard) < 0)
        return -EBUSY;
    if (self->is_file)
        size = MIN(size, MAX_WORKER_TRANSFER_SIZE); /* a close writes it on the calling thread */
    int status = -EBUSY;
    if (!self->write_buffer)
        status = (self->write_buffer = weft__buffer_new(size)) ? 0 : -ENOMEM;
    shared_store(&self->has_write_buffer, self->write_buffer != nullptr, relaxed);
    weft_guard_release(&write_guard);
    if (status == 0)
        weft__half_start_counting(self, &self->write_half, &self->write_mutex.lock);
    return status;
}
