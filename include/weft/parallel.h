/*
 * Parallel loops, on the compute pool of the context's runtime. Each is a future that starts as
 * weft_compute does. On the pool, weft_wait runs one at once, so they nest.
 *
 * A callback runs on any thread of the pool, beside others. One that returns a status returns 0 or
 * a negative errno: the first error stops new work, and is the future's once the rest has ended.
 *
 * Errors: as weft_compute.
 * Ownership: borrows its arguments, which may point into the caller's frame.
 * Cancellation: stops new work, and fails with -ECANCELED once the rest has ended.
 * Threads: any.
 */
#ifndef WEFT_PARALLEL_H
#define WEFT_PARALLEL_H

#include <weft/future.h>

/** Does the work for the indices from `begin` up to `end`. */
typedef int weft_range_function(void *user, size_t begin, size_t end);

/**
 * Calls `body` on ranges that are not empty, and that together cover [begin, end) once. It sizes
 * them by how long they take.
 *
 * Errors: also the first of `body`, or -EINVAL if `end` is before `begin`.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(3) weft_future(void)
weft_parallel_for(size_t begin, size_t end, weft_range_function *body, void *user);

/** How to reduce a range to one value. */
typedef struct weft_reducer {
    /** Makes a range's value, in a zeroed `*value`. If it fails, it leaves nothing to destroy. */
    int (*map)(void *user, size_t begin, size_t end, void *value);
    /** Adds the value of the next range to `*left`. Both are still destroyed if they are not the
     * result. */
    int (*combine)(void *user, void *left, void *right);
    /** Releases what a value holds. It may be NULL. */
    void (*destroy)(void *value);
} weft_reducer;

/**
 * weft_future(void) weft_parallel_reduce(size_t begin, size_t end, const weft_reducer *reducer,
 *                                        void *user, T *result)
 *
 * Maps ranges, and combines neighbours. Which ranges, and in what order, depends on `begin` and
 * `end` alone: `combine` need not be commutative, and a floating-point sum is the same on any
 * number of threads. An empty range is mapped as it is.
 *
 * Errors: also the first of the reducer's, or -EINVAL if `end` is before `begin`. A failure leaves
 * `*result` zeroed.
 * Ownership: copies the reducer, and borrows `user` and `result`. The value there is the caller's.
 */
#define weft_parallel_reduce(begin, end, reducer, user, result)                                    \
    weft_parallel_reduce_(begin, end, reducer, user, result, sizeof *(result),                     \
                          __alignof__(*(result)))

/** As for qsort_r: negative, 0 or positive as `a` comes before, with or after `b`. */
typedef int weft_compare_function(const void *a, const void *b, void *user);

/**
 * A stable sort, with the arguments of qsort_r. It needs as much memory again as the items, and the
 * items that it compares may lie there. However it ends, and whatever `compare` returns, the array
 * holds each item once.
 *
 * Errors: also -EINVAL if the items' size overflows.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(4) weft_future(void)
weft_parallel_sort(void *items, size_t count, size_t size, weft_compare_function *compare,
                   void *user);

/* ---- Behind the macros ---- */

WEFT_API WEFT_MUST_USE weft_future(void) weft_parallel_reduce_(size_t begin, size_t end,
                                                               const weft_reducer *reducer,
                                                               void *user, void *result,
                                                               size_t size, size_t align);

#endif
