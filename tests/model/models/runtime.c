/* Whole runtimes. Most have no park timeout, so that a lost wakeup is a deadlock. */
#include "../system/system.h"
#include "model.h"

#include "base/clock.h"
#include "executor/runtime/runtime.h"

static weft_runtime *runtime;

static void set_up(weft_config config, weft_duration park_timeout)
{
    config.blocking_keep_alive = FOREVER;
    CHECK(weft__runtime_create(&runtime, &config,
                               (struct runtime_overrides){.park_timeout = park_timeout}) == 0);
}

static void set_up_with_workers(void)
{
    set_up((weft_config){.workers = 1 + model_choose(2)}, FOREVER);
}

static void shut_down_runtime(void)
{
    CHECK(weft_runtime_shutdown(runtime, weft_never()) == 0);
}

static void tear_down(void)
{
    CHECK(weft_runtime_destroy(runtime) == 0);
}

static WEFT_ASYNC(int, return_value, ((int, value)))
{
    WEFT_RETURN(my->value);
}
WEFT_END

/* ---- Parking and the injector ---- */

static void spawn_and_join(void)
{
    int result;
    CHECK(run_to_completion(weft_spawn_on(runtime, return_value(3)), &result) == 0 && result == 3);
}

MODEL(parking_misses_no_foreign_spawn, .runs = 3000)
{
    set_up_with_workers();
    IN_PARALLEL(spawn_and_join, spawn_and_join);
    spawn_and_join();
    tear_down();
}

static WEFT_ASYNC(void, open_gate, ())
{
    gate_open(0);
}
WEFT_END

static WEFT_ASYNC(void, block_worker, ((bool, spawns_opener)))
{
    if (my->spawns_opener)
        CHECK(weft_task_detach(weft_spawn(open_gate())) == 0);
    gate_open(1);
    gate_wait(0);
}
WEFT_END

MODEL(parking_unparks_a_second_worker, .runs = 2000)
{
    set_up((weft_config){.workers = 2}, FOREVER);
    weft_future(void) blocked = weft_spawn_on(runtime, block_worker(false));
    gate_wait(1);
    CHECK(weft_task_detach(weft_spawn_on(runtime, open_gate())) == 0);
    CHECK(run_to_completion(blocked, nullptr) == 0);
    tear_down();
}

MODEL(parking_steals_from_a_stalled_worker, .runs = 1000)
{
    set_up((weft_config){.workers = 2 + model_choose(2)}, WEFT_MILLISECONDS(1));
    CHECK(weft_block_on(runtime, block_worker(true), nullptr) == 0);
    tear_down();
}

MODEL(standby_poller_steals_from_a_stalled_worker, .runs = 2000)
{
    set_up((weft_config){.workers = 2 + model_choose(2)}, WEFT_MILLISECONDS(1));
    spawn_and_join();
    spawn_and_join();
    CHECK(weft_block_on(runtime, block_worker(true), nullptr) == 0);
    tear_down();
}

/* ---- Shutdown ---- */

static weft_notify notify;

static WEFT_ASYNC(void, await_notification, ())
{
    gate_open(0);
    WEFT_TRY(weft_notify_wait(&notify));
}
WEFT_END

static void notify_task(void)
{
    gate_wait(0);
    weft_notify_one(&notify);
}

MODEL(shutdown_races_with_a_foreign_wake, .runs = 3000)
{
    set_up_with_workers();
    CHECK(weft_task_detach(weft_spawn_on(runtime, await_notification())) == 0);
    gate_wait(0);
    IN_PARALLEL(notify_task, tear_down);
}

static WEFT_ASYNC(void, spawn_a_waiter, ())
{
    gate_open(1);
    int status = weft_task_detach(weft_spawn(await_notification()));
    CHECK(status == 0 || status == -ESHUTDOWN);
}
WEFT_END

static void spawn_and_expect_completion(void)
{
    int status = run_to_completion(weft_spawn_on(runtime, spawn_a_waiter()), nullptr);
    CHECK(status == 0 || status == -ESHUTDOWN || status == -ECANCELED);
    gate_open(1);
}

static void shut_down_soon(void)
{
    if (model_choose(2))
        gate_wait(1);
    shut_down_runtime();
}

MODEL(shutdown_races_with_spawns, .runs = 3000)
{
    set_up_with_workers();
    IN_PARALLEL(spawn_and_expect_completion, shut_down_soon);
    tear_down();
}

MODEL(shutdown_races_with_another_shutdown, .runs = 1000)
{
    set_up_with_workers();
    CHECK(weft_task_detach(weft_spawn_on(runtime, await_notification())) == 0);
    IN_PARALLEL(shut_down_runtime, shut_down_runtime);
    tear_down();
}

static WEFT_ASYNC(void, run_until_cancelled, ())
{
    gate_open(0);
    while (!weft_is_cancelled())
        model_yield();
    gate_open(1);
}
WEFT_END

/* The child's completion must not be counted as this task's, which still needs the reactor. */
static WEFT_ASYNC(void, outlive_a_stolen_child, ())
{
    CHECK(weft_task_detach(weft_spawn(run_until_cancelled())) == 0);
    gate_wait(1);
    yield_randomly();
    WEFT_TRY(weft_sleep(WEFT_MILLISECONDS(2)));
}
WEFT_END

MODEL(shutdown_counts_stolen_tasks, .runs = 2000)
{
    set_up((weft_config){.workers = 2}, WEFT_MILLISECONDS(1));
    weft_future(void) parent = weft_spawn_on(runtime, weft_shield(outlive_a_stolen_child()));
    gate_wait(0);
    shut_down_runtime();
    CHECK(weft_task_is_done(parent) && run_to_completion(parent, nullptr) == 0);
    tear_down();
}

MODEL(shutdown_deadline_ends_a_shielded_wait, .runs = 1000)
{
    set_up_with_workers();
    weft_future(void) waiter = weft_spawn_on(runtime, weft_shield(await_notification()));
    gate_wait(0);
    int status = weft_runtime_shutdown(runtime, weft_now());
    CHECK(status == 0 || status == -ETIMEDOUT);
    CHECK(run_to_completion(waiter, nullptr) == -ECANCELED);
    tear_down();
}

/* ---- Timers ---- */

static WEFT_ASYNC(void, sleep_and_wait, ())
{
    WEFT_TRY(weft_sleep(WEFT_MICROSECONDS(100)));
    WEFT_TRY(weft_timeout(weft_notify_wait(&notify), WEFT_MILLISECONDS(1)));
}
WEFT_END

/* With no park timeout, each timer must arm the wakeup source. */
MODEL(wakeup_source_misses_no_timer, .runs = 1500)
{
    set_up_with_workers();
    weft_future(void) sleeper = weft_spawn_on(runtime, sleep_and_wait());
    yield_randomly();
    CHECK(run_to_completion_on(runtime, weft_sleep(WEFT_MICROSECONDS(300)), nullptr) == 0);
    bool notifies = model_choose(2);
    if (notifies)
        weft_notify_one(&notify);
    int status = run_to_completion(sleeper, nullptr);
    CHECK(status == -ETIMEDOUT || (notifies && status == 0));
    tear_down();
}

/* ---- A runtime that its callers drive ---- */

static void drive_runtime(void)
{
    int result = 3;
    int status = weft_block_on(runtime, return_value(3), &result);
    CHECK(result == 3);
    CHECK(status == 0 || status == -EBUSY || status == -ESHUTDOWN || status == -ECANCELED);
}

MODEL(callers_transfer_the_worker, .runs = 2000)
{
    set_up((weft_config){.single_threaded = true}, FOREVER);
    IN_PARALLEL(drive_runtime, drive_runtime, shut_down_runtime);
    tear_down();
}

static void drive_until_cancelled(void)
{
    CHECK(weft_block_on(runtime, await_notification(), nullptr) == -ECANCELED);
}

static void destroy_during_block_on(void)
{
    gate_wait(0);
    tear_down();
}

MODEL(caller_leaves_before_the_runtime_is_freed, .runs = 2000)
{
    set_up((weft_config){.single_threaded = true}, FOREVER);
    IN_PARALLEL(drive_until_cancelled, destroy_during_block_on);
}

/* ---- Blocking jobs ---- */

MODEL(job_races_with_its_cancellation, .runs = 3000)
{
    set_up((weft_config){.single_threaded = true}, FOREVER);
    weft_future(int) job = weft_spawn_blocking_on(runtime, return_value(3));
    model_yield();
    if (model_choose(2)) {
        weft_task_abandon(job);
    } else {
        int result;
        int status = poll_then_cancel(job, &result);
        CHECK(status == 0 ? result == 3 : status == -ECANCELED);
    }
    tear_down();
}

MODEL(job_waits_for_a_wake, .runs = 2000)
{
    set_up((weft_config){.single_threaded = true}, FOREVER);
    weft_future(void) job = weft_spawn_blocking_on(runtime, await_notification());
    notify_task();
    CHECK(run_to_completion(job, nullptr) == 0);
    tear_down();
}

MODEL(job_retries_a_failed_thread_creation, .runs = 1000)
{
    set_up((weft_config){.workers = 1}, FOREVER);
    weft_future(void) blocked = weft_spawn_blocking_on(runtime, block_worker(false));
    gate_wait(1);
    mock_fail_thread_creations(1);
    CHECK(run_to_completion(weft_spawn_blocking_on(runtime, open_gate()), nullptr) == 0);
    CHECK(run_to_completion(blocked, nullptr) == 0);
    tear_down();
}
