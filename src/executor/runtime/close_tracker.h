/* The results of stream closes that no future awaits, which a shutdown reports. */
#ifndef WEFT_EXECUTOR_RUNTIME_CLOSE_TRACKER_H
#define WEFT_EXECUTOR_RUNTIME_CLOSE_TRACKER_H

#include "base/lock.h"

#include <weft/runtime.h>

/* A zeroed one has seen no close. */
struct close_tracker {
    struct lock lock; /* guards the rest */
    weft_lost_writes lost_writes;
    int unreported_error;    /* makes the next completed shutdown fail */
    long output_flush_count; /* deferred flushes of standard output or standard error */
};

/* Adds `delta` to `output_flush_count`. */
[[gnu::nonnull]] void weft__runtime_count_output_flush(weft_runtime *runtime, int delta);
[[gnu::nonnull]] bool weft__runtime_is_flushing_output(weft_runtime *runtime);

/* Records that a closed stream lost `byte_count` bytes, or an unknown number if that is 0. */
[[gnu::nonnull]] void weft__runtime_record_lost_writes(weft_runtime *runtime, int error,
                                                       size_t byte_count, bool fails_shutdown);

/* Returns and clears `unreported_error`. */
[[gnu::nonnull]] int weft__runtime_take_close_error(weft_runtime *runtime);

#endif
