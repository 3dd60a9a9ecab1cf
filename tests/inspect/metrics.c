#include "harness.h"

static weft_metrics get_metrics(weft_runtime *runtime)
{
    weft_metrics metrics;
    weft_runtime_metrics(runtime, &metrics);
    return metrics;
}

static WEFT_ASYNC(void, yield_repeatedly, ((int, times)))
{
    while (my->times--)
        WEFT_TRY(weft_yield());
}
WEFT_END

TEST_RUNTIMES(polls_and_tasks_are_counted)
{
    ck_assert_uint_eq(get_metrics(runtime).polls, 0);
    for (int i = 0; i < 5; i++)
        ASSERT_OK(weft_block_on(runtime, yield_repeatedly(9), nullptr));
    WAIT_UNTIL(!get_metrics(runtime).live_tasks);
    weft_metrics metrics = get_metrics(runtime);
    ck_assert_uint_eq(metrics.polls, 50);
    ck_assert_uint_eq(metrics.spawned, 5);
    ck_assert_uint_eq(metrics.queued + metrics.injected + metrics.timers, 0);

    uint64_t polls = 0;
    weft_worker_metrics worker;
    unsigned index = 0;
    for (; weft_runtime_worker_metrics(runtime, index, &worker) == 0; index++)
        polls += worker.polls;
    ck_assert_uint_eq(index, weft_runtime_workers(runtime));
    ck_assert_uint_eq(polls, 50);
}

TEST_THREADED(timers_descriptors_and_idle_workers_are_counted)
{
    int ends[2];
    ASSERT_OK(pipe(ends));
    weft_stream *stream;
    ASSERT_OK(weft_stream_adopt(&stream, ends[0]));
    char byte;
    weft_future(size_t) read =
        weft_spawn_on(runtime, weft_timeout(weft_read(stream, &byte, 1), WEFT_SECONDS(3600)));
    weft_future(void) sleep = weft_spawn_on(runtime, weft_sleep(WEFT_SECONDS(3600)));
    ASSERT_OK(weft_block_on(runtime, weft_sleep(1000), nullptr));
    WAIT_UNTIL(get_metrics(runtime).timers == 2 && get_metrics(runtime).live_tasks == 2);
    ck_assert_uint_eq(get_metrics(runtime).descriptors, 1);
    WAIT_UNTIL(get_metrics(runtime).idle_workers == weft_runtime_workers(runtime) &&
               get_metrics(runtime).parks >= weft_runtime_workers(runtime));

    close(ends[1]);
    weft_task_cancel(sleep);
    ASSERT_OK(weft_wait(read, nullptr));
    ASSERT_STATUS(weft_wait(sleep, nullptr), -ECANCELED);
    weft_stream_close(stream);
    ck_assert_uint_eq(get_metrics(runtime).timers + get_metrics(runtime).descriptors, 0);
}

static WEFT_ASYNC(void, spawn_and_block, ((atomic_bool *, may_end), (atomic_int *, started)))
{
    for (int i = 0; i < 10; i++)
        weft_task_detach(weft_spawn(return_int(i)));
    ++*my->started;
    WAIT_UNTIL(*my->may_end);
}
WEFT_END

TEST_ROUNDS(tasks_of_a_stalled_worker_count_as_queued_or_stolen, 2)
{
    weft_runtime *runtime = new_runtime((unsigned)round + 1);
    atomic_bool may_end = false;
    atomic_int started = 0;
    weft_future(void) stalled = weft_spawn_on(runtime, spawn_and_block(&may_end, &started));
    WAIT_UNTIL(started);
    if (round == 0) {
        weft_task_detach(weft_spawn_on(runtime, return_int(1)));
        weft_metrics metrics = get_metrics(runtime);
        ck_assert(metrics.queued == 10 && metrics.injected == 1 && metrics.live_tasks == 12);
        ck_assert(!metrics.steals && !metrics.idle_workers);
    } else {
        WAIT_UNTIL(get_metrics(runtime).polls == 11);
        weft_metrics metrics = get_metrics(runtime);
        ck_assert(metrics.steals >= 1 && metrics.steals <= metrics.stolen_tasks);
        ck_assert_uint_ge(metrics.stolen_tasks, 10);
    }
    may_end = true;
    ASSERT_OK(weft_wait(stalled, nullptr));
    weft_runtime_destroy(runtime);
}

static int block_compute_thread(void *may_end, size_t, size_t)
{
    WAIT_UNTIL(*(atomic_bool *)may_end);
    return 0;
}

TEST(the_use_of_each_pool_is_counted)
{
    weft_runtime *runtime = new_runtime_with(
        (weft_config){.workers = 2, .max_blocking_threads = 2, .compute_threads = 1});
    atomic_bool may_end = false;
    atomic_int started = 0;
    for (int i = 0; i < 5; i++)
        weft_task_detach(weft_spawn_blocking_on(runtime, block_until(&may_end, &started)));
    for (int i = 0; i < 3; i++)
        weft_task_detach(
            weft_spawn_pinned_on(runtime, weft_parallel_for(0, 1, block_compute_thread, &may_end)));
    ASSERT_OK(weft_block_on(runtime, weft_stat("/"), nullptr));
    WAIT_UNTIL(started == 2 && get_metrics(runtime).compute.running == 1 &&
               get_metrics(runtime).compute.queued == 2);

    weft_metrics metrics = get_metrics(runtime);
    ck_assert(metrics.blocking.threads == 2 && metrics.blocking.running == 2 &&
              metrics.blocking.queued == 3);
    ck_assert(metrics.files.threads == 1 && !metrics.names.threads && metrics.compute.threads == 1);
    may_end = true;
    ASSERT_OK(weft_runtime_shutdown(runtime, weft_never()));
    metrics = get_metrics(runtime);
    ck_assert(!metrics.blocking.threads && !metrics.blocking.queued && !metrics.compute.running &&
              !metrics.live_tasks);
    weft_runtime_destroy(runtime);
}
