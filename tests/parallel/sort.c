#include "pools.h"

#include <stdlib.h>

/* An item is a one-byte key, its original index in three bytes, and padding. */
constexpr size_t MIN_ITEM_SIZE = 4;
enum distribution { RANDOM, FEW_KEYS, ASCENDING, DESCENDING, SKEWED, DISTRIBUTION_COUNT };

static size_t get_original_index(const unsigned char *item)
{
    return item[1] | (size_t)item[2] << 8 | (size_t)item[3] << 16;
}

static unsigned char *make_items(size_t count, size_t size, enum distribution distribution)
{
    unsigned char *items = malloc(count * size + 1);
    uint64_t seed = count;
    for (size_t i = 0; i < count; i++) {
        const size_t keys[DISTRIBUTION_COUNT] = {next_random(&seed), next_random(&seed) % 3,
                                                 i * 256 / count, 255 - i * 256 / count,
                                                 i % 5000 ? 128 : next_random(&seed)};
        memset(items + i * size, (int)(i % 251), size);
        memcpy(items + i * size,
               (unsigned char[]){(unsigned char)keys[distribution], (unsigned char)i,
                                 (unsigned char)(i >> 8), (unsigned char)(i >> 16)},
               MIN_ITEM_SIZE);
    }
    return items;
}

static void assert_is_permutation(const unsigned char *items, size_t count, size_t size)
{
    bool *seen = calloc(count + 1, 1);
    for (const unsigned char *item = items; item < items + count * size; item += size) {
        size_t index = get_original_index(item);
        if (index >= count || seen[index] ||
            (size > MIN_ITEM_SIZE && item[size - 1] != index % 251))
            ck_abort_msg("item %zu of %zu is duplicated or corrupted", index, count);
        seen[index] = true;
    }
    free(seen);
}

static int compare_keys(const void *a, const void *b, void *)
{
    return *(const unsigned char *)a - *(const unsigned char *)b;
}

static void sort_and_check(weft_runtime *runtime, size_t count, size_t size,
                           enum distribution distribution)
{
    unsigned char *items = make_items(count, size, distribution);
    ASSERT_OK(COMPUTE(weft_parallel_sort(items, count, size, compare_keys, nullptr), nullptr));
    assert_is_permutation(items, count, size);
    for (const unsigned char *item = items + size; item < items + count * size; item += size) {
        const unsigned char *previous = item - size;
        if (*previous > *item ||
            (*previous == *item && get_original_index(previous) > get_original_index(item)))
            ck_abort_msg("%zu items of %zu bytes are not in stable order", count, size);
    }
    free(items);
}

static const size_t item_sizes[] = {4, 8, 16, 7, 40};

TEST_POOLS(sort_is_stable_for_any_count_size_and_distribution)
{
    for (int i = 0; i < 5; i++) {
        for (enum distribution distribution = RANDOM; distribution < DISTRIBUTION_COUNT;
             distribution++) {
            for (size_t count = 0; count < 60000; count += count < 40 ? 1 : 2 * count + 1)
                sort_and_check(runtime, count, item_sizes[i], distribution);
        }
    }
}

static int compare_randomly(const void *a, const void *b, void *user)
{
    static thread_local uint64_t seed;
    return (int)(next_random(&seed) % 3) - 1 + (a == b && user);
}

TEST_POOLS(inconsistent_comparisons_lose_no_item)
{
    for (size_t count = 2; count < 200000; count += count / 2) {
        unsigned char *items = make_items(count, 8, RANDOM);
        ASSERT_OK(COMPUTE(weft_parallel_sort(items, count, 8, compare_randomly, nullptr), nullptr));
        assert_is_permutation(items, count, 8);
        free(items);
    }
}

static atomic_long remaining_comparisons;

static int compare_until_limit(const void *a, const void *b, void *user)
{
    if (--remaining_comparisons <= 0)
        WAIT_UNTIL(weft_is_cancelled());
    return compare_keys(a, b, user);
}

TEST_POOLS(cancelling_stops_the_comparisons_and_loses_no_item)
{
    constexpr long ITEM_COUNT = 100000;
    for (long comparison_limit = 1; comparison_limit < 14L * ITEM_COUNT;
         comparison_limit = comparison_limit < ITEM_COUNT ? 50 * comparison_limit
                                                          : comparison_limit + 4L * ITEM_COUNT) {
        unsigned char *items = make_items(ITEM_COUNT, 8, RANDOM);
        remaining_comparisons = comparison_limit;
        weft_future(void) task = weft_spawn_on(
            runtime, weft_parallel_sort(items, ITEM_COUNT, 8, compare_until_limit, nullptr));
        WAIT_UNTIL(remaining_comparisons <= 0);
        weft_task_cancel(task);
        ASSERT_STATUS(weft_wait(task, nullptr), -ECANCELED);
        assert_is_permutation(items, ITEM_COUNT, 8);
        ck_assert_int_gt(remaining_comparisons, -ITEM_COUNT);
        free(items);
    }
}

static int check_alignment(const void *a, const void *b, void *is_misaligned)
{
    *(bool *)is_misaligned |= ((uintptr_t)a | (uintptr_t)b) % 128;
    return 1;
}

TEST(scratch_has_the_items_alignment_and_its_allocation_may_fail)
{
    weft_runtime *runtime = new_pool(1);
    static alignas(128) char items[50][128];
    bool is_misaligned = false;
    ASSERT_OK(
        COMPUTE(weft_parallel_sort(items, 50, 128, check_alignment, &is_misaligned), nullptr));
    ck_assert(!is_misaligned);
    ASSERT_STATUS(COMPUTE(weft_parallel_sort(items, SIZE_MAX, 2, compare_keys, nullptr), nullptr),
                  -EINVAL);
    weft_future(void) sort = weft_parallel_sort(items, 50, 128, compare_keys, nullptr);
    limit_allocations(0);
    ASSERT_STATUS(COMPUTE(sort, nullptr), -ENOMEM);
    limit_allocations(NO_LIMIT);
    weft_runtime_destroy(runtime);
}
