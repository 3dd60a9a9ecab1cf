/*
 * Per-half reference counts. Where no system call hides the cost of an atomic increment, a stream's
 * read or write half counts its own references, under a lock that may be biased. An in-memory
 * stream does so from the start, and others once the half has a buffer. Only the sum of the counts
 * is meaningful, until closing moves them all to the stream's refcount.
 */
#ifndef WEFT_IO_STREAM_HALF_H
#define WEFT_IO_STREAM_HALF_H

#include "io/stream/stream.h"

static ALWAYS_INLINE bool half_is_counting(struct stream_half *half)
{
    return shared_load(&half->is_counting, acquire); /* pairs with weft__half_stop_counting */
}

/* Returns true with `lock` held if `half` is counting, and otherwise false. */
static ALWAYS_INLINE bool half_lock_if_counting(struct stream_half *half, struct lock *lock)
{
    if (!half_is_counting(half))
        return false;
    lock_acquire(lock);
    if (likely(half_is_counting(half)))
        return true;
    lock_release(lock);
    return false;
}

void weft__half_start_counting(struct stream *stream, struct stream_half *half, struct lock *lock);
void weft__half_stop_counting(struct stream *stream, struct stream_half *half, struct lock *lock);

/* Returns the value to add to the stream's refcount, modulo 2^64. */
uint64_t weft__half_get_reference_count(const struct stream_half *half, struct lock *lock);

/* Whether the half's buffer could serve a request for `size` bytes. Runs under the half's lock. */
typedef bool half_predicate(struct stream *stream, size_t size);

/* Adds a reference, and returns whether `half` is counting and `can_serve` is true. */
static ALWAYS_INLINE bool half_retain(struct stream *stream, struct stream_half *half,
                                      struct lock *lock, half_predicate *can_serve, size_t size)
{
    if (!half_lock_if_counting(half, lock)) {
        stream_retain((weft_stream *)stream);
        return false;
    }
    half->reference_count++;
    bool is_ready = can_serve(stream, size);
    lock_release(lock);
    return is_ready;
}

static ALWAYS_INLINE void half_release(struct stream *stream, struct stream_half *half,
                                       struct lock *lock)
{
    if (half_lock_if_counting(half, lock)) {
        half->reference_count--;
        lock_release(lock);
    } else {
        stream_release(stream);
    }
}

#endif
