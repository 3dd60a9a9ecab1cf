/* A poll hook that keeps the latest polls and wakes of a trace. */
#ifndef WEFT_EXECUTOR_INSTRUMENT_TRACER_H
#define WEFT_EXECUTOR_INSTRUMENT_TRACER_H

#include "executor/scheduler/scheduler.h"

#include <sys/types.h>
#include <weft/task.h>

enum trace_event_kind : uint8_t { TRACE_WAKE, TRACE_POLL, TRACE_LAST_POLL };

struct trace_event {
    int64_t start_time;
    weft_duration duration;
    const void *task;
    pid_t thread_id;
    enum trace_event_kind kind;
    char name[WEFT_MAX_NAME + 1];
};

/* The caller that has taken one frees its `events`. */
struct trace_ring {
    struct trace_event *events; /* null unless a trace is on */
    size_t capacity;
    uint64_t total_count; /* including those that were overwritten */
};

struct trace_buffer {
    OWN_CACHE_LINE struct lock lock;
    struct trace_ring ring;
};

struct tracer {
    struct scheduler *scheduler;
    unsigned hook_bit;
    struct trace_buffer *buffers;
};

/* Each worker has a buffer, and other threads share the last one. */
static inline unsigned get_trace_buffer_count(unsigned worker_count)
{
    return worker_count + 1;
}

/* `buffers` is storage for that many. */
void weft__tracer_init(struct tracer *tracer, struct scheduler *scheduler,
                       struct trace_buffer *buffers);

/* One thread at a time may call these two. */

/* Returns false, with nothing started, when out of memory. */
[[nodiscard]] bool weft__tracer_start(struct tracer *tracer, size_t capacity);
/* Ends a trace, if there is one. It moves each buffer's ring to `rings`, or frees it for null. */
void weft__tracer_stop(struct tracer *tracer, struct trace_ring *rings);

#endif
