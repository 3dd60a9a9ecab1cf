/*
 * A stable merge sort that alternates between the items and a scratch array. Large merges are
 * parallel too.
 *
 * Each merge moves every item exactly once, even if the comparisons are inconsistent. After
 * cancellation, the remaining steps move items without comparing them.
 */
#include "parallel/status.h"

#include <stdckdint.h>
#include <string.h>

/* Thresholds in items, below which a fork or a check for sorted input costs more than it saves. */
constexpr size_t MIN_FORKED_SORT = 256;
constexpr size_t MIN_FORKED_MERGE = 8192;
constexpr size_t MIN_CHECKED_MERGE = 32;

struct sort;

/* Two sorted runs to merge, and their destination. */
struct merge {
    const char *left, *left_end;
    const char *right, *right_end;
    char *out;
};

/* The serial routines, specialized for one item size or generic. `sort` requires `count` >= 2. */
struct kernel {
    void (*sort)(const struct sort *sort, char *items, char *scratch, size_t count,
                 bool into_scratch);
    void (*merge)(const struct sort *sort, struct merge merge);
};

struct sort {
    size_t size;
    weft_compare_function *compare;
    void *user;
    const struct kernel *kernel;
};

static ALWAYS_INLINE size_t get_merge_bytes(const struct merge *merge)
{
    return (size_t)((merge->left_end - merge->left) + (merge->right_end - merge->right));
}

static void concatenate_runs(struct merge merge)
{
    size_t left_bytes = (size_t)(merge.left_end - merge.left);
    memcpy(merge.out, merge.left, left_bytes);
    memcpy(merge.out + left_bytes, merge.right, (size_t)(merge.right_end - merge.right));
}

/* Splits at the middle of the longer run. Leaves the first part in `*merge`, and returns the
 * second. */
static struct merge split_merge(const struct sort *sort, struct merge *merge)
{
    size_t size = sort->size;
    size_t left_count = (size_t)(merge->left_end - merge->left) / size;
    size_t right_count = (size_t)(merge->right_end - merge->right) / size;
    bool is_pivot_left = left_count >= right_count;
    const char *pivot =
        is_pivot_left ? merge->left + left_count / 2 * size : merge->right + right_count / 2 * size;
    const char *boundary = is_pivot_left ? merge->right : merge->left;
    for (size_t count = is_pivot_left ? right_count : left_count; count;) {
        const char *probe = boundary + count / 2 * size;
        /* For stability, equal items of the left run come first. */
        bool is_before = is_pivot_left ? sort->compare(pivot, probe, sort->user) > 0
                                       : sort->compare(probe, pivot, sort->user) <= 0;
        boundary = is_before ? probe + size : boundary;
        count = is_before ? count - count / 2 - 1 : count / 2;
    }
    struct merge second = *merge;
    second.left = merge->left_end = is_pivot_left ? pivot : boundary;
    second.right = merge->right_end = is_pivot_left ? boundary : pivot;
    second.out += (second.left - merge->left) + (second.right - merge->right);
    return second;
}

/* Returns all ones if `a` > `b`, and otherwise 0. A branch would be mispredicted half the time. */
static ALWAYS_INLINE uintptr_t get_greater_mask(const struct sort *sort, const char *a,
                                                const char *b)
{
    return -(uintptr_t)(sort->compare(a, b, sort->user) > 0);
}

static ALWAYS_INLINE const char *select_by_mask(uintptr_t mask, const char *if_set,
                                                const char *if_clear)
{
    return (const char *)((uintptr_t)if_clear ^ (((uintptr_t)if_clear ^ (uintptr_t)if_set) & mask));
}

/*
 * Each step depends on the previous one, so merging from both ends overlaps two dependency chains.
 * Neither run can be exhausted in fewer steps than the shorter one has items, so the inner loop
 * needs no bounds checks.
 */
static ALWAYS_INLINE void merge_serially(const struct sort *sort, struct merge merge, size_t size)
{
    struct merge remaining = merge;
    char *out_end = merge.out + get_merge_bytes(&merge);
    if (get_merge_bytes(&merge) >= MIN_CHECKED_MERGE * size && merge.left < merge.left_end &&
        merge.right < merge.right_end &&
        !get_greater_mask(sort, merge.left_end - size, merge.right)) {
        concatenate_runs(merge);
        return;
    }
    for (ptrdiff_t span; (span = MIN(remaining.left_end - remaining.left,
                                     remaining.right_end - remaining.right));) {
        if (unlikely(span < 0)) { /* the comparison function is inconsistent */
            concatenate_runs(merge);
            return;
        }
        for (char *stop = remaining.out + span; remaining.out < stop; remaining.out += size) {
            uintptr_t takes_right = get_greater_mask(sort, remaining.left, remaining.right);
            memcpy(remaining.out, select_by_mask(takes_right, remaining.right, remaining.left),
                   size);
            remaining.left += size & ~takes_right;
            remaining.right += size & takes_right;

            uintptr_t takes_left =
                get_greater_mask(sort, remaining.left_end - size, remaining.right_end - size);
            memcpy(out_end -= size,
                   select_by_mask(takes_left, remaining.left_end, remaining.right_end) - size,
                   size);
            remaining.left_end -= size & takes_left;
            remaining.right_end -= size & ~takes_left;
        }
    }
    if (remaining.out + size == out_end)
        memcpy(remaining.out,
               remaining.left < remaining.left_end ? remaining.left : remaining.right, size);
    else if (remaining.out < out_end)
        concatenate_runs(remaining);
}

/* The halves of a run are sorted into the array that is not the run's destination. */
static ALWAYS_INLINE struct merge make_merge_of_halves(char *items, char *scratch, size_t count,
                                                       bool into_scratch, size_t size)
{
    const char *source = into_scratch ? items : scratch;
    const char *middle = source + count / 2 * size;
    return (struct merge){source, middle, middle, source + count * size,
                          into_scratch ? scratch : items};
}

static ALWAYS_INLINE void sort_one_or_two(const struct sort *sort, char *items, char *scratch,
                                          size_t count, bool into_scratch, size_t size)
{
    size_t swap = count == 2 ? size & get_greater_mask(sort, items, items + size) : 0;
    memcpy(scratch, items + swap, size);
    if (count == 2)
        memcpy(scratch + size, items + size - swap, size);
    if (!into_scratch && count == 2)
        memcpy(items, scratch, 2 * size);
}

static ALWAYS_INLINE void sort_serially(const struct sort *sort, char *items, char *scratch,
                                        size_t count, bool into_scratch, size_t size)
{
    DEBUG_ASSERT(count >= 2);
    size_t half = count / 2;
    char *right_items = items + half * size, *right_scratch = scratch + half * size;
    if (count > 4) {
        sort->kernel->sort(sort, items, scratch, half, !into_scratch);
        sort->kernel->sort(sort, right_items, right_scratch, count - half, !into_scratch);
    } else {
        sort_one_or_two(sort, items, scratch, half, !into_scratch, size);
        sort_one_or_two(sort, right_items, right_scratch, count - half, !into_scratch, size);
    }
    merge_serially(sort, make_merge_of_halves(items, scratch, count, into_scratch, size), size);
}

#define DEFINE_KERNEL(name, size)                                                                  \
    static void sort_##name(const struct sort *sort, char *items, char *scratch, size_t count,     \
                            bool into_scratch)                                                     \
    {                                                                                              \
        sort_serially(sort, items, scratch, count, into_scratch, size);                            \
    }                                                                                              \
    static void merge_##name(const struct sort *sort, struct merge merge)                          \
    {                                                                                              \
        merge_serially(sort, merge, size);                                                         \
    }                                                                                              \
    static const struct kernel kernel_##name = {sort_##name, merge_##name}

DEFINE_KERNEL(4, (size_t)4);
DEFINE_KERNEL(8, (size_t)8);
DEFINE_KERNEL(16, (size_t)16);
DEFINE_KERNEL(any, sort->size);

static WEFT_FORKABLE(void, merge_runs, ((const struct sort *, sort), (struct merge, merge)));

static void merge_runs(const struct sort *sort, struct merge merge)
{
    if (weft_is_cancelled()) {
        concatenate_runs(merge);
    } else if (get_merge_bytes(&merge) / sort->size < MIN_FORKED_MERGE) {
        sort->kernel->merge(sort, merge);
    } else {
        WEFT_FORK(second, merge_runs, sort, split_merge(sort, &merge));
        merge_runs(sort, merge);
        WEFT_JOIN(second);
    }
}

static WEFT_FORKABLE(void, sort_run,
                     ((const struct sort *, sort), (char *, items), (char *, scratch),
                      (size_t, count), (bool, into_scratch)));

static void sort_run(const struct sort *sort, char *items, char *scratch, size_t count,
                     bool into_scratch)
{
    if (weft_is_cancelled()) {
        if (into_scratch)
            memcpy(scratch, items, count * sort->size);
    } else if (count < MIN_FORKED_SORT) {
        sort->kernel->sort(sort, items, scratch, count, into_scratch);
    } else {
        size_t half = count / 2;
        WEFT_FORK(right, sort_run, sort, items + half * sort->size, scratch + half * sort->size,
                  count - half, !into_scratch);
        sort_run(sort, items, scratch, half, !into_scratch);
        WEFT_JOIN(right);
        merge_runs(sort, make_merge_of_halves(items, scratch, count, into_scratch, sort->size));
    }
}

/* An item's alignment divides its size and its address. */
static size_t get_item_alignment(const void *items, size_t size)
{
    size_t bits = (uintptr_t)items | size;
    return bits & -bits;
}

WEFT_ASYNC(void, weft_parallel_sort,
           ((void *, items), (size_t, count), (size_t, size), (weft_compare_function *, compare),
            (void *, user)),
           struct sort sort; char *scratch; size_t bytes;)
{
    if (ckd_mul(&my->bytes, my->count, my->size))
        WEFT_FAIL(-EINVAL);
    if (my->count < 2 || !my->size)
        WEFT_RETURN();
    my->scratch = weft_alloc(my->bytes, get_item_alignment(my->items, my->size));
    WEFT_CHECK(my->scratch ? 0 : -ENOMEM);
    my->sort = (struct sort){my->size, my->compare, my->user,
                             my->size == 4    ? &kernel_4
                             : my->size == 8  ? &kernel_8
                             : my->size == 16 ? &kernel_16
                                              : &kernel_any};
    WEFT_TRY(weft_compute(sort_run, &my->sort, my->items, my->scratch, my->count, false));
}
WEFT_FINALLY
{
    weft_free(my->scratch, my->bytes, get_item_alignment(my->items, my->size));
}
WEFT_END
