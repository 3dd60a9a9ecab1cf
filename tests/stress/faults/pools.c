/* Blocking jobs, fork-join and the parallel loops. */
#include "sweep.h"

constexpr int ITEM_COUNT = 5000;
constexpr int SUMMED_COUNT = 16;

static WEFT_ASYNC(void, increment_total, ((int *, total)))
{
    ++*my->total;
}
WEFT_END

static WEFT_ASYNC(void, run_blocking_jobs, (), ((weft_future(token *), first), (weft_future(int), second)),
                  int total;)
{
    my->first = weft_spawn_blocking(return_token(token_new(0)));
    my->second = weft_spawn_blocking(return_int(2));
    WEFT_TRY(my->total, my->second);
    WEFT_TRY(my->first);
    WEFT_TRY(weft_run_blocking(increment_total(&my->total)));
    EXPECT_EQUAL(my->total, 3);
}
WEFT_END
SWEEP(run_blocking_jobs, NO_SECONDARY_ERRORS)

static WEFT_FORKABLE(int, fibonacci, ((int, n)));

static int fibonacci(int n)
{
    if (n < 2)
        return n;
    WEFT_FORK(left, fibonacci, n - 1);
    int right = fibonacci(n - 2);
    return WEFT_JOIN(left) + right;
}

static WEFT_ASYNC(void, run_fork_join, (), int result;)
{
    WEFT_TRY(my->result, weft_compute(fibonacci, 15));
    EXPECT_EQUAL(my->result, 610);
}
WEFT_END
SWEEP(run_fork_join, NO_SECONDARY_ERRORS)

static int run_background_fork_join(weft_config config)
{
    config.compute_in_background = true;
    config.compute_threads = 1;
    return run_on_new_runtime(config, run_fork_join);
}
/* A background thread is scheduled rarely under load, so each run is slow. */
SWEEP_FUNCTION(run_background_fork_join, .only_call = "pthread_setschedparam")

static int fill_descending(void *items, size_t begin, size_t end)
{
    for (size_t i = begin; i < end; i++)
        ((int *)items)[i] += ITEM_COUNT - (int)i;
    return 0;
}

static int compare_ints(const void *a, const void *b, void *)
{
    return *(const int *)a - *(const int *)b;
}

/* Too large for the reduction's stack storage. The token detects leaks. */
struct sum {
    long total;
    token *owned;
    char padding[512];
};

static int sum_range(void *items, size_t begin, size_t end, void *value)
{
    struct sum *sum = value;
    sum->owned = token_new(0);
    while (begin < end)
        sum->total += ((int *)items)[begin++];
    return 0;
}

static int add_sums(void *, void *left, void *right)
{
    ((struct sum *)left)->total += ((struct sum *)right)->total;
    return 0;
}

static void destroy_sum(void *value)
{
    token_free(((struct sum *)value)->owned);
}

static WEFT_ASYNC(void, run_parallel_loops, (), int items[ITEM_COUNT]; struct sum sum;)
{
    static const weft_reducer sum_reducer = {sum_range, add_sums, destroy_sum};
    WEFT_TRY(weft_parallel_for(0, ITEM_COUNT, fill_descending, my->items));
    WEFT_TRY(weft_parallel_sort(my->items, ITEM_COUNT, sizeof(int), compare_ints, nullptr));
    for (int i = 0; i < ITEM_COUNT; i++)
        EXPECT_EQUAL(my->items[i], i + 1);
    WEFT_TRY(weft_parallel_reduce(0, SUMMED_COUNT, &sum_reducer, my->items, &my->sum));
    destroy_sum(&my->sum);
    EXPECT_EQUAL(my->sum.total, SUMMED_COUNT * (SUMMED_COUNT + 1) / 2);
}
WEFT_END
SWEEP(run_parallel_loops, NO_SECONDARY_ERRORS)
