/* Blocking jobs and computations, which own their arguments or borrow the caller's frame. */
#include "soak.h"

constexpr int INDEX_COUNT = 512;

static WEFT_ASYNC((item *, item_destroy), forward_item,
                  ((uint64_t, seed), (item *, owned, item_destroy)))
{
    if (random_one_in(&my->seed, 2))
        WEFT_TRY(use_semaphore(my->seed));
    else
        usleep((useconds_t)(random_duration(&my->seed) / 1000));
    WEFT_RETURN(weft_take(my->owned));
}
WEFT_END

static WEFT_ASYNC(void, increment_borrowed, ((uint64_t, seed), (int *, visits)))
{
    ++*my->visits;
    usleep((useconds_t)(random_duration(&my->seed) / 1000));
    ++*my->visits;
}
WEFT_END

WEFT_ASYNC(void, use_blocking_pool, ((uint64_t, seed)), ((weft_future(item *), job)),
           item *result; int visits;)
{
    if (random_one_in(&my->seed, 2)) {
        WEFT_TRY(weft_run_blocking(increment_borrowed(my->seed, &my->visits)));
        EXPECT_EQUAL(my->visits, 2);
        WEFT_RETURN();
    }
    my->job = weft_spawn_blocking(forward_item(split_seed(&my->seed), item_new(1)));
    WEFT_TRY(delay_randomly(split_seed(&my->seed)));
    if (random_one_in(&my->seed, 4))
        WEFT_RETURN(); /* which abandons it */
    WEFT_TRY(my->result, my->job);
    EXPECT_EQUAL(my->result->number, 1);
    item_receive(my->result);
}
WEFT_FINALLY
{
    EXPECT(my->visits != 1);
}
WEFT_END

static WEFT_FORKABLE(size_t, count_leaves, ((size_t, depth)));

static size_t count_leaves(size_t depth)
{
    if (!depth)
        return 1;
    WEFT_FORK(left, count_leaves, depth - 1);
    size_t right = count_leaves(depth - 1);
    return WEFT_JOIN(left) + right;
}

static int visit_range(void *visits, size_t begin, size_t end)
{
    while (begin < end)
        ((char *)visits)[begin++]++;
    return 0;
}

WEFT_ASYNC(void, use_compute_pool, ((uint64_t, seed)), size_t depth, leaves, fully_visited;
           char visits[INDEX_COUNT];)
{
    if (random_one_in(&my->seed, 2)) {
        my->depth = random_below(&my->seed, 12);
        WEFT_TRY(my->leaves, weft_compute(count_leaves, my->depth));
        EXPECT_EQUAL(my->leaves, (size_t)1 << my->depth);
    } else {
        WEFT_TRY(weft_parallel_for(0, INDEX_COUNT, visit_range, my->visits));
        my->fully_visited = INDEX_COUNT;
    }
}
WEFT_FINALLY
{
    for (size_t i = 0; i < INDEX_COUNT; i++)
        EXPECT(my->visits[i] == 1 || (my->visits[i] == 0 && i >= my->fully_visited));
}
WEFT_END
