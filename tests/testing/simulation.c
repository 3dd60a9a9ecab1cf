#include "harness.h"

#include <stdlib.h>

constexpr weft_duration HOUR = WEFT_SECONDS(3600);

static char *logged;

/* Returns the status, and keeps the log. */
static int run_logged(int (*test)(weft_scenario *, const weft_test_options *),
                      weft_scenario *scenario, weft_test_options options)
{
    free(logged);
    size_t size;
    options.log = open_memstream(&logged, &size);
    int status = test(scenario, &options);
    fclose(options.log);
    return status;
}

#define RUN(test, scenario, ...) run_logged(test, scenario, (weft_test_options){__VA_ARGS__})
#define ASSERT_LOGGED(text) ck_assert_msg(strstr(logged, text), "not in the log: %s", logged)

/* ---- Time ---- */

static WEFT_ASYNC(void, yield_forever, ())
{
    for (;;)
        WEFT_TRY(weft_yield());
}
WEFT_END

static WEFT_ASYNC(void, check_virtual_time, ((void *, user)),
                  weft_instant start; weft_interval daily; int status, day;)
{
    my->start = weft_now();
    WEFT_AWAIT(my->status, weft_timeout(wait_forever(), HOUR));
    ASSERT_STATUS(my->status, -ETIMEDOUT);
    ck_assert_int_eq(weft_between(my->start, weft_now()), HOUR);

    WEFT_TRY(weft_timeout(weft_sleep(1), 1000 * HOUR));
    ck_assert_int_eq(weft_between(my->start, weft_now()), HOUR + 1);
    my->daily.period = 24 * HOUR;
    for (; my->day < 3650; my->day++)
        WEFT_TRY(weft_interval_tick(&my->daily));
    ck_assert_int_eq(weft_between(my->start, weft_now()), HOUR + 1 + 3650 * (24 * HOUR));

    WEFT_AWAIT(my->status, weft_timeout(yield_forever(), WEFT_MILLISECONDS(3)));
    ASSERT_STATUS(my->status, -ETIMEDOUT);
}
WEFT_END

TEST(time_skips_to_each_deadline_and_still_passes_while_tasks_are_busy)
{
    weft_instant before = weft_now();
    ASSERT_OK(weft_test_run(check_virtual_time, nullptr));
    ck_assert(weft_between(before, weft_now()) >= 0 && weft_between(before, weft_now()) < HOUR);
}

static WEFT_ASYNC(void, use_a_real_runtime, ((void *, user)))
{
    weft_instant before = weft_now();
    weft_runtime *real = new_runtime(0);
    ASSERT_OK(weft_block_on(real, weft_sleep(WEFT_MILLISECONDS(1)), nullptr));
    weft_task_detach(weft_spawn_on(real, weft_shield(wait_forever())));
    ASSERT_OK(weft_runtime_shutdown(real, weft_after(WEFT_MILLISECONDS(1))));
    ASSERT_OK(weft_runtime_destroy(real));
    ck_assert_int_eq(weft_between(before, weft_now()), 0);
}
WEFT_END

TEST(a_runtime_inside_a_scenario_keeps_real_time)
{
    ASSERT_OK(weft_test_run(use_a_real_runtime, nullptr));
}

constexpr int SLEEP_COUNT = 10;

static WEFT_ASYNC(void, sleep_repeatedly, ((int *, count)))
{
    for (; *my->count < SLEEP_COUNT; ++*my->count) {
        WEFT_TRY(weft_yield());
        WEFT_TRY(weft_sleep(WEFT_MILLISECONDS(1)));
    }
}
WEFT_END

static WEFT_ASYNC(void, shut_down_embedded_runtime, ((void *, count)))
{
    WEFT_TRY(weft_sleep(100000 * HOUR));
    weft_runtime *real = new_runtime_with((weft_config){.embedded = true});
    weft_task_detach(
        weft_spawn_on(real, weft_shield(weft_timeout(sleep_repeatedly(my->count), HOUR))));
    ASSERT_OK(weft_runtime_destroy(real));
}
WEFT_END

TEST(virtual_time_does_not_delay_the_timers_of_an_embedded_runtime)
{
    static int count;
    ASSERT_OK(weft_test_run(shut_down_embedded_runtime, &(weft_test_options){.user = &count}));
    ck_assert_int_eq(count, SLEEP_COUNT);
}

/* ---- Order ---- */

struct history {
    char text[64];
    size_t length;
};

static WEFT_ASYNC(void, write_twice, ((struct history *, history), (char, letter)))
{
    my->history->text[my->history->length++] = my->letter;
    WEFT_TRY(return_int(0)); /* ready, but another worker could still interleave here */
    my->history->text[my->history->length++] = my->letter;
}
WEFT_END

static WEFT_ASYNC(void, interleave_writers, ((void *, history)), weft_scope scope;)
{
    *(struct history *)my->history = (struct history){0};
    WEFT_SCOPE(&my->scope);
    weft_scope_spawn(&my->scope, write_twice(my->history, 'a'));
    weft_scope_spawn(&my->scope, write_twice(my->history, 'b'));
    WEFT_TRY(weft_scope_join(&my->scope));
}
WEFT_END

TEST(the_seeds_reach_every_order)
{
    struct history history;
    char seen[64] = "";
    for (uint64_t seed = 0; seed < 200; seed++) {
        ASSERT_OK(weft_test_run(interleave_writers,
                                &(weft_test_options){.user = &history, .seed = seed}));
        if (!strstr(seen, history.text))
            snprintf(seen + strlen(seen), sizeof seen - strlen(seen), "%.4s ", history.text);
    }
    ck_assert_uint_eq(strlen(seen), 6 * strlen("abab "));
}

static WEFT_ASYNC(void, write_with_jitter, ((struct history *, history), (char, letter)), weft_retry retry;)
{
    WEFT_TRY(weft_select(write_twice(my->history, my->letter), write_twice(my->history, '-')));
    WEFT_TRY(weft_run_blocking(write_twice(my->history, my->letter)));
    WEFT_TRY(weft_stat("/"));
    WEFT_TRY(weft_back_off(&my->retry, -EIO));
    WEFT_TRY(write_twice(my->history, my->letter));
}
WEFT_END

static WEFT_ASYNC(void, run_mixed_workload, ((void *, history)), weft_scope scope;)
{
    WEFT_SCOPE(&my->scope);
    for (const char *letter = "abcde"; *letter; letter++)
        weft_scope_spawn(&my->scope, write_with_jitter(my->history, *letter));
    WEFT_TRY(weft_scope_join(&my->scope));
}
WEFT_END

TEST(a_seed_replays_tasks_selects_jitter_jobs_and_files)
{
    struct history previous = {0};
    for (uint64_t seed = 0; seed < 30; seed++) {
        struct history first = {0}, second = {0};
        ASSERT_OK(
            weft_test_run(run_mixed_workload, &(weft_test_options){.user = &first, .seed = seed}));
        ASSERT_OK(
            weft_test_run(run_mixed_workload, &(weft_test_options){.user = &second, .seed = seed}));
        ck_assert_str_eq(first.text, second.text);
        ck_assert_str_ne(first.text, previous.text);
        previous = first;
    }
}

static int reject_abba(void *history, int status, const weft_test_progress *run)
{
    ck_assert_uint_eq(run->point, 0);
    return strcmp(((struct history *)history)->text, "abba") == 0 ? -EBADMSG : status;
}

TEST(a_failing_seed_is_named_and_the_environment_replays_it)
{
    struct history history;
    weft_test_progress failing, replayed;
    weft_test_options options = {
        .user = &history, .seeds = 1000, .check = reject_abba, .progress = &failing};
    ASSERT_STATUS(run_logged(weft_test_run, interleave_writers, options), -EBADMSG);
    ck_assert_uint_eq(failing.runs, failing.seed + 1);

    char seed[24];
    ck_assert_int_eq(sscanf(logged, "weft: failed with WEFT_SEED=%23[0-9]:", seed), 1);
    setenv("WEFT_SEED", seed, true);
    options.progress = &replayed;
    ASSERT_STATUS(run_logged(weft_test_run, interleave_writers, options), -EBADMSG);
    ck_assert(replayed.runs == 1 && replayed.seed == failing.seed);
    setenv("WEFT_SEED", "-1", true);
    ASSERT_STATUS(run_logged(weft_test_run, interleave_writers, options), -EINVAL);
}

/* ---- Deadlocks and livelocks ---- */

static WEFT_ASYNC(void, lock_both, ((weft_mutex *, first), (weft_mutex *, second)),
                  ((weft_guard, outer, weft_guard_release),
                   (weft_guard, inner, weft_guard_release)))
{
    WEFT_TRY(weft_lock(my->first, &my->outer));
    WEFT_TRY(weft_lock(my->second, &my->inner));
}
WEFT_END

static WEFT_ASYNC(void, lock_in_opposite_orders, ((void *, user)), weft_scope scope; weft_mutex a, b;)
{
    WEFT_SCOPE(&my->scope);
    WEFT_TRY(weft_sleep(HOUR));
    weft_scope_spawn(&my->scope, weft_named(lock_both(&my->a, &my->b), "a then b"));
    weft_scope_spawn(&my->scope, weft_named(lock_both(&my->b, &my->a), "b then a"));
    WEFT_TRY(weft_scope_join(&my->scope));
}
WEFT_END

TEST(a_deadlock_is_reported_with_its_tasks_which_are_then_cancelled)
{
    ASSERT_STATUS(RUN(weft_test_run, lock_in_opposite_orders, .seeds = 100), -EDEADLK);
    ASSERT_LOGGED("weft: deadlock:\n");
    ASSERT_LOGGED("\"lock_in_opposite_orders\": waiting, 3600.000 s old");
    ASSERT_LOGGED("\"a then b\": waiting, 0.000 s old, spawned at " __FILE__);
    ASSERT_LOGGED("\"b then a\": waiting");
    ASSERT_LOGGED("  lock_both at " __FILE__);
}

static WEFT_ASYNC(void, detach_pending_task, ((void *, is_shielded)))
{
    weft_future(int) leftover = hold_token(token_new(0), nullptr);
    weft_task_detach(weft_spawn(my->is_shielded ? weft_shield(leftover) : leftover));
}
WEFT_END

TEST(a_leftover_task_is_cancelled_and_reported_if_it_does_not_end)
{
    ASSERT_OK(RUN(weft_test_run, detach_pending_task, .seeds = 10));
    ASSERT_STATUS(RUN(weft_test_run, detach_pending_task, .user = "shielded"), -EDEADLK);
    ASSERT_LOGGED("deadlock while cancelling");
    ASSERT_LOGGED("\"hold_token\": waiting, being cancelled");
}

static WEFT_ASYNC(void, tick_forever, ((void *, user)))
{
    for (;;)
        WEFT_TRY(weft_sleep(HOUR));
}
WEFT_END

TEST(a_scenario_that_never_ends_is_reported)
{
    ASSERT_STATUS(RUN(weft_test_run, tick_forever, .max_steps = 1000), -ETIME);
    ASSERT_LOGGED("too many steps:\ntask ");
}

/* ---- External threads and descriptors ---- */

static void *open_gate_soon(void *gate)
{
    usleep(2000);
    gate_open(gate);
    return nullptr;
}

static int add_range_size(void *total, size_t begin, size_t end)
{
    usleep(1000);
    *(atomic_size_t *)total += end - begin;
    return 0;
}

static WEFT_ASYNC(void, run_parallel_loop, ((void *, user)), atomic_size_t total;)
{
    WEFT_TRY(weft_timeout(weft_parallel_for(0, 4, add_range_size, &my->total), HOUR));
    ck_assert_uint_eq(my->total, 4);
}
WEFT_END

static WEFT_ASYNC(void, wait_for_thread, ((void *, user)), struct gate gate; pthread_t thread;)
{
    my->thread = start_thread(open_gate_soon, &my->gate);
    WEFT_TRY(weft_timeout(gate_wait(&my->gate), HOUR));
    pthread_join(my->thread, nullptr);
}
WEFT_END

static WEFT_ASYNC(void, read_empty_pipe, ((void *, fd)),
                  ((weft_stream *, stream, weft_stream_close)),
                  char byte; weft_instant start;)
{
    WEFT_CHECK(weft_stream_share(&my->stream, *(int *)my->fd));
    WEFT_TRY(weft_timeout(weft_read(my->stream, &my->byte, 1), HOUR));
}
WEFT_END

TEST(virtual_time_waits_for_computations_threads_and_descriptors)
{
    ASSERT_OK(weft_test_run(run_parallel_loop, nullptr));
    ASSERT_OK(weft_test_run(wait_for_thread, &(weft_test_options){.patience = HOUR}));

    int ends[2];
    ASSERT_OK(pipe(ends));
    ASSERT_STATUS(RUN(weft_test_run, read_empty_pipe, .user = ends, .patience = -1), -ETIMEDOUT);
    weft_instant start = weft_now();
    ASSERT_STATUS(RUN(weft_test_run, read_empty_pipe, .user = ends), -ETIMEDOUT);
    ck_assert_int_ge(weft_between(start, weft_now()), WEFT_SECONDS(1));
    close(ends[0]);
    close(ends[1]);
}

static WEFT_ASYNC(void, run_heartbeat, ())
{
    for (;;)
        WEFT_TRY(weft_sleep(WEFT_SECONDS(1)));
}
WEFT_END

static weft_future(void) read_with_heartbeat(void *fd)
{
    return weft_select(read_empty_pipe(fd), run_heartbeat());
}

TEST(the_patience_option_applies_once_and_not_per_timer)
{
    int ends[2];
    ASSERT_OK(pipe(ends));
    ASSERT_STATUS(
        RUN(weft_test_run, read_with_heartbeat, .user = ends, .patience = WEFT_MILLISECONDS(100)),
        -ETIMEDOUT);
    close(ends[0]);
    close(ends[1]);
}

/* ---- Sweeps ---- */

static WEFT_ASYNC(void, await_three_times, ((void *, reached)), int count;)
{
    for (; my->count < 3; my->count++)
        WEFT_TRY(my->count == 1 ? weft_sleep(HOUR) : weft_sleep(0));
}
WEFT_FINALLY
{
    *(unsigned *)my->reached |= 1U << my->count;
}
WEFT_END

static WEFT_ASYNC(void, leak_on_early_exit, ((void *, user)), void *block;)
{
    if (!(my->block = *(void **)my->user = weft_alloc(8, 8)))
        WEFT_FAIL(-ENOMEM);
    WEFT_TRY(return_int(1));
    weft_free(weft_take(*(void **)my->user), 8, 8);
}
WEFT_END

TEST(cancellation_is_tried_at_every_await_even_a_ready_one)
{
    unsigned reached = 0;
    weft_test_progress progress;
    ASSERT_OK(
        RUN(weft_test_cancellation, await_three_times, .user = &reached, .progress = &progress));
    ck_assert_uint_eq(reached, 0xf);
    ck_assert(progress.runs == 7 && progress.point == 0);
    ck_assert_str_eq(logged, "");
}

TEST(a_leak_on_one_exit_path_is_detected)
{
    void *block = nullptr;
    ASSERT_OK(RUN(weft_test_run, leak_on_early_exit, .user = (void *)&block));
    ASSERT_STATUS(RUN(weft_test_cancellation, leak_on_early_exit, .user = (void *)&block),
                  -ENOTEMPTY);
    ASSERT_LOGGED("cancelled at step 2: it leaked 1 block\n");
    weft_free(block, 8, 8);
    ASSERT_STATUS(RUN(weft_test_allocation, leak_on_early_exit, .user = (void *)&block),
                  -ENOTEMPTY);
    ASSERT_LOGGED("without allocation 4: it leaked 1 block\n");
    weft_free(block, 8, 8);
}

static WEFT_ASYNC(void, run_workload_with_own_history, ((void *, user)), struct history history;)
{
    WEFT_TRY(run_mixed_workload(&my->history));
}
WEFT_END

TEST(a_correct_scenario_passes_both_sweeps)
{
    weft_test_progress progress;
    ASSERT_OK(weft_test_cancellation(run_workload_with_own_history,
                                     &(weft_test_options){.seeds = 2, .progress = &progress}));
    ck_assert_uint_gt(progress.runs, 100);
    ASSERT_OK(weft_test_allocation(run_workload_with_own_history,
                                   &(weft_test_options){.seeds = 2, .progress = &progress}));
    ck_assert_uint_gt(progress.runs, 100);
}

static weft_future(void) cancel_itself(void *)
{
    return weft_failed(void, -ECANCELED);
}

TEST(an_error_that_was_not_injected_fails_a_sweep)
{
    ASSERT_STATUS(RUN(weft_test_cancellation, cancel_itself, .seed = 4), -ECANCELED);
    ck_assert_str_eq(logged, "weft: failed with WEFT_SEED=4: Operation canceled\n");
}

static WEFT_ASYNC(void, expect_no_cancellation, ((void *, user)))
{
    WEFT_TRY(weft_yield());
}
WEFT_FINALLY
{
    if (!weft_expect(WEFT_EXIT_STATUS == 0) && my->user)
        weft_panic_("expectation failed");
}
WEFT_END

TEST(a_failed_expectation_is_logged_and_fails_the_run)
{
    ASSERT_OK(RUN(weft_test_run, expect_no_cancellation, .seeds = 3));
    ASSERT_STATUS(RUN(weft_test_cancellation, expect_no_cancellation, .seed = 0), -EBADMSG);
    ASSERT_LOGGED(
        ": expected WEFT_EXIT_STATUS == 0\nweft: failed with WEFT_SEED=0, cancelled at step 2");
}

TEST_ABORTS(an_abort_names_the_run, "that was with WEFT_SEED=9, cancelled at step 2")
{
    RUN(weft_test_cancellation, expect_no_cancellation, .seed = 9, .user = "abort");
}

TEST_ABORTS(an_expectation_needs_a_scenario, "not running a test scenario")
{
    weft_expect(true);
}
