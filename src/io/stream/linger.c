/* Lingering close: half-closes, and discards input until EOF, so that closing causes no reset. */
#include "io/stream/linger.h"

#include "io/stream/stream.h"

#include <weft/combine.h>

WEFT_ASYNC(void, weft__stream_discard_input, ((weft_stream *, stream)), weft_bytes unread; int status;)
{
    for (;;) {
        WEFT_AWAIT(my->status, my->unread, weft_peek(my->stream, 1));
        if (my->status == -ECONNRESET)
            WEFT_RETURN();
        WEFT_CHECK(my->status);
        if (!my->unread.size)
            WEFT_RETURN();
        WEFT_CHECK(weft_stream_consume(my->stream, my->unread.size));
    }
}
WEFT_END

/* The two run concurrently, since the peer may not read until it has finished writing. */
static WEFT_ASYNC(void, stream_linger, (STREAM_REFERENCE(stream)))
{
    WEFT_TRY(weft_try_join(weft_half_close((weft_stream *)my->stream),
                           weft__stream_discard_input((weft_stream *)my->stream)));
}
WEFT_END

weft_future(void) weft_linger(weft_stream *stream)
{
    return stream_linger(stream_retain(stream));
}
