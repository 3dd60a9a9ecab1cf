/* Reading a live runtime's tasks, and counting the blocks of a test. */
#include "../system/system.h"
#include "model.h"

#include "base/clock.h"
#include "executor/runtime/runtime.h"
#include "testing/counting_allocator.h"

#include <weft/inspect.h>

static weft_runtime *runtime;

static WEFT_ASYNC(void, run_child, ())
{
    model_yield();
    WEFT_TRY(weft_yield());
    model_yield();
}
WEFT_END

static WEFT_ASYNC(void, run_parent, (), int i;)
{
    for (my->i = 0; my->i < 2; my->i++)
        WEFT_TRY(weft_spawn(run_child()));
}
WEFT_END

static void count_task(void *count, const weft_task_info *task)
{
    CHECK(task->name[0]);
    ++*(int *)count;
}

static int count_tasks(void)
{
    int count = 0;
    CHECK(weft_runtime_visit_tasks(runtime, count_task, &count) == 0);
    return count;
}

static void inspect_twice(void)
{
    mock_set_sleep_overrun(model_choose(2) * WEFT_SECONDS(1)); /* forces a safepoint timeout */
    yield_randomly();
    CHECK(count_tasks() <= 2);
    CHECK(count_tasks() <= 2);
}

static void inspect_during(weft_future(void) work)
{
    inspect_twice();
    CHECK(run_to_completion(work, nullptr) == 0);
    CHECK(weft_runtime_destroy(runtime) == 0);
}

MODEL(safepoint_pauses_workers, .runs = 2000)
{
    CHECK(weft__runtime_create(&runtime, &(weft_config){.workers = 1 + model_choose(2)},
                               (struct runtime_overrides){.park_timeout = FOREVER}) == 0);
    inspect_during(weft_spawn_on(runtime, run_parent()));
}

MODEL(safepoint_pauses_jobs, .runs = 2000)
{
    weft_config config = {.single_threaded = true, .blocking_keep_alive = FOREVER};
    CHECK(weft__runtime_create(&runtime, &config,
                               (struct runtime_overrides){.park_timeout = FOREVER}) == 0);
    inspect_during(weft_spawn_blocking_on(runtime, run_child()));
}

static weft_notify notify;

static WEFT_ASYNC(void, await_notification, ())
{
    WEFT_TRY(weft_notify_wait(&notify));
}
WEFT_END

static weft_future(void) spawn_task_or_job(void)
{
    return model_choose(2) ? weft_spawn_on(runtime, await_notification())
                           : weft_spawn_blocking_on(runtime, await_notification());
}

static void spawn_and_abandon_or_wake(void)
{
    weft_future(void) work = spawn_task_or_job();
    yield_randomly();
    if (model_choose(2)) {
        weft_task_abandon(work);
    } else {
        weft_notify_one(&notify);
        CHECK(run_to_completion(work, nullptr) == 0);
    }
}

MODEL(safepoint_races_with_a_foreign_thread, .runs = 2000)
{
    weft_config config = {.workers = 1, .blocking_keep_alive = FOREVER};
    CHECK(weft__runtime_create(&runtime, &config,
                               (struct runtime_overrides){.park_timeout = FOREVER}) == 0);
    IN_PARALLEL(spawn_and_abandon_or_wake, inspect_twice);
    CHECK(weft_runtime_destroy(runtime) == 0);
}

static WEFT_ASYNC(void, block_in_poll, ())
{
    gate_wait(0);
}
WEFT_END

MODEL(safepoint_finds_a_job_during_dispatch, .runs = 4000)
{
    weft_config config = {.single_threaded = true, .blocking_keep_alive = FOREVER};
    CHECK(weft__runtime_create(&runtime, &config,
                               (struct runtime_overrides){.park_timeout = FOREVER}) == 0);
    weft_future(void) job = weft_spawn_blocking_on(runtime, block_in_poll());
    yield_randomly();
    CHECK(count_tasks() == 1);
    gate_open(0);
    CHECK(run_to_completion(job, nullptr) == 0);
    CHECK(weft_runtime_destroy(runtime) == 0);
}

MODEL(safepoint_misses_no_task_or_job, .runs = 3000)
{
    weft_config config = {.workers = 1, .blocking_keep_alive = FOREVER};
    CHECK(weft__runtime_create(&runtime, &config,
                               (struct runtime_overrides){.park_timeout = FOREVER}) == 0);
    weft_future(void) work = spawn_task_or_job();
    yield_randomly();
    CHECK(count_tasks() == 1);
    CHECK(poll_then_cancel(work, nullptr) == -ECANCELED);
    CHECK(weft_runtime_destroy(runtime) == 0);
}

static void check_long_poll(void *, const weft_task_info *task, weft_duration duration)
{
    CHECK(task->name[0] && duration >= WEFT_MICROSECONDS(20));
}

MODEL(watchdog_and_safepoint_read_only_live_tasks, .runs = 2000)
{
    weft_config config = {
        .workers = 1, .on_long_poll = check_long_poll, .long_poll = WEFT_MICROSECONDS(20)};
    CHECK(weft__runtime_create(&runtime, &config,
                               (struct runtime_overrides){.park_timeout = FOREVER}) == 0);
    inspect_during(weft_spawn_on(runtime, run_parent()));
}

static WEFT_ASYNC(void, resume_slowly, ())
{
    WEFT_TRY(weft_yield());
    gate_open(0);
    yield_randomly();
    WEFT_TRY(weft_notify_wait(&notify));
}
WEFT_END

MODEL(safepoint_times_out_with_the_watchdog_enabled, .runs = 4000)
{
    weft_config config = {.workers = 1, .on_long_poll = check_long_poll};
    CHECK(weft__runtime_create(&runtime, &config,
                               (struct runtime_overrides){.park_timeout = FOREVER}) == 0);
    weft_future(void) task = weft_spawn_on(runtime, resume_slowly());
    gate_wait(0);
    mock_set_sleep_overrun(WEFT_SECONDS(1));
    CHECK(count_tasks() == 1);
    CHECK(poll_then_cancel(task, nullptr) == -ECANCELED);
    CHECK(weft_runtime_destroy(runtime) == 0);
}

MODEL(trace_starts_and_stops_while_workers_run, .runs = 500)
{
    CHECK(weft__runtime_create(&runtime, &(weft_config){.workers = 2},
                               (struct runtime_overrides){.park_timeout = FOREVER}) == 0);
    weft_future(void) work = weft_spawn_on(runtime, run_parent());
    yield_randomly();
    CHECK(weft_trace_start(runtime, 4) == 0);
    yield_randomly();
    FILE *null_output = fopen("/dev/null", "we");
    CHECK(null_output && weft_trace_stop(runtime, null_output) == 0 && fclose(null_output) == 0);
    CHECK(run_to_completion(work, nullptr) == 0);
    CHECK(weft_runtime_destroy(runtime) == 0);
}

static struct counting_allocator *counter;
static void *block;

static void release_block(void)
{
    counter->allocator.release(counter, block, 1);
}

static void release_counter(void)
{
    CHECK(weft__counting_allocator_release(counter) <= 1);
}

MODEL(counting_allocator_is_freed_by_its_last_user, .runs = 500, .preemptions = 2)
{
    counter = weft__counting_allocator_new(0);
    block = counter->allocator.allocate(counter, 1);
    IN_PARALLEL(release_block, release_counter);
}
