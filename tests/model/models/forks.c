/* Each fork runs once, sees its arguments, and is seen by its join. */
#include "model.h"

#include "base/clock.h"
#include "executor/compute/worker.h"
#include "executor/runtime/runtime.h"

constexpr int FORK_COUNT = 3;
constexpr int MAX_LEAF_YIELDS = 150;

static weft_runtime *runtime;
static struct compute_pool pool;
static struct compute_worker workers[2];
static int calls[FORK_COUNT];

static WEFT_FORKABLE(int, count_call, ((int, index)));

static int count_call(int index)
{
    model_step();
    calls[index]++;
    return index;
}

static void check_calls(void)
{
    for (int i = 0; i < FORK_COUNT; i++)
        CHECK(calls[i]-- == 1);
}

/* Runs until a thief times out and locks the fork stack, so that the next join races with the
 * steal. */
static void run_long_leaf(void)
{
    for (int i = 0; i < MAX_LEAF_YIELDS && !shared_load(&workers[0].stack.lock.is_held, relaxed);
         i++)
        model_yield();
}

static WEFT_FORKABLE(int, fork_and_join, ((bool, has_long_leaf)));

static int fork_and_join(bool has_long_leaf)
{
    unsigned order = model_choose(3);
    WEFT_FORK(first, count_call, 0);
    WEFT_FORK(second, count_call, 1);
    if (has_long_leaf && order == 0)
        run_long_leaf();
    WEFT_FORK(third, count_call, 2);
    if (order == 1)
        CHECK(WEFT_JOIN(second) == 1); /* which leaves a hole */
    if (has_long_leaf && order != 0)
        run_long_leaf();
    CHECK(WEFT_JOIN(third) == 2);
    if (order != 1)
        CHECK(WEFT_JOIN(second) == 1);
    CHECK(WEFT_JOIN(first) == 0);
    check_calls();
    return FORK_COUNT;
}

/* ---- An owner and a thief, with no pool threads around them ---- */

static void (*owner_body)(void);

static void run_owner(void)
{
    get_thread_context()->forks = (weft_fork_stack_ *)&workers[0].stack.forks;
    owner_body();
}

static void run_thief(void)
{
    get_thread_context()->forks = (weft_fork_stack_ *)&workers[1].stack.forks;
    for (int attempt = 0; attempt < FORK_COUNT; attempt++) {
        struct call *call = weft__fork_stack_steal(&workers[0].stack, 1);
        if (call)
            weft__compute_worker_run_fork(&workers[1], call);
    }
}

static void race_thief_against(void (*work)(void))
{
    owner_body = work;
    /* With one CPU a joiner parks at once, and with no park timeout it must be woken. */
    static struct scheduler scheduler = {.cpu_count = 1, .park_timeout = FOREVER};
    pool = (struct compute_pool){.scheduler = &scheduler, .workers = workers, .worker_count = 2};
    weft__parking_init(&pool.parking, pool.worker_count, weft_waker_noop());
    for (unsigned i = 0; i < pool.worker_count; i++)
        weft__compute_worker_init(&workers[i], &pool, i);
    IN_PARALLEL(run_owner, run_thief);
}

static void work_with_short_leaves(void)
{
    fork_and_join(false);
}

MODEL(forks_are_shared_on_request, .runs = 6000)
{
    race_thief_against(work_with_short_leaves);
}

static void work_with_a_long_leaf(void)
{
    fork_and_join(true);
}

MODEL(forks_are_taken_from_a_long_leaf, .runs = 4000)
{
    race_thief_against(work_with_a_long_leaf);
}

/* Serving an earlier request can clear the flag, but too rarely for a search to reach it. */
static void clear_work_request(void)
{
    shared_store(&workers[0].stack.forks.is_work_requested, false, relaxed);
}

static void replace_observed_call(void)
{
    clear_work_request();
    WEFT_FORK(observed, count_call, 0);
    run_long_leaf();
    CHECK(WEFT_JOIN(observed) == 0);
    model_yield();
    clear_work_request();
    WEFT_FORK(replacement, count_call, 1);
    WEFT_FORK(newer, count_call, 2);
    CHECK(WEFT_JOIN(newer) == 2);
    yield_randomly();
    CHECK(WEFT_JOIN(replacement) == 1);
    check_calls();
}

MODEL(forks_are_replaced_during_a_steal, .runs = 4000)
{
    race_thief_against(replace_observed_call);
}

/* ---- The whole pool ---- */

MODEL(compute_pool_misses_no_computation, .runs = 1000)
{
    weft_config config = {.single_threaded = true, .compute_threads = 1 + model_choose(2)};
    CHECK(weft__runtime_create(&runtime, &config,
                               (struct runtime_overrides){.park_timeout = FOREVER}) == 0);
    int result;
    CHECK(run_to_completion_on(runtime, weft_compute(fork_and_join, false), &result) == 0 &&
          result == FORK_COUNT);
    for (int i = 0; i < FORK_COUNT; i++) {
        yield_randomly();
        CHECK(run_to_completion_on(runtime, weft_compute(count_call, i), &result) == 0 &&
              result == i);
    }
    CHECK(weft_runtime_destroy(runtime) == 0);
}
