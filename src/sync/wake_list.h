/* Wakers that are collected under a lock and woken after its release, since they run user code. */
#ifndef WEFT_SYNC_WAKE_LIST_H
#define WEFT_SYNC_WAKE_LIST_H

#include "base/lock.h"

#include <weft/context.h>

constexpr size_t INLINE_WAKER_COUNT = 8;

/* Setting `count` to 0 initializes it. */
struct wake_list {
    size_t count;
    weft_waker *overflow;
    weft_waker inline_wakers[INLINE_WAKER_COUNT];
};

[[gnu::nonnull]] void weft__wake_list_add_overflow(struct wake_list *wakes, weft_waker waker);

/* Consumes `waker`. */
static inline void wake_list_add(struct wake_list *wakes, weft_waker waker)
{
    if (likely(wakes->count < INLINE_WAKER_COUNT))
        wakes->inline_wakers[wakes->count++] = waker;
    else
        weft__wake_list_add_overflow(wakes, waker);
}

/* Wakes every waker, and frees the overflow array. */
[[gnu::nonnull]] void weft__wake_list_wake_all(struct wake_list *wakes);

/* Initializes `wakes`, and acquires `lock`. */
static inline void lock_with_wake_list(struct lock *lock, struct wake_list *wakes)
{
    wakes->count = 0;
    lock_acquire(lock);
}

static inline void unlock_and_wake(struct lock *lock, struct wake_list *wakes)
{
    lock_release(lock);
    if (wakes->count == 1)
        weft_waker_wake(wakes->inline_wakers[0]);
    else if (wakes->count)
        weft__wake_list_wake_all(wakes);
}

#endif
