/* One round: creates a runtime, runs the actors, and verifies the invariants. */
#include "soak.h"

#include <inttypes.h>

constexpr int MAX_ACTORS = 24;
constexpr int MAX_THREADS = 3;
constexpr int STACK_SIZE = 512 << 10;

static weft_runtime *runtime;
static weft_token *stop_token;
static atomic_bool shutdown_started;

weft_runtime *get_round_runtime(void)
{
    return runtime;
}

/* Relaxed: the shutdown's effect that prompts this call also orders the load. */
bool is_shutting_down(void)
{
    return atomic_load_explicit(&shutdown_started, memory_order_relaxed);
}

void expect_ok_or_shutdown(int status)
{
    if (!is_shutting_down() || (status != -ESHUTDOWN && status != -ECANCELED))
        EXPECT_OK(status);
}

static void *run_non_worker_actor(void *state)
{
    uint64_t *seed = state;
    bool is_task = random_one_in(seed, 3);
    weft_future(void) future =
        weft_select(run_actor(*seed, 0, item_new(0)), weft_token_wait(stop_token));
    expect_ok_or_shutdown(is_task ? weft_block_on(runtime, future, nullptr)
                                  : weft_wait_on(runtime, future, nullptr));
    return nullptr;
}

static weft_config make_random_config(uint64_t *seed, unsigned workers)
{
    weft_config config = {
        .workers = workers, .stack_size = STACK_SIZE, .long_poll = LONG_POLL_THRESHOLD};
    config.compute_threads = 1 + random_below(seed, 4);
    config.max_blocking_threads = 1 + random_below(seed, 4);
    config.blocking_keep_alive = random_one_in(seed, 2) ? 1 + random_duration(seed) : 0;
    config.on_long_poll = random_one_in(seed, 4) ? check_long_poll : nullptr;
    return config;
}

/* A shutdown does not cancel actors on non-worker threads, which may be waiting for cancelled ones.
 * `stop_token` ends them before the shutdown that has no deadline. */
static void shut_down_runtime(uint64_t *seed)
{
    atomic_store_explicit(&shutdown_started, true, memory_order_relaxed);
    if (!random_one_in(seed, 4)) {
        int status = weft_runtime_shutdown(runtime, weft_after(4 * random_duration(seed)));
        EXPECT(status == 0 || status == -ETIMEDOUT);
    }
    weft_token_cancel(stop_token);
    EXPECT_OK(weft_runtime_shutdown(runtime, weft_never()));
}

static void run_actors(uint64_t *seed)
{
    weft_future(void) actors[MAX_ACTORS];
    size_t actor_count = 1 + random_below(seed, MAX_ACTORS);
    for (size_t i = 0; i < actor_count; i++)
        actors[i] = weft_spawn_on(runtime, run_actor(split_seed(seed), 0, item_new(0)));

    pthread_t threads[MAX_THREADS];
    uint64_t seeds[MAX_THREADS];
    size_t thread_count = random_below(seed, MAX_THREADS + 1);
    for (size_t i = 0; i < thread_count; i++) {
        seeds[i] = split_seed(seed);
        threads[i] = start_thread(run_non_worker_actor, &seeds[i]);
    }

    bool shuts_down_early = !random_one_in(seed, 3);
    if (shuts_down_early) {
        long last_step = (long)random_below(seed, STEPS_PER_ROUND);
        WAIT_UNTIL(get_step_count() >= last_step);
        shut_down_runtime(seed);
    }
    for (size_t i = 0; i < actor_count; i++)
        expect_ok_or_shutdown(weft_wait(actors[i], nullptr));
    for (size_t i = 0; i < thread_count; i++)
        pthread_join(threads[i], nullptr);
    if (!shuts_down_early)
        shut_down_runtime(seed);
}

void run_round(uint64_t seed)
{
    static const unsigned worker_counts[] = {1, 2, 8, 64};
    unsigned workers = worker_counts[seed % COUNT_OF(worker_counts)];
    set_run_name("WEFT_SOAK_SEED=%" PRIu64 " (%u workers)", seed, workers);
    struct resource_counts before = get_resource_counts();

    seed = split_seed(&seed);
    shutdown_started = false;
    runtime = new_runtime_with(make_random_config(&seed, workers));
    stop_token = new_cancel_token(nullptr);
    open_channels();
    init_locks();
    open_sockets(runtime);

    run_actors(&seed);

    EXPECT_OK(weft_runtime_destroy(runtime));
    weft_token_close(stop_token);
    verify_actors();
    verify_channels();
    verify_locks();
    verify_sockets();
    verify_items();
    expect_resource_counts(before);
}
