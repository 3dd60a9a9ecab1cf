#include "harness.h"

#include <stdlib.h>

TEST(blocks_are_aligned_and_hold_their_size)
{
    for (size_t align = 1; align <= 4096; align *= 2) {
        for (size_t size = 0; size < 1200; size += 7) {
            char *block = weft_alloc(size, align);
            if (!block || (uintptr_t)block % align)
                ck_abort_msg("size %zu, alignment %zu: %p", size, align, (void *)block);
            memset(block, 0x5a, size);
            weft_free(block, size, align);
        }
    }
    weft_free(nullptr, 8, 8);
}

TEST(a_size_that_would_overflow_is_rejected)
{
    volatile size_t huge = SIZE_MAX - 3;
    limit_allocations(0); /* the sanitizers abort on a huge request */
    ck_assert_ptr_null(weft_alloc(huge, 8));
    ck_assert_ptr_null(weft_alloc(huge, 64));
}

constexpr int BLOCK_COUNT = 200000;
constexpr int BLOCK_SIZE = 100;
static void *allocated_blocks[BLOCK_COUNT];

static void *free_blocks(void *unused)
{
    for (int i = 0; i < BLOCK_COUNT; i++)
        weft_free(allocated_blocks[i], BLOCK_SIZE, 8);
    ck_assert_int_lt(get_live_byte_count(), 300 << 10);
    return unused;
}

TEST(a_cache_is_bounded_and_emptied_when_its_thread_exits)
{
    long before = get_live_block_count();
    for (int i = 0; i < BLOCK_COUNT; i++)
        allocated_blocks[i] = weft_alloc(BLOCK_SIZE, 8);
    pthread_join(start_thread(free_blocks, nullptr), nullptr);
    ck_assert_int_eq(get_live_block_count(), before);
}

struct allocation_counts {
    atomic_long blocks, bytes, calls;
};

static void *allocate_counted(void *user, size_t size)
{
    struct allocation_counts *counts = user;
    counts->calls++;
    counts->blocks++;
    counts->bytes += (long)size;
    return malloc(size);
}

static void release_counted(void *user, void *block, size_t size)
{
    struct allocation_counts *counts = user;
    counts->blocks--;
    counts->bytes -= (long)size;
    free(block);
}

static WEFT_ASYNC(weft_future(int), make_futures, ((int, count)), alignas(64) int value;)
{
    while (my->count--) {
        WEFT_TRY(my->value, weft_spawn(return_int(1)));
        WEFT_TRY(my->value, weft_spawn_blocking(return_int(1)));
    }
    WEFT_RETURN(return_int(42));
}
WEFT_END

TEST_ROUNDS(a_runtime_uses_its_allocator_and_releases_every_block, 3)
{
    struct allocation_counts counts = {0};
    weft_allocator allocator = {allocate_counted, release_counted, &counts};
    weft_future(weft_future(int)) root = make_futures(100);
    long from_malloc = get_live_block_count();

    weft_runtime *runtime = new_runtime_with((weft_config){
        .workers = (unsigned)round, .single_threaded = !round, .allocator = &allocator});
    weft_future(int) remaining_future;
    ASSERT_OK(weft_block_on(runtime, root, &remaining_future));
    ck_assert_int_le(get_live_block_count(), from_malloc);
    ck_assert_int_ge(counts.calls, 400);
    ASSERT_OK(weft_runtime_destroy(runtime));

    ck_assert_int_eq(counts.blocks, 1);
    int value;
    ASSERT_OK(weft_wait(remaining_future, &value));
    ck_assert_int_eq(value, 42);
    ck_assert_int_eq(counts.blocks, 0);
    ck_assert_int_eq(counts.bytes, 0);
}
