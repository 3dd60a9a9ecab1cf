/* The reduction tree must not depend on timing, so the grain depends only on the index count. */
#include "base/memory.h"
#include "parallel/grain.h"
#include "parallel/status.h"

#include <string.h>

/* Enough ranges to balance the load, each long enough to amortize a fork and short enough to
 * cancel. */
constexpr struct grain_limits limits = {
    .default_size = 4096, .min_range_count = 256, .max_range_count = 16384, .max_size = 65536};

struct reduction {
    weft_reducer reducer;
    void *user;
    weft_type value;
    size_t grain;
    loop_status status;
};

static void destroy_value(const struct reduction *reduction, void *value)
{
    if (reduction->reducer.destroy)
        reduction->reducer.destroy(value);
}

static bool record_reducer_status(struct reduction *reduction, int status)
{
    return record_status(&reduction->status, status, "weft_parallel_reduce");
}

/* Returns whether `value` now holds a value, which the caller must destroy. */
static WEFT_FORKABLE(bool, reduce_range,
                     ((struct reduction *, reduction), (size_t, begin), (size_t, end),
                      (void *, value)));

static bool reduce_range(struct reduction *reduction, size_t begin, size_t end, void *value)
{
    if (should_stop(&reduction->status))
        return false;
    if (end - begin <= reduction->grain) {
        memset(value, 0, reduction->value.size);
        return record_reducer_status(reduction,
                                     reduction->reducer.map(reduction->user, begin, end, value));
    }

    size_t middle = begin + (end - begin) / 2;
    /* On the heap, since a value may be too large for the stack. */
    void *right_value = block_alloc(reduction->value.size, reduction->value.align);
    if (!right_value)
        return record_reducer_status(reduction, -ENOMEM);
    WEFT_FORK(right, reduce_range, reduction, middle, end, right_value);
    bool has_left = reduce_range(reduction, begin, middle, value);
    bool has_right = WEFT_JOIN(right);

    bool has_combined =
        has_left && has_right &&
        record_reducer_status(reduction,
                              reduction->reducer.combine(reduction->user, value, right_value));
    if (has_right)
        destroy_value(reduction, right_value);
    block_free(right_value, reduction->value.size, reduction->value.align);
    if (has_left && !has_combined)
        destroy_value(reduction, value);
    return has_combined;
}

/* A cancelled computation discards its return value, so WEFT_FINALLY reads `*has_result`
 * instead. */
static WEFT_FORKABLE(void, reduce_root,
                     ((struct reduction *, reduction), (size_t, begin), (size_t, end),
                      (void *, result), (bool *, has_result)));

static void reduce_root(struct reduction *reduction, size_t begin, size_t end, void *result,
                        bool *has_result)
{
    *has_result = reduce_range(reduction, begin, end, result);
}

static WEFT_ASYNC(void, parallel_reduce,
                  ((size_t, begin), (size_t, end), (weft_reducer, reducer), (void *, user),
                   (void *, result), (weft_type, value)),
                  struct reduction reduction; bool has_result;)
{
    if (my->end < my->begin)
        WEFT_FAIL(-EINVAL);
    my->reduction = (struct reduction){
        .reducer = my->reducer,
        .user = my->user,
        .value = my->value,
        .grain = choose_grain(limits, my->end - my->begin),
    };
    WEFT_TRY(
        weft_compute(reduce_root, &my->reduction, my->begin, my->end, my->result, &my->has_result));
}
WEFT_FINALLY
{
    WEFT_REPORT(shared_load(&my->reduction.status, relaxed));
    if (WEFT_EXIT_STATUS < 0) {
        if (my->has_result)
            destroy_value(&my->reduction, my->result);
        memset(my->result, 0, my->value.size);
    }
}
WEFT_END

weft_future(void) weft_parallel_reduce_(size_t begin, size_t end, const weft_reducer *reducer,
                                        void *user, void *result, size_t size, size_t align)
{
    memset(result, 0, size); /* in case the future is never polled */
    return parallel_reduce(begin, end, *reducer, user, result, (weft_type){size, align, nullptr});
}
