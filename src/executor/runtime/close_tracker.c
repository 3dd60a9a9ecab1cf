#include "executor/runtime/close_tracker.h"

#include "executor/runtime/runtime.h"

void weft__runtime_count_output_flush(weft_runtime *runtime, int delta)
{
    struct close_tracker *tracker = &get_root_runtime(runtime)->closes;
    lock_acquire(&tracker->lock);
    tracker->output_flush_count += delta;
    DEBUG_ASSERT(tracker->output_flush_count >= 0);
    lock_release(&tracker->lock);
}

bool weft__runtime_is_flushing_output(weft_runtime *runtime)
{
    struct close_tracker *tracker = &get_root_runtime(runtime)->closes;
    lock_acquire(&tracker->lock);
    bool is_flushing = tracker->output_flush_count;
    lock_release(&tracker->lock);
    return is_flushing;
}

void weft__runtime_record_lost_writes(weft_runtime *runtime, int error, size_t byte_count,
                                      bool fails_shutdown)
{
    DEBUG_ASSERT(error < 0);
    struct close_tracker *tracker = &get_root_runtime(runtime)->closes;
    lock_acquire(&tracker->lock);
    tracker->lost_writes.stream_count++;
    tracker->lost_writes.byte_count += byte_count;
    tracker->lost_writes.last_error = error;
    if (fails_shutdown && !tracker->unreported_error)
        tracker->unreported_error = error;
    lock_release(&tracker->lock);
}

weft_lost_writes weft_runtime_get_lost_writes(weft_runtime *runtime)
{
    struct close_tracker *tracker = &get_root_runtime(runtime)->closes;
    lock_acquire(&tracker->lock);
    weft_lost_writes lost_writes = tracker->lost_writes;
    lock_release(&tracker->lock);
    return lost_writes;
}

int weft__runtime_take_close_error(weft_runtime *runtime)
{
    struct close_tracker *tracker = &get_runtime(runtime)->closes;
    lock_acquire(&tracker->lock);
    int error = tracker->unreported_error;
    tracker->unreported_error = 0;
    lock_release(&tracker->lock);
    return error;
}
