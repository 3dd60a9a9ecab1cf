#include "kernels.h"

#include <string.h>

constexpr int TILE = 32;
constexpr int SERIAL_SORT = 32;
constexpr int SERIAL_MERGE = 2048;
constexpr int NODE_ROUNDS = 32;
constexpr int BRANCH_PER_MILLE =
    495; /* so a tree has 100 nodes on average, and a few have 10,000 */

struct board empty_board(uint64_t size)
{
    return (struct board){.free = (1U << size) - 1, .rows_left = (int)size};
}

uint64_t queens_serially(struct board board)
{
    uint64_t solutions = !board.rows_left;
    for (uint32_t columns = safe_columns(board); columns; columns &= columns - 1)
        solutions += queens_serially(with_queen(board, columns & -columns));
    return solutions;
}

size_t tile_count(const struct problem *problem)
{
    return (problem->size / TILE) * (problem->size / TILE);
}

void multiply_tile(const struct problem *problem, size_t tile)
{
    size_t n = problem->size;
    size_t top = tile % (n / TILE) * TILE, left = tile / (n / TILE) * TILE;
    alignas(64) double sums[TILE][TILE] = {0};
    for (size_t k = 0; k < n; k++) {
        const double *b = &problem->b[k * n + left];
        for (size_t i = 0; i < TILE; i++) {
            double a = problem->a[(top + i) * n + k];
            for (size_t j = 0; j < TILE; j++)
                sums[i][j] += a * b[j];
        }
    }
    for (size_t i = 0; i < TILE; i++)
        memcpy(&problem->product[(top + i) * n + left], sums[i], sizeof sums[i]);
}

bool sort_or_split(const struct run *run, struct run halves[2], struct merge *merge_step)
{
    uint32_t *to = run->into_scratch ? run->scratch : run->items;
    if (run->count <= SERIAL_SORT) {
        for (size_t i = 0; i < run->count; i++) {
            uint32_t item = run->items[i];
            size_t at = i;
            for (; at && to[at - 1] > item; at--)
                to[at] = to[at - 1];
            to[at] = item;
        }
        return false;
    }
    size_t half = run->count / 2;
    const uint32_t *from = run->into_scratch ? run->items : run->scratch;
    halves[0] = (struct run){run->items, run->scratch, half, !run->into_scratch};
    halves[1] =
        (struct run){run->items + half, run->scratch + half, run->count - half, !run->into_scratch};
    *merge_step = (struct merge){from, from + half, half, run->count - half, to};
    return true;
}

bool merge_or_split(const struct merge *merge, struct merge halves[2])
{
    struct merge m =
        merge->lefts >= merge->rights
            ? *merge
            : (struct merge){merge->right, merge->left, merge->rights, merge->lefts, merge->out};
    size_t i = 0, j = 0;
    if (m.lefts + m.rights <= SERIAL_MERGE) {
        while (i < m.lefts && j < m.rights) {
            bool takes_right = m.right[j] < m.left[i];
            m.out[i + j] = takes_right ? m.right[j] : m.left[i];
            j += takes_right;
            i += !takes_right;
        }
        memcpy(m.out + i + j, m.left + i, (m.lefts - i) * sizeof *m.out);
        memcpy(m.out + m.lefts + j, m.right + j, (m.rights - j) * sizeof *m.out);
        return false;
    }
    i = m.lefts / 2;
    for (size_t end = m.rights; j < end;) {
        size_t probe = j + (end - j) / 2;
        if (m.right[probe] < m.left[i])
            j = probe + 1;
        else
            end = probe;
    }
    halves[0] = (struct merge){m.left, m.right, i, j, m.out};
    halves[1] = (struct merge){m.left + i, m.right + j, m.lefts - i, m.rights - j, m.out + i + j};
    return true;
}

int compare_items(const void *a, const void *b, void *)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

bool expand_node(uint64_t node, uint64_t children[2])
{
    for (int i = 0; i < NODE_ROUNDS; i++)
        node = mix(node + 1);
    children[0] = node;
    children[1] = ~node;
    return node % 1000 < BRANCH_PER_MILLE;
}
