/*
 * The parallel suite's inputs, serial leaves and checks. Every program links these same objects, so
 * they differ only in how they share the work out. docs/benchmarks.md defines the kernels.
 */
#ifndef BENCH_KERNELS_H
#define BENCH_KERNELS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum kernel { FORK_FIB, QUEENS, MATMUL, MERGE_SORT, TREE, REDUCE, LIBRARY_SORT, KERNEL_COUNT };

struct problem {
    enum kernel kernel;
    uint64_t size;
    uint64_t answer;           /* of the kernels that count */
    double *a, *b, *product;   /* matmul */
    uint32_t *items, *scratch; /* the sorts */
};

/* How one program solves them. `solve` returns false for a kernel that it lacks. */
struct solver {
    void (*start)(unsigned threads);
    bool (*solve)(struct problem *problem);
};

/* Returns KERNEL_COUNT if there is none by that name. */
enum kernel find_kernel(const char *name);

/* Takes the command line of weft-bench, and returns the exit status. */
int kernel_main(int argc, char **argv, const struct solver *solver);

/* ---- queens: a bit for each column that is still free, and each that is attacked along a diagonal
 * ---- */

struct board {
    uint32_t free, rising, falling;
    int rows_left;
};

constexpr int SERIAL_ROWS = 7;

static inline uint32_t safe_columns(struct board board)
{
    return board.free & ~(board.rising | board.falling);
}

static inline struct board with_queen(struct board board, uint32_t column)
{
    struct board next = {board.free ^ column, (board.rising | column) << 1,
                         (board.falling | column) >> 1, board.rows_left - 1};
    return next;
}

struct board empty_board(uint64_t size);
uint64_t queens_serially(struct board board);

/* ---- matmul ---- */

size_t tile_count(const struct problem *problem);
void multiply_tile(const struct problem *problem, size_t tile);

/* ---- merge_sort ---- */

/* It is sorted from `items` into `scratch`, or back into `items`. */
struct run {
    uint32_t *items, *scratch;
    size_t count;
    bool into_scratch;
};

struct merge {
    const uint32_t *left, *right;
    size_t lefts, rights;
    uint32_t *out;
};

/* Each does a small job and returns false, or else halves it and returns true. */
bool sort_or_split(const struct run *run, struct run halves[2], struct merge *merge_step);
bool merge_or_split(const struct merge *merge, struct merge halves[2]);

int compare_items(const void *a, const void *b, void *);

/* ---- tree and reduce ---- */

static inline uint64_t mix(uint64_t x)
{
    x = (x ^ x >> 31) * 0x9e3779b97f4a7c15;
    return x ^ x >> 29;
}

/* Returns whether the node has its two children. The roots are 0 to SIZE - 1. */
bool expand_node(uint64_t node, uint64_t children[2]);

#ifdef __cplusplus
}
#endif

#endif
