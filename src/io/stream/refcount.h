/*
 * The lifetime of an I/O object that can be closed while futures still use it.
 *
 * A handle is owned by the user, and keeps the object open. A reference is owned by a future from
 * its construction, and keeps the object allocated. One word counts both, so that one operation can
 * convert a handle to a reference.
 */
#ifndef WEFT_IO_STREAM_REFCOUNT_H
#define WEFT_IO_STREAM_REFCOUNT_H

#include "base/atomic.h"
#include "base/panic.h"

#include <errno.h>
#include <stdint.h>

constexpr uint64_t REFCOUNT_ONE_REFERENCE = 1;
constexpr uint64_t REFCOUNT_ONE_HANDLE = (uint64_t)1 << 32;

/* Increments are relaxed: the caller already owns a count, and publishes nothing. */
struct refcount {
    SHARED(uint64_t) word;
};

/* The count of a new object: one handle. */
#define REFCOUNT_INITIALIZER {.word = REFCOUNT_ONE_HANDLE}

static inline void refcount_add_handle(struct refcount *refcount)
{
    [[maybe_unused]] uint64_t previous = shared_add(&refcount->word, REFCOUNT_ONE_HANDLE, relaxed);
    DEBUG_ASSERT(previous != 0);
}

/* `count` may be negative, if other references remain. */
static inline void refcount_add_references(struct refcount *refcount, int64_t count)
{
    [[maybe_unused]] uint64_t previous = shared_add(&refcount->word, (uint64_t)count, relaxed);
    DEBUG_ASSERT(previous != 0 && previous + (uint64_t)count != 0);
}

/* Returns true if it released the last count, in which case the caller destroys the object. */
static inline bool refcount_release_reference(struct refcount *refcount)
{
    /* Acquire and release pair with the other decrements, so every use precedes the destruction. */
    uint64_t previous = shared_sub(&refcount->word, REFCOUNT_ONE_REFERENCE, acq_rel);
    DEBUG_ASSERT(previous % REFCOUNT_ONE_HANDLE > 0);
    return previous == REFCOUNT_ONE_REFERENCE;
}

/* Converts a handle to a reference, so that the futures that the caller then interrupts cannot free
 * the object. Returns true if it was the last handle. */
static inline bool refcount_close_handle(struct refcount *refcount)
{
    /* Acquire and release pair with the other decrements. */
    uint64_t previous =
        shared_add(&refcount->word, REFCOUNT_ONE_REFERENCE - REFCOUNT_ONE_HANDLE, acq_rel);
    DEBUG_ASSERT(previous >= REFCOUNT_ONE_HANDLE);
    return previous < 2 * REFCOUNT_ONE_HANDLE;
}

/* After refcount_close_handle returned true: whether any future still has a reference. */
static inline bool refcount_has_other_references(struct refcount *refcount)
{
    return shared_load(&refcount->word, relaxed) > REFCOUNT_ONE_REFERENCE;
}

/* Returns 0, or -EBADF once the last handle is closed. */
static inline int refcount_check_open(struct refcount *refcount)
{
    return shared_load(&refcount->word, relaxed) >= REFCOUNT_ONE_HANDLE ? 0 : -EBADF;
}

/* The count equals REFCOUNT_ONE_HANDLE if the caller's handle is the only owner. */
static inline uint64_t refcount_load(struct refcount *refcount)
{
    return shared_load(&refcount->word, acquire); /* pairs with each decrement */
}

#endif
