#ifndef WEFT_IO_STREAM_LINGER_H
#define WEFT_IO_STREAM_LINGER_H

#include <weft/stream.h>

/* Discards input until EOF or a reset. Borrows `stream`. */
WEFT_MUST_USE weft_future(void) weft__stream_discard_input(weft_stream *stream);

#endif
