/* Nested actors: as tasks, as the children of a scope, and as the arms of a group. */
#include "soak.h"

constexpr int MAX_CHILDREN = 4;
constexpr int WIDE_ARM_COUNT = 20;

static WEFT_ASYNC((item *, item_destroy), run_actor_with_result, ((uint64_t, seed), (unsigned, depth)))
{
    WEFT_TRY(run_actor(my->seed, my->depth, item_new(0)));
    WEFT_RETURN(item_new(my->seed));
}
WEFT_END

WEFT_ASYNC(void, use_task, ((uint64_t, seed), (unsigned, depth)), ((weft_future(item *), task)),
           uint64_t child_seed; item *result; bool is_cancelled; int status;)
{
    my->child_seed = split_seed(&my->seed);
    my->task = random_one_in(&my->seed, 16)
                   ? weft_spawn_pinned(run_actor_with_result(my->child_seed, my->depth))
                   : weft_spawn(run_actor_with_result(my->child_seed, my->depth));
    WEFT_TRY(delay_randomly(split_seed(&my->seed)));
    switch (random_below(&my->seed, 6)) {
    case 0:
        WEFT_CHECK(weft_task_detach(weft_take(my->task)));
        WEFT_RETURN();
    case 1:
        weft_task_abandon(weft_take(my->task));
        WEFT_RETURN();
    case 2:
        weft_task_cancel(my->task);
        my->is_cancelled = true;
        break;
    case 3:
        WEFT_TRY(weft_task_wait(my->task));
        EXPECT(weft_task_is_done(my->task));
        break;
    default:
        break;
    }
    WEFT_AWAIT(my->status, my->result, my->task);
    if (my->status == -ECANCELED && my->is_cancelled)
        WEFT_RETURN();
    WEFT_CHECK(my->status);
    EXPECT_EQUAL(my->result->number, my->child_seed);
    item_receive(my->result);
}
WEFT_END

/* `running` points into the parent's frame. No other step fails with EDOM. */
static WEFT_ASYNC((item *, item_destroy), run_scope_child,
                  ((uint64_t, seed), (unsigned, depth), (atomic_long *, running)))
{
    add_relaxed(my->running, 1);
    WEFT_TRY(run_actor(split_seed(&my->seed), my->depth, item_new(0)));
    if (random_one_in(&my->seed, 8))
        WEFT_FAIL(-EDOM);
    WEFT_RETURN(item_new(0));
}
WEFT_FINALLY
{
    add_relaxed(my->running, -1);
}
WEFT_END

static WEFT_ASYNC(void, run_scope, ((uint64_t, seed), (unsigned, depth)),
                  weft_scope scope; atomic_long running; size_t child_count; item *result;
                  bool supervises;)
{
    my->supervises = random_one_in(&my->seed, 2);
    WEFT_SCOPE(&my->scope, .supervise = my->supervises, .keep_results = true,
               .limit = random_below(&my->seed, 3));
    my->child_count = 1 + random_below(&my->seed, MAX_CHILDREN);
    for (size_t i = 0; i < my->child_count; i++)
        WEFT_CHECK(weft_scope_spawn(
            &my->scope, run_scope_child(split_seed(&my->seed), my->depth, &my->running)));
    for (; my->child_count && random_one_in(&my->seed, 2); my->child_count--) {
        WEFT_TRY(my->result, weft_scope_next(item *, &my->scope));
        item_receive(my->result);
    }
    if (random_one_in(&my->seed, 4))
        weft_scope_cancel(&my->scope);
    if (!random_one_in(&my->seed, 4)) {
        WEFT_TRY(weft_scope_join(&my->scope));
        EXPECT_EQUAL(add_relaxed(&my->running, 0), 0);
    }
}
WEFT_FINALLY
{
    EXPECT_EQUAL(add_relaxed(&my->running, 0), 0);
}
WEFT_END

WEFT_ASYNC(void, use_scope, ((uint64_t, seed), (unsigned, depth)), int status;)
{
    WEFT_AWAIT(my->status, run_scope(my->seed, my->depth));
    WEFT_CHECK(my->status == -EDOM ? 0 : my->status);
}
WEFT_END

static WEFT_ASYNC((item *, item_destroy), return_after_delay,
                  ((uint64_t, seed), (item *, owned, item_release_unsent)))
{
    WEFT_TRY(random_one_in(&my->seed, 4) ? weft_shield(delay_randomly(my->seed))
                                         : delay_randomly(my->seed));
    WEFT_RETURN(weft_take(my->owned));
}
WEFT_END

WEFT_ASYNC(void, use_group, ((uint64_t, seed), (unsigned, depth)), size_t width;
           weft_future(item *) arms[WIDE_ARM_COUNT]; item *results[WIDE_ARM_COUNT];)
{
    my->width = random_one_in(&my->seed, 2) ? WIDE_ARM_COUNT : 3;
    my->arms[0] = run_actor_with_result(split_seed(&my->seed), my->depth);
    for (size_t i = 1; i < my->width; i++) {
        weft_future(item *) arm = return_after_delay(split_seed(&my->seed), item_new(i));
        my->arms[i] = random_one_in(&my->seed, 2) ? weft_spawn(arm) : arm;
    }
    if (random_one_in(&my->seed, 2)) {
        WEFT_TRY(my->results[0], weft_first_ok_all(my->arms, my->width));
        item_receive(my->results[0]);
        WEFT_RETURN();
    }
    WEFT_TRY(weft_try_join_all(my->arms, my->width, my->results));
    for (size_t i = 0; i < my->width; i++) {
        EXPECT(i == 0 || my->results[i]->number == i);
        item_receive(my->results[i]);
    }
}
WEFT_END
