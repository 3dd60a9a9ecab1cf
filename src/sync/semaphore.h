/* The counting semaphore, which also implements mutexes and reader-writer locks. */
#ifndef WEFT_SYNC_SEMAPHORE_H
#define WEFT_SYNC_SEMAPHORE_H

#include "sync/permit_queue.h"

#include <weft/lock.h>

struct semaphore {
    struct lock lock; /* guards the other fields */
    bool is_closed;
    size_t total; /* available or held permits; 0 in a mutex or rwlock until its first use */
    struct permit_queue permits;
};

struct acquire {
    struct waiter waiter;
    struct semaphore *semaphore;
    weft_guard *guard;
    size_t initial_total; /* replaces a `total` of 0; it is 0 for a semaphore */
};

/* For an operation that acquires a lock as one of its steps. `self` starts with a struct
 * acquire. */
[[gnu::nonnull(1, 2)]] int weft__acquire_poll(void *self, weft_context *cx, void *result);
[[gnu::nonnull]] void weft__acquire_destroy(void *self);

#endif
