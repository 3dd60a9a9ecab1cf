/* Initializing, cloning, closing and destroying a stream. */
#include "io/stream/stream.h"

#include "io/stream/finalize.h"
#include "io/stream/half.h"
#include "io/stream/position.h"

#include <pthread.h>

ASSERT_OPAQUE_SIZE(weft_stream, struct stream);

uint16_t weft__fork_generation;

static void advance_fork_generation(void)
{
    weft__fork_generation++;
}

[[gnu::constructor]] static void register_fork_handler(void)
{
    pthread_atfork(nullptr, nullptr, advance_fork_generation);
}

void weft__stream_init(weft_stream *stream, const weft_stream_vtable *vtable)
{
    *to_stream(stream) = (struct stream){.vtable = vtable,
                                         .refcount = REFCOUNT_INITIALIZER,
                                         .fork_generation = weft__fork_generation,
                                         .needs_vtable_flush = true};
}

weft_stream *weft__stream_init_counting(weft_stream *stream, const weft_stream_vtable *vtable)
{
    weft__stream_init(stream, vtable);
    shared_init(&to_stream(stream)->read_half.is_counting, true);
    shared_init(&to_stream(stream)->write_half.is_counting, true);
    return stream;
}

weft_stream *weft_stream_init(weft_stream *stream, const weft_stream_vtable *vtable)
{
    if (!vtable->destroy)
        weft_panic_("weft_stream_init: the vtable has no .destroy");
    weft__stream_init_counting(stream, vtable);
    to_stream(stream)->is_custom = true;
    to_stream(stream)->is_in_frame = weft__is_in_running_frame(stream);
    return stream;
}

weft_stream *weft_stream_clone(weft_stream *stream)
{
    refcount_add_handle(&to_stream(stream)->refcount);
    return stream;
}

static void close_handle(weft_stream *stream, bool should_discard)
{
    if (!stream)
        return;
    struct stream *self = to_stream(stream);
    if (refcount_close_handle(&self->refcount)) {
        self->is_discarded = should_discard;
        weft__half_stop_counting(self, &self->read_half, &self->read_lock);
        weft__half_stop_counting(self, &self->write_half, &self->write_mutex.lock);
        if (refcount_has_other_references(&self->refcount) && stream->vtable->set_interrupted)
            stream->vtable->set_interrupted(stream, true);
    }
    stream_release(self);
}

void weft_stream_close(weft_stream *stream)
{
    close_handle(stream, false);
}

void weft_stream_abort(weft_stream *stream)
{
    close_handle(stream, true);
}

void weft_stream_allow_lost_writes(weft_stream *stream)
{
    shared_store(&to_stream(stream)->allows_lost_writes, true, relaxed); /* publishes nothing */
}

WEFT_ASYNC(void, weft_flush_and_close, ((weft_stream *, stream, weft_stream_close)), int status;)
{
    WEFT_AWAIT(my->status, weft_flush(my->stream));
    if (my->status < 0) {
        weft_stream_abort(weft_take(my->stream));
        WEFT_FAIL(my->status);
    }
    if (to_stream(my->stream)->is_file && weft__stream_check_idle(to_stream(my->stream)) != -EBUSY)
        WEFT_TRY(get_file_vtable(to_stream(my->stream))->close(to_stream(my->stream)));
}
WEFT_END

void weft__stream_destroy(struct stream *stream)
{
    DEBUG_ASSERT(stream_check_open(stream) == -EBADF);
    weft__buffer_free(stream->read_buffer);
    weft__buffer_free(stream->write_buffer);
    stream->vtable->destroy((weft_stream *)stream);
}

int weft__stream_check_idle(struct stream *stream)
{
    uint64_t count = refcount_load(&stream->refcount);
    count += weft__half_get_reference_count(&stream->read_half, &stream->read_lock);
    count += weft__half_get_reference_count(&stream->write_half, &stream->write_mutex.lock);
    if (count != REFCOUNT_ONE_HANDLE)
        return -EBUSY;
    bool is_empty = !buffer_get_size(stream->read_buffer) && !buffer_get_size(stream->write_buffer);
    return is_empty ? 0 : -ENOTEMPTY;
}
