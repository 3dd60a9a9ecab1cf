/* Copying goes through the source's read buffer, so that a cancelled copy loses nothing. */
#include "io/stream/linger.h"
#include "io/stream/read.h"

#include <string.h>
#include <weft/combine.h>
#include <weft/timer.h>

/* A read of this size indicates enough traffic to repay the setup of a direct copy. */
constexpr size_t DIRECT_COPY_THRESHOLD = 64 << 10;

/* How long undeliverable input is left unread while the opposite direction is still running. */
constexpr weft_duration DISCARD_DELAY = WEFT_SECONDS(1);

/* On failure, stores in `*is_write_error`, which may be null, whether the error came from `to`. */
static WEFT_ASYNC(void, stream_copy,
                  (STREAM_REFERENCE(from), STREAM_REFERENCE(to), (uint64_t *, done),
                   (bool *, is_write_error)),
                  (READ_GUARD),
                  size_t written, last_read_size; bool may_copy_direct, is_flushing;)
{
    WEFT_CHECK(begin_read(my->from, &my->read_guard));
    for (my->may_copy_direct = my->from->extension;;) {
        if (buffer_get_size(my->from->read_buffer)) {
            WEFT_TRY(my->written,
                     weft_write((weft_stream *)my->to, buffer_get_head(my->from->read_buffer),
                                buffer_get_size(my->from->read_buffer)));
            buffer_consume(my->from->read_buffer, my->written);
            if (my->done)
                *my->done += my->written;
        } else if (my->last_read_size >= DIRECT_COPY_THRESHOLD && my->may_copy_direct &&
                   my->from->extension->can_copy_direct(my->from, my->to)) {
            my->last_read_size = 0;
            WEFT_TRY(my->may_copy_direct,
                     my->from->extension->copy_direct(my->from, my->to, my->done));
        } else {
            my->is_flushing = true;
            WEFT_TRY(weft_flush((weft_stream *)my->to));
            my->is_flushing = false;
            WEFT_TRY(my->last_read_size, weft__stream_fill_buffer(my->from));
            if (!my->last_read_size)
                WEFT_RETURN();
        }
    }
}
WEFT_FINALLY
{
    if (my->is_write_error && my->read_guard)
        *my->is_write_error = my->is_flushing || buffer_get_size(my->from->read_buffer);
}
WEFT_END

weft_future(void) weft_copy_(weft_stream *from, weft_stream *to, uint64_t *done)
{
    return stream_copy(stream_retain(from), stream_retain(to), RESET_PROGRESS(done), nullptr);
}

/* ---- Both directions ---- */

/* What the two directions share. They run in one task. */
struct duplex_state {
    bool is_one_stopped; /* has ended, or has set `write_error` */
    int write_error;
};

/* Whether a write error means that the peer is gone, so that the input from it will end too. */
static bool is_disconnection(int error)
{
    return error == -EPIPE || error == -ECONNRESET || error == -ECONNABORTED ||
           error == -ETIMEDOUT || error == -EHOSTUNREACH || error == -ENETUNREACH;
}

/*
 * A peer that has disconnected may have replied first. So a direction that cannot write to it
 * leaves the error for the opposite direction to report, once that has delivered the reply.
 *
 * The sender may not read the reply until it has finished writing, so its input is then discarded.
 */
static WEFT_ASYNC(void, copy_direction,
                  ((weft_stream *, from), (weft_stream *, to), (uint64_t *, done),
                   (struct duplex_state *, state)),
                  int status; bool is_write_error;)
{
    WEFT_AWAIT(my->status, stream_copy(stream_retain(my->from), stream_retain(my->to), my->done,
                                       &my->is_write_error));
    if (my->status == 0) {
        my->is_write_error = true;
        WEFT_AWAIT(my->status, weft_half_close(my->to));
    }
    WEFT_CHECK(my->state->write_error);
    if (my->state->is_one_stopped || !my->is_write_error || !is_disconnection(my->status))
        WEFT_CHECK(my->status);
    *my->state = (struct duplex_state){.is_one_stopped = true, .write_error = my->status};
    if (my->status == 0)
        WEFT_RETURN();

    WEFT_AWAIT(weft_sleep(DISCARD_DELAY));
    WEFT_TRY(weft__stream_discard_input(my->from));
    WEFT_AWAIT(weft_half_close(my->to)); /* a peer that has only stopped reading may await this */
}
WEFT_END

static WEFT_ASYNC(void, stream_copy_both,
                  (STREAM_REFERENCE(a), STREAM_REFERENCE(b), (weft_copied *, done)),
                  struct duplex_state state;)
{
    WEFT_TRY(weft_try_join(copy_direction((weft_stream *)my->a, (weft_stream *)my->b,
                                          my->done ? &my->done->a_to_b : nullptr, &my->state),
                           copy_direction((weft_stream *)my->b, (weft_stream *)my->a,
                                          my->done ? &my->done->b_to_a : nullptr, &my->state)));
}
WEFT_END

weft_future(void) weft_copy_both_(weft_stream *a, weft_stream *b, weft_copied *done)
{
    return stream_copy_both(stream_retain(a), stream_retain(b), RESET_PROGRESS(done));
}
