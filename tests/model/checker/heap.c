/* The allocator of a run. It never reuses an address, so every use after free is detected. */
#include "checker.h"

#include <string.h>
#include <sys/mman.h>

constexpr int HEAP_SIZE = 4 << 20;
constexpr int GRANULE = 16;
constexpr int POISON_BYTE = 0xa5;

/* Each block follows a dead granule that holds its size. */
static char *heap;
static bool is_live[HEAP_SIZE / GRANULE];
static size_t used, live_blocks;

void heap_reset(void)
{
    if (!heap)
        heap = mmap(nullptr, HEAP_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(is_live, false, used / GRANULE);
    used = live_blocks = 0;
}

bool heap_is_empty(void)
{
    return !live_blocks;
}

bool heap_is_dead(const void *pointer)
{
    uintptr_t offset = (uintptr_t)pointer - (uintptr_t)heap;
    return offset < HEAP_SIZE && !is_live[offset / GRANULE];
}

/* Returning the exact size makes the library disable its block cache. */
size_t mock_malloc_usable_size(void *block)
{
    return *(size_t *)((char *)block - GRANULE);
}

static size_t count_granules(size_t size)
{
    return (size + GRANULE - 1) / GRANULE;
}

static void set_live(void *block, bool value)
{
    memset(&is_live[((char *)block - heap) / GRANULE], value,
           count_granules(mock_malloc_usable_size(block)));
}

void *mock_malloc(size_t size)
{
    char *block = heap + used + GRANULE;
    used += (1 + count_granules(size)) * GRANULE;
    if (used > HEAP_SIZE)
        model_fail("the model exceeds the checker's storage capacity");
    *(size_t *)(block - GRANULE) = size;
    set_live(block, true);
    live_blocks++;
    return memset(block, POISON_BYTE, size);
}

void *mock_calloc(size_t count, size_t size)
{
    return memset(mock_malloc(count * size), 0, count * size);
}

void mock_free(void *block)
{
    if (!block)
        return;
    if (heap_is_dead(block))
        model_fail("double free");
    shadow_free(block, mock_malloc_usable_size(block), __builtin_return_address(0));
    set_live(block, false);
    live_blocks--;
}

void *mock_realloc(void *block, size_t size)
{
    void *moved = mock_malloc(size);
    if (block) {
        size_t old_size = mock_malloc_usable_size(block);
        memcpy(moved, block, old_size < size ? old_size : size);
        mock_free(block);
    }
    return moved;
}
