/* A runtime without threads, driven by a host event loop. A missed event hangs the test. */
#include "streams.h"

#include <poll.h>

static weft_runtime *new_embedded_runtime(void)
{
    return new_runtime_with((weft_config){.embedded = true});
}

static bool is_readable(weft_runtime *runtime, int timeout)
{
    return poll(&(struct pollfd){weft_runtime_fd(runtime), POLLIN, 0}, 1, timeout) == 1;
}

/* Returns the number of steps. */
static int step_until_done(weft_runtime *runtime, weft_future(void) task)
{
    int steps = 0;
    for (; !weft_task_is_done(task); steps++) {
        ck_assert(is_readable(runtime, -1));
        ASSERT_OK(weft_runtime_step(runtime));
    }
    ASSERT_OK(weft_wait(task, nullptr));
    return steps;
}

static WEFT_ASYNC(void, use_every_event_source, ((weft_stream *, stream), (pid_t, host)), char byte;)
{
    WEFT_TRY(weft_sleep(WEFT_MILLISECONDS(20)));
    WEFT_TRY(weft_run_blocking(weft_sleep(WEFT_MILLISECONDS(2))));
    WEFT_TRY(weft_stat("/"));
    WEFT_TRY(weft_read_exact(my->stream, &my->byte, 1));
    WEFT_CHECK(weft_runtime_step(weft_runtime_current()) == -EDEADLK ? 0 : -EPROTO);
    WEFT_CHECK(gettid() == my->host ? 0 : -EPROTO);
}
WEFT_END

static WEFT_ASYNC(void, write_after_delay, ((weft_stream *, stream)))
{
    WEFT_TRY(weft_sleep(WEFT_MILLISECONDS(50)));
    WEFT_TRY(weft_write_all(my->stream, "x", 1));
}
WEFT_END

TEST(the_descriptor_is_readable_only_for_tasks_timers_jobs_and_sockets)
{
    struct link link = link_open(LINK_TCP, 1);
    weft_runtime *runtime = new_embedded_runtime();
    ck_assert(!is_readable(runtime, 0));
    weft_task_detach(weft_spawn_on(link.runtime, write_after_delay(link.out)));
    int steps =
        step_until_done(runtime, weft_spawn_on(runtime, use_every_event_source(link.in, gettid())));
    ck_assert_int_lt(steps, 30);
    weft_runtime_destroy(runtime);
    link_close(&link);
}

TEST(the_next_deadline_follows_tasks_and_timers)
{
    weft_runtime *runtime = new_embedded_runtime();
    ck_assert_int_eq(weft_runtime_next_deadline(runtime).nanoseconds, INT64_MAX);
    weft_instant later = weft_after(WEFT_SECONDS(3600));
    weft_future(void) task = weft_spawn_on(runtime, weft_sleep_until(later));
    ck_assert_int_lt(weft_runtime_next_deadline(runtime).nanoseconds, weft_now().nanoseconds);
    ASSERT_OK(weft_runtime_step(runtime));
    weft_duration rounding = weft_between(later, weft_runtime_next_deadline(runtime));
    ck_assert(rounding >= 0 && rounding < WEFT_MICROSECONDS(10) && !is_readable(runtime, 0));

    ASSERT_OK(weft_block_on(runtime, weft_sleep(1000), nullptr));
    ASSERT_OK(weft_runtime_shutdown(runtime, weft_never()));
    ASSERT_STATUS(weft_wait(task, nullptr), -ECANCELED);
    ASSERT_STATUS(weft_runtime_step(runtime), -ESHUTDOWN);
    weft_runtime_destroy(runtime);
}

static WEFT_ASYNC(void, yield_forever, ((long *, count)))
{
    for (;; ++*my->count)
        WEFT_TRY(weft_yield());
}
WEFT_END

TEST(a_step_returns_with_the_descriptor_readable_while_work_remains)
{
    weft_runtime *runtime = new_embedded_runtime();
    long count = 0;
    weft_task_detach(weft_spawn_on(runtime, yield_forever(&count)));
    step_until_done(runtime, weft_spawn_on(runtime, weft_sleep(WEFT_MILLISECONDS(2))));
    ck_assert(count > 0 && is_readable(runtime, 0));
    weft_runtime_destroy(runtime);
}

static void *spawn_sequentially(void *runtime)
{
    for (int i = 0; i < 20000; i++)
        ASSERT_OK(weft_wait(weft_spawn_on(runtime, return_int(i)), nullptr));
    return nullptr;
}

static WEFT_ASYNC(void, join_thread, ((pthread_t, thread)))
{
    pthread_join(my->thread, nullptr);
}
WEFT_END

TEST(no_spawn_from_another_thread_is_missed_between_steps)
{
    weft_runtime *runtime = new_embedded_runtime();
    pthread_t thread = start_thread(spawn_sequentially, runtime);
    step_until_done(runtime, weft_spawn_on(runtime, weft_run_blocking(join_thread(thread))));
    weft_runtime_destroy(runtime);
}

TEST(only_an_embedded_runtime_can_be_stepped)
{
    weft_runtime *runtime = new_runtime(0);
    ASSERT_STATUS(weft_runtime_fd(runtime), -EINVAL);
    ASSERT_STATUS(weft_runtime_step(runtime), -EINVAL);
    weft_runtime_destroy(runtime);
    ASSERT_STATUS(weft_runtime_new(&runtime, &(weft_config){.embedded = true, .workers = 2}),
                  -EINVAL);
}
