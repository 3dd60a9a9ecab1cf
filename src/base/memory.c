#include "base/memory.h"

#include <malloc.h>
#include <pthread.h>
#include <stdckdint.h>
#include <stdlib.h>

constexpr size_t BYTES_PER_BIN = 256 << 10;

/* A thread gets its cache when it first frees, and `no_cache` if it can have none. */
struct block_cache weft__initial_cache;
static struct block_cache no_cache;

static pthread_once_t setup_once = PTHREAD_ONCE_INIT;
static bool is_instrumented;

static size_t get_class_size(size_t class)
{
    return 16 * class + 8;
}

static void release_cache_at_exit(void *cache)
{
    weft_trim_memory();
    get_thread_context()->cache = &no_cache;
    free(cache);
}

/*
 * The sanitizers and Valgrind must see every block's real life and size. Theirs are the only
 * mallocs that do not round a request up, which shows them even when Weft itself was built without
 * them.
 */
static void detect_instrumentation(void)
{
    void *probe = malloc(1);
    is_instrumented = malloc_usable_size(probe) == 1;
    free(probe);
}

bool weft__is_instrumented(void)
{
    pthread_once(&setup_once, detect_instrumentation);
    return is_instrumented;
}

static COLD void create_cache(void)
{
    if (weft__is_instrumented()) {
        get_thread_context()->cache = &no_cache;
        return;
    }
    struct block_cache *cache = calloc(1, sizeof *cache);
    if (!cache || !weft__register_exit_hook(&cache->at_exit, release_cache_at_exit, cache)) {
        free(cache);
        return;
    }
    for (size_t class = 0; class < SIZE_CLASS_COUNT; class++)
        cache->bins[class].free_slot_count = BYTES_PER_BIN / get_class_size(class);
    get_thread_context()->cache = cache;
}

void weft_trim_memory(void)
{
    for (size_t class = 0; class < SIZE_CLASS_COUNT; class++) {
        struct cache_bin *bin = &get_thread_context()->cache->bins[class];
        while (bin->first)
            free(cache_bin_take(bin));
    }
}

/* A block with a larger alignment lies inside a plain one, after a pointer to its start. */
static void *align_within(void *outer, size_t align)
{
    if (!outer)
        return nullptr;
    void **inner = (void **)round_up((uintptr_t)outer + 1, align);
    inner[-1] = outer;
    return (void *)inner;
}

/* Saturates at a size that no allocator can satisfy. */
static size_t add_padding(size_t size, size_t padding)
{
    ptrdiff_t padded_size;
    return ckd_add(&padded_size, size, padding) ? PTRDIFF_MAX : (size_t)padded_size;
}

static void *allocate_block(const weft_allocator *allocator, size_t size)
{
    if (!allocator) {
        if (size <= MAX_CACHED_SIZE && !weft__is_instrumented())
            size = get_class_size(get_size_class(size));
        return malloc(MAX(size, 16)); /* anything smaller may be only 8-byte aligned */
    }
    const weft_allocator **origin = (const weft_allocator **)allocator->allocate(
        allocator->user, add_padding(size, BLOCK_ALIGN));
    if (!origin)
        return nullptr;
    if ((uintptr_t)origin % 16)
        weft_panic_("weft_allocator: a block must be aligned to 16 bytes");
    *origin = allocator;
    return (void *)(origin + 1);
}

void *weft__alloc_from(const weft_allocator *allocator, size_t size, size_t align)
{
    if (align > BLOCK_ALIGN)
        return align_within(allocate_block(allocator, add_padding(size, align)), align);
    return allocate_block(allocator, size);
}

void *weft_alloc(size_t size, size_t align)
{
    if (unlikely(align > BLOCK_ALIGN))
        return align_within(block_alloc(add_padding(size, align), BLOCK_ALIGN), align);
    return block_alloc(size, BLOCK_ALIGN);
}

void weft__free_uncached(void *block, size_t size, size_t align)
{
    if (align > BLOCK_ALIGN) {
        block_free(((void **)block)[-1], size + align, BLOCK_ALIGN);
    } else if ((uintptr_t)block & 8) {
        const weft_allocator **origin = (const weft_allocator **)block - 1;
        (*origin)->release((*origin)->user, (void *)origin, size + BLOCK_ALIGN);
    } else {
        if (unlikely(get_thread_context()->cache == &weft__initial_cache))
            create_cache();
        free(block);
    }
}

void weft_free(void *block, size_t size, size_t align)
{
    if (block)
        block_free(block, size, align);
}
