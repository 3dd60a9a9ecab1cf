/* A status that is set once, and the waker of the single future that waits for it. */
#ifndef WEFT_SYNC_LATCH_H
#define WEFT_SYNC_LATCH_H

#include "base/lock.h"

#include <weft/future.h>

/* `status` must be initialized to WEFT_PENDING. */
struct latch {
    struct lock lock; /* guards the other fields */
    int status;
    weft_waker waker;
};

/* Returns the status. Consumes `waker`, which replaces the stored one if the status is pending. */
static inline int latch_poll(struct latch *latch, weft_waker waker)
{
    lock_acquire_unbiased(&latch->lock);
    int status = latch->status;
    weft_waker unused_waker = status == WEFT_PENDING ? latch->waker : waker;
    if (status == WEFT_PENDING)
        latch->waker = waker;
    lock_release(&latch->lock);
    weft_waker_drop(unused_waker);
    return status;
}

/* Returns the waker, which the caller must wake. The future may already have freed the latch. */
static inline weft_waker latch_set(struct latch *latch, int status)
{
    lock_acquire_unbiased(&latch->lock);
    DEBUG_ASSERT(latch->status == WEFT_PENDING && status != WEFT_PENDING);
    latch->status = status;
    weft_waker waker = latch->waker;
    lock_release(&latch->lock);
    return waker;
}

#endif
