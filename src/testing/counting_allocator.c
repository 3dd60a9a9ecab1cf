#include "testing/counting_allocator.h"

#include "base/clock.h"

#include <stdlib.h>

size_t weft__counting_allocator_release(struct counting_allocator *counter)
{
    /* Each release pairs with the last one's acquire. */
    size_t remaining_count = shared_sub(&counter->reference_count, 1, acq_rel) - 1;
    if (!remaining_count)
        free(counter);
    return remaining_count;
}

static void *allocate_block(void *user, size_t size)
{
    struct counting_allocator *counter = user;
    bool must_fail = is_clock_virtual() && ++counter->request_count == counter->failure_index;
    void *block = must_fail ? nullptr : malloc(size);
    if (block)
        shared_add(&counter->reference_count, 1, relaxed);
    return block;
}

static void release_block(void *user, void *block, size_t)
{
    free(block);
    weft__counting_allocator_release(user);
}

struct counting_allocator *weft__counting_allocator_new(uint64_t failure_index)
{
    struct counting_allocator *counter = malloc(sizeof *counter);
    if (counter)
        *counter = (struct counting_allocator){
            .allocator = {allocate_block, release_block, counter},
            .reference_count = 1,
            .failure_index = failure_index,
        };
    return counter;
}
