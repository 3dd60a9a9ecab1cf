/* The memory behind futures and tasks. Threads: any. */
#ifndef WEFT_MEMORY_H
#define WEFT_MEMORY_H

#include <stddef.h>
#include <weft/detail/api.h>

/**
 * A runtime's own source of memory: see weft_config.
 *
 * Any thread may call either function. A join handle or a waker can outlive its runtime, so keep
 * this struct valid until every block has come back.
 */
typedef struct weft_allocator {
    /** Returns a block aligned as malloc's are, or NULL. */
    void *(*allocate)(void *user, size_t size);
    /** Takes back a block, with the size that it was allocated with. */
    void (*release)(void *user, void *block, size_t size);
    void *user;
} weft_allocator;

/**
 * Allocates uninitialised memory as Weft does for a future. `align` is a power of two.
 *
 * Errors: NULL when out of memory.
 * Ownership: the caller gives the block to weft_free.
 */
WEFT_API WEFT_MUST_USE __attribute__((malloc, alloc_size(1))) void *weft_alloc(size_t size,
                                                                               size_t align);

/**
 * Frees a block from weft_alloc, given the same size and alignment, or NULL.
 *
 * Ownership: consumes the block.
 */
WEFT_API void weft_free(void *block, size_t size, size_t align);

/**
 * Gives the calling thread's cache of freed blocks back to malloc.
 *
 * Idle workers and exiting threads do this by themselves.
 */
WEFT_API void weft_trim_memory(void);

#endif
