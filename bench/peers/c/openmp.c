/* The parallel suite on OpenMP tasks. Built without OpenMP, it is the serial program. */
#include "kernels/kernels.h"

#include <stdlib.h>

#ifdef _OPENMP
#define OMP(directive) _Pragma(#directive)
#else
#define OMP(directive)
#endif

static unsigned team;

/* clang-format off */

static inline uint64_t fib(unsigned n)
{
    if (n < 2)
        return n;
    uint64_t left;
    OMP(omp task shared(left))
    left = fib(n - 1);
    uint64_t right = fib(n - 2);
    OMP(omp taskwait)
    return left + right;
}

static uint64_t queens(struct board board)
{
    if (board.rows_left <= SERIAL_ROWS)
        return queens_serially(board);
    uint64_t found[32];
    int count = 0;
    for (uint32_t columns = safe_columns(board); columns; columns &= columns - 1, count++) {
        OMP(omp task shared(found))
        found[count] = queens(with_queen(board, columns & -columns));
    }
    OMP(omp taskwait)
    uint64_t solutions = 0;
    while (count)
        solutions += found[--count];
    return solutions;
}

static void merge(const struct merge *whole)
{
    struct merge halves[2];
    if (!merge_or_split(whole, halves))
        return;
    OMP(omp task shared(halves))
    merge(&halves[1]);
    merge(&halves[0]);
    OMP(omp taskwait)
}

static void merge_sort(const struct run *run)
{
    struct run halves[2];
    struct merge merge_step;
    if (!sort_or_split(run, halves, &merge_step))
        return;
    OMP(omp task shared(halves))
    merge_sort(&halves[1]);
    merge_sort(&halves[0]);
    OMP(omp taskwait)
    merge(&merge_step);
}

static uint64_t count_nodes(uint64_t node)
{
    uint64_t children[2], second;
    if (!expand_node(node, children))
        return 1;
    OMP(omp task shared(second))
    second = count_nodes(children[1]);
    uint64_t first = count_nodes(children[0]);
    OMP(omp taskwait)
    return 1 + first + second;
}

/* With more tasks than this, libgomp runs the whole loop on one thread. */
#define LOOP_TASKS (32 * team)

static uint64_t run(struct problem *problem)
{
    uint64_t size = problem->size, sum = 0;
    size_t tiles = tile_count(problem);
    switch (problem->kernel) {
    case FORK_FIB:
        return fib((unsigned)size);
    case QUEENS:
        return queens(empty_board(size));
    case MATMUL:
        OMP(omp taskloop num_tasks(LOOP_TASKS))
        for (size_t tile = 0; tile < tiles; tile++)
            multiply_tile(problem, tile);
        return 0;
    case MERGE_SORT:
        merge_sort(&(struct run){problem->items, problem->scratch, size, false});
        return 0;
    case TREE:
        OMP(omp taskloop reduction(+ : sum) num_tasks(LOOP_TASKS))
        for (uint64_t root = 0; root < size; root++)
            sum += count_nodes(root);
        return sum;
    case REDUCE:
        OMP(omp taskloop reduction(+ : sum) num_tasks(LOOP_TASKS))
        for (uint64_t i = 0; i < size; i++)
            sum += mix(i);
        return sum;
    default:
        qsort_r(problem->items, size, sizeof(uint32_t), compare_items, nullptr);
        return 0;
    }
}

static bool solve(struct problem *problem)
{
#ifdef _OPENMP
    if (problem->kernel == LIBRARY_SORT)
        return false;
#endif
    OMP(omp parallel num_threads(team))
    OMP(omp single)
    problem->answer = run(problem);
    return true;
}

/* clang-format on */

static void start(unsigned threads)
{
    team = threads;
}

int main(int argc, char **argv)
{
    return kernel_main(argc, argv, &(struct solver){start, solve});
}
