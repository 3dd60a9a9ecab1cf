/* programs/debugging.py reads a trace with a JSON parser. These count its records. */
#include "harness.h"

#include <stdlib.h>

static char *trace;

static void stop_trace(weft_runtime *runtime)
{
    free(trace);
    size_t size;
    FILE *out = open_memstream(&trace, &size);
    ASSERT_OK(weft_trace_stop(runtime, out));
    fclose(out);
}

static int count_matches(const char *text)
{
    int match_count = 0;
    for (const char *at = trace; (at = strstr(at, text)); at++)
        match_count++;
    return match_count;
}

static WEFT_ASYNC(void, yield_repeatedly, ((int, times)))
{
    while (my->times--)
        WEFT_TRY(weft_yield());
}
WEFT_END

TEST_RUNTIMES(only_polls_between_the_start_and_the_stop_are_recorded)
{
    for (int repetition = 0; repetition < 2; repetition++) {
        ASSERT_OK(weft_block_on(runtime, return_int(1), nullptr));
        ASSERT_STATUS(weft_trace_stop(runtime, nullptr), -EINVAL);
        ASSERT_OK(weft_trace_start(runtime, 0));
        ASSERT_STATUS(weft_trace_start(runtime, 0), -EALREADY);
        ASSERT_OK(weft_block_on(runtime, yield_repeatedly(9), nullptr));
        stop_trace(runtime);
        ck_assert_int_eq(count_matches("\"cat\":\"poll\""), 10);
        ck_assert_int_eq(count_matches("\"ended\":true"), 1);
        ck_assert_int_eq(count_matches("\"dropped\":0"), 1);
    }
}

TEST(a_full_trace_keeps_the_latest)
{
    weft_runtime *runtime = new_runtime(1);
    ASSERT_STATUS(weft_trace_start(runtime, WEFT_MAX_TRACE_EVENTS + 1), -EINVAL);
    ASSERT_OK(weft_trace_start(runtime, 4));
    ASSERT_OK(weft_block_on(runtime, yield_repeatedly(9), nullptr));
    stop_trace(runtime);
    ck_assert(count_matches("\"cat\":\"poll\"") == 4 && count_matches("\"ended\":true") &&
              count_matches("\"dropped\":6"));
    weft_runtime_destroy(runtime);
}

TEST_THREADED(jobs_pinned_tasks_and_wakes_from_other_threads_are_recorded)
{
    ASSERT_OK(weft_trace_start(runtime, 100));
    ASSERT_OK(
        weft_wait(weft_spawn_blocking_on(runtime, weft_named(return_int(1), "job")), nullptr));
    struct gate gate = {0};
    weft_future(void) pinned =
        weft_spawn_pinned_on(runtime, weft_named(gate_wait(&gate), "pinned"));
    WAIT_UNTIL(gate.polls);
    ASSERT_OK(
        weft_wait(weft_spawn_pinned_on(runtime, return_int(1)), nullptr)); /* so it has suspended */
    gate_open(&gate);
    ASSERT_OK(weft_wait(pinned, nullptr));
    stop_trace(runtime);
    ck_assert_int_eq(count_matches("\"poll\",\"name\":\"job\""), 1);
    ck_assert_int_eq(count_matches("\"poll\",\"name\":\"pinned\""), 2);
    ck_assert(count_matches("\"ph\":\"s\"") == 1 && count_matches("\"ph\":\"f\"") == 1);
    ASSERT_OK(weft_trace_start(runtime, 100)); /* destroying the runtime frees it */
}

TEST_THREADED(a_trace_can_start_and_stop_while_tasks_run)
{
    weft_future(void) busy = weft_spawn_on(runtime, yield_repeatedly(-1));
    for (int seen = 0; seen < 20; seen += count_matches("\"yield_repeatedly\"") > 0) {
        ASSERT_OK(weft_trace_start(runtime, 16));
        usleep(100);
        stop_trace(runtime);
    }
    weft_task_abandon(busy);
}

TEST(a_trace_reports_an_allocation_failure_and_a_failed_write)
{
    weft_runtime *runtime = new_runtime(0);
    for (long limit = 0; limit < 2; limit++) {
        limit_allocations(limit);
        ASSERT_STATUS(weft_trace_start(runtime, 1), -ENOMEM);
    }
    limit_allocations(3);
    ASSERT_OK(weft_trace_start(runtime, 1));
    FILE *full = fopen("/dev/full", "we");
    ck_assert_ptr_nonnull(full);
    ASSERT_STATUS(weft_trace_stop(runtime, full), -ENOMEM);
    limit_allocations(NO_LIMIT);
    ASSERT_STATUS(weft_trace_stop(runtime, full), -ENOSPC);
    fclose(full);
    weft_runtime_destroy(runtime);
}

static WEFT_ASYNC(void, start_trace, ())
{
    WEFT_CHECK(weft_trace_start(weft_runtime_current(), 0));
}
WEFT_END

TEST_THREADED(a_pinned_task_traces_the_whole_runtime)
{
    ASSERT_OK(weft_wait(weft_spawn_pinned_on(runtime, start_trace()), nullptr));
    ASSERT_STATUS(weft_wait(weft_spawn_pinned_on(runtime, start_trace()), nullptr), -EALREADY);
    ASSERT_OK(weft_trace_stop(runtime, nullptr));
}
