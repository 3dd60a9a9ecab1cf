/* The allocator of one run: it counts the live blocks, and fails one request. */
#ifndef WEFT_TESTING_COUNTING_ALLOCATOR_H
#define WEFT_TESTING_COUNTING_ALLOCATOR_H

#include "base/atomic.h"

#include <stdint.h>
#include <weft/memory.h>

struct counting_allocator {
    weft_allocator allocator;
    SHARED(size_t) reference_count; /* its creator's, and one for each block */
    /* These two are for the thread that is in virtual time, whose requests have a fixed order. */
    uint64_t request_count;
    uint64_t failure_index; /* from 1, or 0 for no failure */
};

/* Returns null when out of memory. */
struct counting_allocator *weft__counting_allocator_new(uint64_t failure_index);

/* Returns the count of live blocks. The allocator is freed once they have been. */
size_t weft__counting_allocator_release(struct counting_allocator *counter);

#endif
