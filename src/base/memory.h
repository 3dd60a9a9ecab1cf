/*
 * Small blocks come from malloc through a bounded cache on each thread, and any thread frees into
 * its own cache.
 *
 * Futures and tasks travel between runtimes, so a block must tell where it came from. malloc's are
 * 16-byte aligned. One from a weft_allocator starts 8 bytes in, after a pointer to that allocator.
 */
#ifndef WEFT_BASE_MEMORY_H
#define WEFT_BASE_MEMORY_H

#include "base/compiler.h"
#include "base/thread_context.h"

#include <stdint.h>
#include <weft/memory.h>

constexpr size_t BLOCK_ALIGN = 8;
constexpr size_t SIZE_CLASS_COUNT = 64;
/* Class c holds 16c + 8 bytes, which fills one of glibc's chunks exactly. */
constexpr size_t MAX_CACHED_SIZE = 16 * (SIZE_CLASS_COUNT - 1) + 8;

struct free_block {
    struct free_block *next;
};

/* A zeroed cache has no capacity, so every call passes through it, and threads may share it. */
struct block_cache {
    struct cache_bin {
        struct free_block *first;
        size_t free_slot_count;
    } bins[SIZE_CLASS_COUNT];
    const weft_allocator *allocator;
    struct exit_hook at_exit;
};

/* The cache of a thread that has not freed a block yet. */
extern struct block_cache weft__initial_cache;

/* Whether the program runs under a sanitizer or Valgrind. */
bool weft__is_instrumented(void);

/* Allocates past the cache, from `allocator`, or from malloc if that is null. */
void *weft__alloc_from(const weft_allocator *allocator, size_t size, size_t align);
void weft__free_uncached(void *block, size_t size, size_t align);

/* `align` is a power of two. */
static inline size_t round_up(size_t size, size_t align)
{
    return (size + align - 1) & ~(align - 1);
}

static inline size_t get_size_class(size_t size)
{
    return (size + 7) / 16;
}

static inline void *cache_bin_take(struct cache_bin *bin)
{
    struct free_block *block = bin->first;
    bin->first = block->next;
    bin->free_slot_count++;
    return block;
}

/* Returns null if the cache has no such block. */
static inline void *block_cache_take(size_t size)
{
    struct cache_bin *bins = get_thread_context()->cache->bins;
    if (unlikely(size > MAX_CACHED_SIZE || !bins[get_size_class(size)].first))
        return nullptr;
    return cache_bin_take(&bins[get_size_class(size)]);
}

/* Returns false if the block cannot go in the cache. */
static inline bool block_cache_put(struct free_block *block, size_t size)
{
    struct cache_bin *bins = get_thread_context()->cache->bins;
    if (unlikely(size > MAX_CACHED_SIZE || (uintptr_t)block & 8 ||
                 !bins[get_size_class(size)].free_slot_count))
        return false;
    struct cache_bin *bin = &bins[get_size_class(size)];
    block->next = bin->first;
    bin->first = block;
    bin->free_slot_count--;
    return true;
}

/* weft_alloc, inlined. */
static inline void *block_alloc(size_t size, size_t align)
{
    if (unlikely(align > BLOCK_ALIGN))
        return weft_alloc(size, align);
    void *block = block_cache_take(size);
    return likely(block)
               ? block
               : weft__alloc_from(get_thread_context()->cache->allocator, size, BLOCK_ALIGN);
}

/* weft_free, inlined, for a block that is not null. */
static inline void block_free(void *block, size_t size, size_t align)
{
    if (unlikely(align > BLOCK_ALIGN || !block_cache_put(block, size)))
        weft__free_uncached(block, size, align);
}

#endif
