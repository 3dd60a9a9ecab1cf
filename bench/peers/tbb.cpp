// The parallel suite on oneTBB.
#include "kernels/kernels.h"

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_invoke.h>
#include <tbb/parallel_reduce.h>
#include <tbb/parallel_sort.h>
#include <tbb/task_group.h>

static inline uint64_t fib(unsigned n)
{
    if (n < 2)
        return n;
    uint64_t left = 0, right = 0;
    tbb::parallel_invoke([&] { left = fib(n - 1); }, [&] { right = fib(n - 2); });
    return left + right;
}

static uint64_t queens(board present)
{
    if (present.rows_left <= SERIAL_ROWS)
        return queens_serially(present);
    uint64_t found[32] = {};
    int count = 0;
    tbb::task_group tries;
    for (uint32_t columns = safe_columns(present); columns; columns &= columns - 1, count++)
        tries.run([=, &found] { found[count] = queens(with_queen(present, columns & -columns)); });
    tries.wait();
    uint64_t solutions = 0;
    while (count)
        solutions += found[--count];
    return solutions;
}

static void merge_runs(const merge *whole)
{
    merge halves[2];
    if (merge_or_split(whole, halves))
        tbb::parallel_invoke([&] { merge_runs(&halves[1]); }, [&] { merge_runs(&halves[0]); });
}

static void merge_sort(const run *whole)
{
    run halves[2];
    merge merge_step;
    if (!sort_or_split(whole, halves, &merge_step))
        return;
    tbb::parallel_invoke([&] { merge_sort(&halves[1]); }, [&] { merge_sort(&halves[0]); });
    merge_runs(&merge_step);
}

static uint64_t count_nodes(uint64_t node)
{
    uint64_t children[2], first = 0, second = 0;
    if (expand_node(node, children))
        tbb::parallel_invoke([&] { second = count_nodes(children[1]); },
                             [&] { first = count_nodes(children[0]); });
    return 1 + first + second;
}

template <uint64_t term(uint64_t)> static uint64_t sum_below(uint64_t size)
{
    auto add_range = [](const tbb::blocked_range<uint64_t> &range, uint64_t sum) {
        for (uint64_t i = range.begin(); i < range.end(); i++)
            sum += term(i);
        return sum;
    };
    return tbb::parallel_reduce(tbb::blocked_range<uint64_t>(0, size), uint64_t{0}, add_range,
                                std::plus<>());
}

static bool solve(problem *given)
{
    const run whole = {given->items, given->scratch, given->size, false};
    switch (given->kernel) {
    case FORK_FIB:
        given->answer = fib(static_cast<unsigned>(given->size));
        break;
    case QUEENS:
        given->answer = queens(empty_board(given->size));
        break;
    case MATMUL:
        tbb::parallel_for(size_t{0}, tile_count(given),
                          [=](size_t tile) { multiply_tile(given, tile); });
        break;
    case MERGE_SORT:
        merge_sort(&whole);
        break;
    case TREE:
        given->answer = sum_below<count_nodes>(given->size);
        break;
    case REDUCE:
        given->answer = sum_below<mix>(given->size);
        break;
    default:
        tbb::parallel_sort(given->items, given->items + given->size);
    }
    return true;
}

static void start(unsigned threads)
{
    static const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
}

int main(int argc, char **argv)
{
    const solver with_tbb = {start, solve};
    return kernel_main(argc, argv, &with_tbb);
}
