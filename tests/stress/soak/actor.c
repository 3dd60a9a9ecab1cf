#include "soak.h"

constexpr int MAX_DEPTH = 3;
constexpr int MAX_CHILD_STEPS = 5;

static atomic_long step_count, running_count;

long get_step_count(void)
{
    return add_relaxed(&step_count, 0);
}

WEFT_ASYNC(void, run_with_timeout, ((uint64_t, seed), (weft_future(void), step)),
           weft_instant deadline; bool expired; int status;)
{
    if (random_one_in(&my->seed, 2)) {
        WEFT_TRY(weft_select(my->step, delay_randomly(split_seed(&my->seed))));
        WEFT_RETURN();
    }
    my->deadline = weft_after(random_duration(&my->seed));
    WEFT_AWAIT(my->status, weft_timeout_at(my->step, my->deadline, &my->expired));
    EXPECT(!my->expired || weft_between(my->deadline, weft_now()) >= 0);
    WEFT_CHECK(my->expired ? 0 : my->status);
}
WEFT_END

static weft_future(void) make_random_step(uint64_t *seed, unsigned depth)
{
    static weft_future(void) (*const nested_steps[])(uint64_t, unsigned) = {use_task, use_task,
                                                                            use_scope, use_group};
    static weft_future(void) (*const unbounded_steps[])(uint64_t) = {
        try_send_items, try_receive_items, try_write_bytes, try_read_bytes};
    static weft_future(void) (*const bounded_steps[])(uint64_t) = {
        use_timers,        run_pipeline,     use_broadcast,   use_mutex,
        use_rwlock,        use_semaphore,    use_cond,        use_echo_server,
        use_blocking_pool, use_compute_pool, inspect_runtime,
    };
    uint64_t step_seed = split_seed(seed), timeout_seed = split_seed(seed);
    if (random_one_in(seed, 3))
        return run_with_timeout(
            timeout_seed,
            unbounded_steps[random_below(seed, COUNT_OF(unbounded_steps))](step_seed));
    weft_future(void) step =
        depth < MAX_DEPTH && random_one_in(seed, 4)
            ? nested_steps[random_below(seed, COUNT_OF(nested_steps))](step_seed, depth + 1)
            : bounded_steps[random_below(seed, COUNT_OF(bounded_steps))](step_seed);
    return random_one_in(seed, 3) ? run_with_timeout(timeout_seed, step) : step;
}

WEFT_ASYNC(void, run_actor, ((uint64_t, seed), (unsigned, depth), (item *, owned, item_destroy)),
           size_t remaining_steps; int status; bool has_started, has_finished;)
{
    my->has_started = true;
    add_relaxed(&running_count, 1);
    my->remaining_steps = my->depth ? 1 + random_below(&my->seed, MAX_CHILD_STEPS) : SIZE_MAX;
    while (my->remaining_steps-- && add_relaxed(&step_count, 1) <= STEPS_PER_ROUND) {
        WEFT_AWAIT(my->status, make_random_step(&my->seed, my->depth));
        expect_ok_or_shutdown(my->status);
    }
}
WEFT_FINALLY
{
    EXPECT(my->has_started && !my->has_finished);
    if (WEFT_EXIT_STATUS != -ECANCELED)
        expect_ok_or_shutdown(WEFT_EXIT_STATUS);
    my->has_finished = true;
    add_relaxed(&running_count, -1);
    if (random_one_in(&my->seed, 3)) {
        WEFT_AWAIT(my->status, use_mutex(split_seed(&my->seed)));
        expect_ok_or_shutdown(my->status);
    }
}
WEFT_END

void verify_actors(void)
{
    EXPECT_EQUAL(running_count, 0);
    step_count = 0;
}
