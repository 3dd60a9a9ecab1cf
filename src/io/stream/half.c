#include "io/stream/half.h"

void weft__half_start_counting(struct stream *stream, struct stream_half *half, struct lock *lock)
{
    lock_acquire(lock);
    if (stream_check_open(stream) == 0)
        shared_store(&half->is_counting, true, relaxed); /* publishes nothing */
    lock_release(lock);
}

void weft__half_stop_counting(struct stream *stream, struct stream_half *half, struct lock *lock)
{
    lock_acquire(lock);
    if (half->reference_count)
        refcount_add_references(&stream->refcount, half->reference_count);
    /* Release pairs with half_is_counting, and publishes the moved references. */
    shared_store(&half->is_counting, false, release);
    lock_release(lock);
}

uint64_t weft__half_get_reference_count(const struct stream_half *half, struct lock *lock)
{
    lock_acquire(lock);
    int32_t count = half->reference_count;
    lock_release(lock);
    return (uint64_t)count;
}
