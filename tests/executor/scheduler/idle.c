/* An idle runtime costs neither wake-ups nor memory. */
#include "executor/runtime/runtime.h"
#include "streams.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

/* Returns the total number of context switches of the worker threads. */
static long count_context_switches(void)
{
    long total = 0;
    DIR *threads = opendir("/proc/self/task");
    ck_assert_ptr_nonnull(threads);
    for (struct dirent *entry; (entry = readdir(threads));) {
        char text[512];
        snprintf(text, sizeof text, "/proc/self/task/%s/status", entry->d_name);
        FILE *status = fopen(text, "re");
        if (!status)
            continue;
        bool is_worker = fgets(text, sizeof text, status) && strstr(text, "\tweft-");
        while (is_worker && fgets(text, sizeof text, status)) {
            if (strstr(text, "ctxt_switches:"))
                total += strtol(strchr(text, ':') + 1, nullptr, 10);
        }
        fclose(status);
    }
    closedir(threads);
    return total;
}

/* Waits until the workers have had no wakeup for 100 park timeouts. Returns their context switch
 * count. */
static long wait_until_quiescent(weft_runtime *runtime)
{
    for (;;) {
        WAIT_UNTIL(weft__parking_are_all_parked(&runtime->scheduler->parking));
        long switches = count_context_switches();
        usleep(100000);
        if (count_context_switches() == switches &&
            weft__parking_are_all_parked(&runtime->scheduler->parking))
            return switches;
    }
}

TEST_ROUNDS(an_idle_runtime_has_no_wakeups_and_a_short_task_unparks_few_workers, 4)
{
    constexpr int TASK_COUNT = 200;
    if (round % 2)
        pin_to_current_cpu();
    weft_runtime *runtime = new_runtime(round < 2 ? 2 : 64);
    weft_task_detach(weft_spawn_on(runtime, weft_sleep(WEFT_SECONDS(3600))));
    weft_address address = parse_address("127.0.0.1:0");
    weft_listener *listener = open_listener_at(&address, nullptr);
    weft_task_detach(weft_spawn_on(runtime, weft_accept(listener)));
    long before = wait_until_quiescent(runtime);
    ck_assert_int_gt(before, 0);

    for (int i = 0; i < TASK_COUNT; i++) {
        ASSERT_OK(weft_block_on(runtime, return_int(i), nullptr));
        WAIT_UNTIL(weft__parking_are_all_parked(&runtime->scheduler->parking)); /* spinning ends */
        usleep(1000);
    }
    ck_assert_int_lt(wait_until_quiescent(runtime) - before, 16L * TASK_COUNT);
    weft_listener_close(listener);
    weft_runtime_destroy(runtime);
}

TEST(a_cancelled_timer_causes_no_wakeup)
{
    weft_runtime *runtime = new_runtime(2);
    weft_instant deadline = weft_after(WEFT_SECONDS(1));
    ASSERT_OK(weft_block_on(
        runtime, weft_select(weft_sleep_until(deadline), weft_sleep(WEFT_MILLISECONDS(2))),
        nullptr));
    long switches = wait_until_quiescent(runtime);
    WAIT_UNTIL(weft_between(deadline, weft_now()) > WEFT_MILLISECONDS(20));
    ck_assert_int_eq(count_context_switches(), switches);
    weft_runtime_destroy(runtime);
}

constexpr int HANDLE_COUNT = 1000000;
static weft_future(int) handles[HANDLE_COUNT];
static atomic_int started;

static WEFT_ASYNC(void, spawn_and_cancel_all, (), int i, status;)
{
    for (int i = 0; i < scale_count(HANDLE_COUNT); i++)
        handles[i] = weft_spawn(hold_token(nullptr, &started));
    while (started < scale_count(HANDLE_COUNT))
        WEFT_TRY(weft_yield());
    for (int i = 0; i < scale_count(HANDLE_COUNT); i++)
        weft_task_cancel(handles[i]);
    for (; my->i < scale_count(HANDLE_COUNT); my->i++) {
        WEFT_AWAIT(my->status, (int){0}, handles[my->i]);
        if (my->status != -ECANCELED)
            WEFT_FAIL(-EPROTO);
    }
}
WEFT_END

TEST_ROUNDS(memory_returns_to_its_baseline_after_a_million_tasks, 2)
{
    const unsigned workers = round ? 4 : 1;
    const long cache_header = 1100; /* allocated by each worker at its first free */
    weft_runtime *runtime = new_runtime(workers);
    long baseline = get_live_byte_count();
    ASSERT_OK(weft_block_on(runtime, spawn_and_cancel_all(), nullptr));
    weft_trim_memory();
    WAIT_UNTIL(get_live_byte_count() <= baseline + workers * cache_header);
    weft_runtime_destroy(runtime);
}

static atomic_long peak_bytes;

static WEFT_ASYNC(void, spawn_tree, ((int, depth)), weft_future(void) children[10]; int i;)
{
    if (my->depth == 0) {
        if (get_live_byte_count() > peak_bytes)
            peak_bytes = get_live_byte_count();
        WEFT_RETURN();
    }
    for (int i = 0; i < 10; i++)
        my->children[i] = weft_spawn(spawn_tree(my->depth - 1));
    for (; my->i < 10; my->i++)
        WEFT_TRY(my->children[my->i]);
}
WEFT_END

TEST_RUNTIMES(a_tree_of_tasks_is_walked_depth_first)
{
    /* A breadth-first traversal would allocate over 200 MB. */
    ASSERT_OK(weft_block_on(runtime, spawn_tree(6), nullptr));
    ck_assert_int_lt(peak_bytes, 20 << 20);
}

static void *sleep_as_standby(void *parking)
{
    ck_assert(weft__parking_sleep_as_standby(parking, weft_now()));
    return nullptr;
}

/* If the standby poller took a task and stalled, the untimed polling worker would never wake. */
TEST(a_standby_poller_stays_parked_while_the_polling_worker_is_untimed)
{
    struct parking parking;
    weft__parking_init(&parking, 2, weft_waker_noop());
    weft__parking_begin_search(&parking);
    weft__parking_begin_search(&parking);
    ck_assert_int_eq(weft__parking_park(&parking, false), PARKED_TIMED_POLLER);
    ck_assert_int_eq(weft__parking_park(&parking, false), PARKED_SLEEPER);
    ck_assert(!weft__parking_release_poller_role(&parking));
    ck_assert_int_eq(weft__parking_park(&parking, false), PARKED_UNTIMED_POLLER);

    pthread_t standby = start_thread(sleep_as_standby, &parking);
    usleep(20000);
    ck_assert(weft__parking_are_all_parked(&parking));
    weft__parking_stop(&parking);
    pthread_join(standby, nullptr);
    weft__parking_destroy(&parking);
}
