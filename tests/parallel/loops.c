#include "pools.h"

#include <stdlib.h>

static const size_t sizes[] = {0, 1, 2, 3, 255, 256, 257, 1000, 12345, 3000000};
#define FOR_EACH_SIZE(size)                                                                        \
    for (const size_t *size = sizes; size < sizes + sizeof sizes / sizeof *sizes; size++)

/* Shifts a range so that it ends at SIZE_MAX. */
static size_t offset;

static int count_visits(void *visit_counts, size_t begin, size_t end)
{
    for (size_t i = begin; i < end; i++)
        ((char *)visit_counts)[i - offset]++;
    return begin < end ? 0 : -EDOM;
}

TEST_POOLS(a_loop_covers_each_index_once)
{
    FOR_EACH_SIZE (size) {
        char *visit_counts = calloc(*size + 1, 1);
        offset = *size % 2 ? SIZE_MAX - *size : 0;
        ASSERT_OK(weft_block_on(
            runtime, weft_parallel_for(offset, offset + *size, count_visits, visit_counts),
            nullptr));
        ck_assert_uint_eq(strspn(visit_counts, "\1"), *size);
        free(visit_counts);
    }
    ASSERT_STATUS(COMPUTE(weft_parallel_for(2, 1, count_visits, nullptr), nullptr), -EINVAL);
}

static atomic_int running_count, started_count;
static atomic_size_t visited_count;

static int fail_after_100_indices(void *error, size_t begin, size_t end)
{
    running_count++;
    size_t previous = atomic_fetch_add(&visited_count, end - begin);
    usleep(10);
    running_count--;
    return previous <= 100 && previous + (end - begin) > 100 ? *(int *)error : 0;
}

TEST_POOLS(the_first_error_stops_a_huge_loop_and_is_returned)
{
    ASSERT_STATUS(
        COMPUTE(weft_parallel_for(0, SIZE_MAX, fail_after_100_indices, &(int){-EIO}), nullptr),
        -EIO);
    ck_assert_int_eq(running_count, 0);
}

TEST_POOLS(cancelling_stops_a_huge_loop_and_waits_for_it)
{
    ASSERT_STATUS(weft_block_on(runtime,
                                weft_timeout(weft_parallel_for(0, SIZE_MAX, fail_after_100_indices,
                                                               &(int){0}),
                                             WEFT_MILLISECONDS(5)),
                                nullptr),
                  -ETIMEDOUT);
    ck_assert_int_eq(running_count, 0);
}

static int fail_when_cancelled(void *, size_t begin, size_t)
{
    started_count += begin == 0;
    WAIT_UNTIL(weft_is_cancelled());
    return begin == 0 ? -EIO : -ECANCELED;
}

TEST_POOLS(a_callback_error_overrides_ecanceled)
{
    weft_future(void) task =
        weft_spawn_on(runtime, weft_parallel_for(0, 100, fail_when_cancelled, nullptr));
    WAIT_UNTIL(started_count);
    weft_task_cancel(task);
    ASSERT_STATUS(weft_wait(task, nullptr), -EIO);
}

/* All the work is in the first two of a billion indices, which must run concurrently. */
static int synchronize_first_indices(void *, size_t begin, size_t)
{
    if (begin < 2) {
        started_count++;
        WAIT_UNTIL(started_count == 2);
    }
    return 0;
}

TEST(an_unbalanced_loop_distributes_its_expensive_indices)
{
    weft_runtime *runtime = new_pool(2);
    ASSERT_OK(
        COMPUTE(weft_parallel_for(0, 1000000000, synchronize_first_indices, nullptr), nullptr));
    weft_runtime_destroy(runtime);
}

static int count_indices(void *count, size_t begin, size_t end)
{
    *(atomic_size_t *)count += end - begin;
    return 0;
}

static int run_inner_loops(void *, size_t begin, size_t end)
{
    int status = 0;
    for (size_t i = begin; i < end && status == 0; i++) {
        atomic_size_t local = 0;
        status = weft_wait(weft_parallel_for(0, i, count_indices, &local), nullptr);
        visited_count += local;
    }
    return status;
}

TEST_POOLS(loops_nest_and_may_borrow_the_callers_locals)
{
    ASSERT_OK(COMPUTE(weft_parallel_for(0, 500, run_inner_loops, nullptr), nullptr));
    ck_assert_uint_eq(visited_count, 500 * 499 / 2);
    ASSERT_STATUS(weft_block_on(runtime,
                                weft_timeout(weft_parallel_for(SIZE_MAX / 2, SIZE_MAX,
                                                               run_inner_loops, nullptr),
                                             1000000),
                                nullptr),
                  -ETIMEDOUT);
}

static int return_positive_errno(void *user, size_t begin, size_t end)
{
    return user || begin < end ? EIO : 0;
}

TEST_ABORTS(a_positive_errno_aborts, "weft_parallel_for: 5 is not an error")
{
    (void)!weft_wait_on(new_pool(1), weft_parallel_for(0, 1, return_positive_errno, nullptr),
                        nullptr);
}

/* ---- Reductions ---- */

struct span {
    size_t begin, end;
    token *owned;
};

static atomic_long calls_until_failure;

static int make_span(void *user, size_t begin, size_t end, void *value)
{
    struct span *span = value;
    if (span->end || span->owned || --calls_until_failure == 0)
        return -EIO;
    while (user && begin == 0 && !weft_is_cancelled())
        started_count = 1;
    *span = (struct span){begin, end, token_new(0)};
    return 0;
}

static int join_spans(void *, void *left, void *right)
{
    struct span *first = left, *second = right;
    if (first->end != second->begin || --calls_until_failure == 0)
        return -EIO;
    first->end = second->end;
    return 0;
}

static void free_span(void *span)
{
    token_free(((struct span *)span)->owned);
}

static const weft_reducer span_reducer = {make_span, join_spans, free_span};

TEST_POOLS(a_reduction_combines_adjacent_ranges_in_order)
{
    FOR_EACH_SIZE (size) {
        struct span result;
        ASSERT_OK(COMPUTE(
            weft_parallel_reduce(SIZE_MAX - *size, SIZE_MAX, &span_reducer, nullptr, &result),
            nullptr));
        ck_assert(result.begin == SIZE_MAX - *size && result.end == SIZE_MAX);
        free_span(&result);
    }
    ASSERT_STATUS(
        COMPUTE(weft_parallel_reduce(1, 0, &span_reducer, nullptr, &(struct span){0}), nullptr),
        -EINVAL);
}

TEST_POOLS(a_reduction_that_fails_or_is_cancelled_destroys_every_value)
{
    struct span result;
    for (long failure_index = 1; failure_index < 2L * 20; failure_index++) {
        calls_until_failure = failure_index;
        ASSERT_STATUS(
            COMPUTE(weft_parallel_reduce(0, 20, &span_reducer, nullptr, &result), nullptr), -EIO);
        ck_assert(!result.owned && !get_live_token_count());
    }
    calls_until_failure = 0;
    for (int is_huge = 0; is_huge < 2; is_huge++) {
        started_count = 0;
        weft_future(void) task =
            weft_spawn_on(runtime, weft_parallel_reduce(0, is_huge ? SIZE_MAX : 1, &span_reducer,
                                                        &result, &result));
        WAIT_UNTIL(started_count);
        weft_task_cancel(task);
        ASSERT_STATUS(weft_wait(task, nullptr), -ECANCELED);
        ck_assert(!result.owned && !get_live_token_count());
    }
}

static int sum_reciprocals(void *, size_t begin, size_t end, void *sum)
{
    for (size_t i = begin; i < end; i++)
        *(float *)sum += 1 / (float)i;
    return 0;
}

static int add_floats(void *, void *left, void *right)
{
    *(float *)left += *(float *)right;
    return 0;
}

TEST(a_floating_point_sum_is_the_same_on_any_number_of_threads)
{
    float sums[8];
    for (size_t i = 0; i < 8; i++) {
        weft_runtime *runtime = new_pool(i + 1);
        ASSERT_OK(COMPUTE(weft_parallel_reduce(
                              1, 3000000, (&(weft_reducer){sum_reciprocals, add_floats, nullptr}),
                              nullptr, &sums[i]),
                          nullptr));
        ck_assert(sums[i] == sums[0] && sums[i] > 15.49 && sums[i] < 15.5);
        weft_runtime_destroy(runtime);
    }
}

struct histogram {
    size_t counts[1 << 14];
};

static int count_residues(void *, size_t begin, size_t end, void *value)
{
    for (size_t i = begin; i < end; i++)
        ((struct histogram *)value)->counts[i % (1 << 14)]++;
    return 0;
}

static int add_histograms(void *, void *left, void *right)
{
    for (size_t i = 0; i < 1 << 14; i++)
        ((struct histogram *)left)->counts[i] += ((struct histogram *)right)->counts[i];
    return 0;
}

TEST(large_values_need_no_stack_and_may_run_out_of_memory)
{
    static const weft_reducer reducer = {count_residues, add_histograms, nullptr};
    static struct histogram result;
    weft_runtime *runtime = new_runtime(2);
    ASSERT_OK(COMPUTE(weft_parallel_reduce(0, 3 << 14, &reducer, nullptr, &result), nullptr));
    ck_assert(result.counts[0] == 3 && result.counts[(1 << 14) - 1] == 3);
    limit_allocations(20);
    ASSERT_STATUS(COMPUTE(weft_parallel_reduce(0, 3 << 14, &reducer, nullptr, &result), nullptr),
                  -ENOMEM);
    limit_allocations(NO_LIMIT);
    weft_runtime_destroy(runtime);
}
