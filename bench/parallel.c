/* The parallel suite, on Weft. */
#include "kernels/kernels.h"
#include "workloads.h"

#include <err.h>
#include <stdlib.h>

static inline WEFT_FORKABLE(uint64_t, fib, ((unsigned, n)));

static uint64_t fib(unsigned n)
{
    if (n < 2)
        return n;
    WEFT_FORK(left, fib, n - 1);
    uint64_t right = fib(n - 2);
    return WEFT_JOIN(left) + right;
}

static WEFT_FORKABLE(uint64_t, queens, ((struct board, board)));

static uint64_t queens(struct board board)
{
    if (board.rows_left <= SERIAL_ROWS)
        return queens_serially(board);
    WEFT_FORKS(tries, queens, 32);
    int count = 0;
    for (uint32_t columns = safe_columns(board); columns; columns &= columns - 1)
        WEFT_FORK_AT(tries, count++, with_queen(board, columns & -columns));
    uint64_t solutions = 0;
    while (count)
        solutions += WEFT_JOIN(tries, --count);
    return solutions;
}

static int multiply_tiles(void *problem, size_t begin, size_t end)
{
    for (size_t tile = begin; tile < end; tile++)
        multiply_tile(problem, tile);
    return 0;
}

static WEFT_FORKABLE(void, merge, ((const struct merge *, whole)));

static void merge(const struct merge *whole)
{
    struct merge halves[2];
    if (!merge_or_split(whole, halves))
        return;
    WEFT_FORK(second, merge, &halves[1]);
    merge(&halves[0]);
    WEFT_JOIN(second);
}

static WEFT_FORKABLE(void, merge_sort, ((const struct run *, run)));

static void merge_sort(const struct run *run)
{
    struct run halves[2];
    struct merge merge_step;
    if (!sort_or_split(run, halves, &merge_step))
        return;
    WEFT_FORK(second, merge_sort, &halves[1]);
    merge_sort(&halves[0]);
    WEFT_JOIN(second);
    merge(&merge_step);
}

static WEFT_FORKABLE(uint64_t, count_nodes, ((uint64_t, node)));

static uint64_t count_nodes(uint64_t node)
{
    uint64_t children[2];
    if (!expand_node(node, children))
        return 1;
    WEFT_FORK(second, count_nodes, children[1]);
    uint64_t first = count_nodes(children[0]);
    return 1 + first + WEFT_JOIN(second);
}

static int count_trees(void *, size_t begin, size_t end, void *value)
{
    for (size_t root = begin; root < end; root++)
        *(uint64_t *)value += count_nodes(root);
    return 0;
}

static int sum_mixes(void *, size_t begin, size_t end, void *value)
{
    uint64_t sum = 0;
    for (size_t i = begin; i < end; i++)
        sum += mix(i);
    *(uint64_t *)value = sum;
    return 0;
}

static int add(void *, void *left, void *right)
{
    *(uint64_t *)left += *(uint64_t *)right;
    return 0;
}

static weft_runtime *runtime;

static void must(int status)
{
    if ((errno = -status))
        err(EXIT_FAILURE, nullptr);
}

static void start(unsigned threads)
{
    must(
        weft_runtime_new(&runtime, &(weft_config){.workers = threads, .compute_threads = threads}));
}

static int run(struct problem *problem)
{
    size_t size = problem->size;
    struct run whole = {problem->items, problem->scratch, size, false};
    weft_reducer sum = {.map = problem->kernel == TREE ? count_trees : sum_mixes, .combine = add};
    switch (problem->kernel) {
    case FORK_FIB:
        return weft_wait_on(runtime, weft_compute(fib, (unsigned)size), &problem->answer);
    case QUEENS:
        return weft_wait_on(runtime, weft_compute(queens, empty_board(size)), &problem->answer);
    case MATMUL:
        return weft_wait_on(
            runtime, weft_parallel_for(0, tile_count(problem), multiply_tiles, problem), nullptr);
    case MERGE_SORT:
        return weft_wait_on(runtime, weft_compute(merge_sort, &whole), nullptr);
    case LIBRARY_SORT:
        return weft_wait_on(
            runtime,
            weft_parallel_sort(problem->items, size, sizeof(uint32_t), compare_items, nullptr),
            nullptr);
    default:
        return weft_wait_on(runtime, weft_parallel_reduce(0, size, &sum, nullptr, &problem->answer),
                            nullptr);
    }
}

static bool solve(struct problem *problem)
{
    must(run(problem));
    return true;
}

int run_kernel(int argc, char **argv)
{
    int status = kernel_main(argc, argv, &(struct solver){start, solve});
    weft_runtime_destroy(runtime);
    return status;
}

static int compute_slice(void *, size_t begin, size_t end)
{
    compute_for(WEFT_MICROSECONDS(100) * (weft_duration)(end - begin));
    return 0;
}

WEFT_ASYNC(uint64_t, while_saturated, ((weft_future(uint64_t), workload)),
           weft_slot(uint64_t) result;)
{
    WEFT_TRY(weft_select_biased(weft_parallel_for(0, SIZE_MAX, compute_slice, nullptr),
                                weft_into(&my->result, my->workload)));
    WEFT_CHECK(my->result.status);
    WEFT_RETURN(my->result.value);
}
WEFT_END
