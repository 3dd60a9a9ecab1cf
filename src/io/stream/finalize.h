/* The end of a stream whose last reference is released, and whose errors no future can return. */
#ifndef WEFT_IO_STREAM_FINALIZE_H
#define WEFT_IO_STREAM_FINALIZE_H

#include "io/stream/stream.h"

/* Owns a stream that has no references. */
struct pending_close {
    struct stream *stream;
    weft_runtime *runtime; /* to which a failure is reported; null for standard error */
    int status;
};

/* Returns the calling thread's runtime, or null if it has none or inherited it by fork. */
weft_runtime *weft__get_closing_runtime(void);

/* Reports `status` if it is an error that the program has not seen, and destroys the stream. */
[[gnu::nonnull]] void weft__finish_close(struct pending_close *pending);

/* Whether `pointer` is in a frame that this thread is running, or in its stack. */
bool weft__is_in_running_frame(const void *pointer);

#endif
