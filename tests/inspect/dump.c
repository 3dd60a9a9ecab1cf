#include "harness.h"

#include <stdarg.h>
#include <stdlib.h>

struct listing {
    FILE *out;
    char *text;
    size_t size;
    int counts[WEFT_TASK_WAITING + 1];
};

static void list_task(void *user, const weft_task_info *task)
{
    struct listing *listing = user;
    listing->counts[task->state]++;
    ASSERT_OK(weft_task_print(task, listing->out));
}

static struct listing latest;

static const char *dump_tasks(weft_runtime *runtime)
{
    free(latest.text);
    latest = (struct listing){0};
    latest.out = open_memstream(&latest.text, &latest.size);
    ASSERT_OK(weft_runtime_visit_tasks(runtime, list_task, &latest));
    fclose(latest.out);
    return latest.text;
}

static const char *wait_for_dump(weft_runtime *runtime, weft_task_state state, int count)
{
    WAIT_UNTIL(dump_tasks(runtime) && latest.counts[state] == count);
    return latest.text;
}

__attribute__((format(printf, 2, 3))) static void assert_contains(const char *text,
                                                                  const char *format, ...)
{
    char expected[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(expected, sizeof expected, format, arguments);
    va_end(arguments);
    ck_assert_msg(strstr(text, expected), "\"%s\" is not in:\n%.2000s", expected, text);
}

#define LOCATION(line) __FILE__, line

constexpr int INNER_LINE = __LINE__ + 4;
static WEFT_ASYNC(void, inner, ((struct gate *, gate)))
{
    WEFT_TRY(weft_yield());
    WEFT_TRY(gate_wait(my->gate));
}
WEFT_END

constexpr int OUTER_LINE = __LINE__ + 3;
static WEFT_ASYNC(void, outer, ((struct gate *, gate)))
{
    WEFT_TRY(weft_timeout(inner(my->gate), WEFT_SECONDS(3600)));
}
WEFT_END

TEST_THREADED(a_waiting_task_shows_its_name_site_and_awaits)
{
    ck_assert_str_eq(dump_tasks(runtime), "");
    struct gate gate = {0};
    const int line = __LINE__ + 1;
    weft_future(void) task = weft_spawn_on(runtime, outer(&gate));
    WAIT_UNTIL(gate.polls);
    const char *text = wait_for_dump(runtime, WEFT_TASK_WAITING, 1);
    assert_contains(text, "task %p \"outer\": waiting, ", (void *)task);
    assert_contains(text,
                    " s old, spawned at %s:%d\n  outer at %s:%d\n    weft_timeout\n      inner at "
                    "%s:%d\n        ",
                    LOCATION(line), LOCATION(OUTER_LINE), LOCATION(INNER_LINE));
    gate_open(&gate);
    ASSERT_OK(weft_wait(task, nullptr));
    ck_assert_str_eq(dump_tasks(runtime), "");
}

static WEFT_ASYNC(void, select_three_arms, ((weft_future(int), handle), (weft_mutex *, mutex)),
                  weft_guard guard; weft_slot(int) slot;)
{
    WEFT_TRY(weft_select(weft_into(&my->slot, my->handle), weft_sleep(WEFT_SECONDS(3600)),
                         weft_lock(my->mutex, &my->guard)));
}
WEFT_END

TEST_THREADED(a_select_shows_each_arm_and_a_handle_its_task)
{
    weft_mutex mutex = {0};
    weft_guard guard = {0};
    ASSERT_OK(weft_try_lock(&mutex, &guard));
    weft_future(int) awaited = weft_spawn_on(runtime, hold_token(nullptr, nullptr));
    weft_future(void) task = weft_spawn_on(runtime, select_three_arms(awaited, &mutex));
    assert_contains(wait_for_dump(runtime, WEFT_TASK_WAITING, 2),
                    "    weft_select\n      a join handle of %p\n      weft_sleep\n      "
                    "weft_lock\n",
                    (void *)awaited);
    weft_task_cancel(task);
    ASSERT_STATUS(weft_wait(task, nullptr), -ECANCELED);
}

TEST_THREADED(a_task_is_named_explicitly_or_after_its_innermost_function)
{
    weft_future(int) tasks[] = {
        weft_spawn_on(runtime, weft_named(hold_token(token_new(0), nullptr), "client %d", 7)),
        weft_spawn_on(runtime,
                      weft_timeout(weft_named(hold_token(nullptr, nullptr), "a\n\"b\\\xff\x1b"),
                                   WEFT_SECONDS(3600))),
        weft_spawn_on(runtime, weft_timeout(hold_token(nullptr, nullptr), WEFT_SECONDS(3600))),
        weft_spawn_on(runtime, weft_named(hold_token(nullptr, nullptr), "%62sé and more", "")),
    };
    const char *text = wait_for_dump(runtime, WEFT_TASK_WAITING, 4);
    assert_contains(text, "%p \"client 7\":", (void *)tasks[0]);
    assert_contains(text, "%p \"a\\u000a\\\"b\\\\\\ufffd\\u001b\":", (void *)tasks[1]);
    assert_contains(text, "%p \"hold_token\":", (void *)tasks[2]);
    assert_contains(text, "%p \"%62s\":", (void *)tasks[3], "");
    for (int i = 0; i < 4; i++)
        weft_task_abandon(tasks[i]);
}

TEST(a_named_future_ends_as_the_future_does)
{
    int value = 0;
    ASSERT_OK(weft_wait(weft_named(return_int(5), "five"), &value));
    ck_assert_int_eq(value, 5);
    ASSERT_STATUS(weft_wait(weft_named(weft_failed(int, -EIO), "leaf"), nullptr), -EIO);
    weft_discard(weft_named(return_token(token_new(0)), "unstarted"));
    ASSERT_STATUS(weft_wait(weft_named((weft_future(int))nullptr, "none"), nullptr), -ENOMEM);
}

static WEFT_ASYNC(void, wait_in_cleanup, ((struct gate *, gate)), int status;)
{
    WEFT_TRY(wait_forever());
}
WEFT_FINALLY
{
    WEFT_AWAIT(my->status, gate_wait(my->gate));
}
WEFT_END
constexpr int CLEANUP_LINE = __LINE__ - 3;

TEST_THREADED(a_task_that_is_cleaning_up_shows_as_being_cancelled)
{
    struct gate gate = {0};
    weft_future(void) task = weft_spawn_on(runtime, wait_in_cleanup(&gate));
    ck_assert(!strstr(wait_for_dump(runtime, WEFT_TASK_WAITING, 1), "cancelled"));
    weft_task_cancel(task);
    WAIT_UNTIL(gate.polls);
    assert_contains(wait_for_dump(runtime, WEFT_TASK_WAITING, 1), ": waiting, being cancelled, ");
    assert_contains(latest.text, "wait_in_cleanup at %s:%d\n", LOCATION(CLEANUP_LINE));
    gate_open(&gate);
    ASSERT_STATUS(weft_wait(task, nullptr), -ECANCELED);
}

static WEFT_ASYNC(int, spawn_and_block, ((atomic_bool *, flag), (atomic_int *, started)))
{
    for (int i = 0; i < 1000; i++)
        weft_task_detach(weft_spawn(return_int(i)));
    ++*my->started;
    WAIT_UNTIL(*my->flag);
    WEFT_RETURN(0);
}
WEFT_END

TEST(a_stalled_worker_shows_its_task_and_all_that_queue_behind_it)
{
    weft_runtime *runtime = new_runtime(1);
    struct gate gate = {0};
    weft_future(void) woken = weft_spawn_on(runtime, inner(&gate));
    WAIT_UNTIL(gate.polls);
    atomic_bool may_end = false;
    atomic_int started = 0;
    weft_future(int) stalled = weft_spawn_on(runtime, spawn_and_block(&may_end, &started));
    WAIT_UNTIL(started);
    weft_future(int) late = weft_spawn_on(runtime, return_int(1));
    gate_open(&gate);

    for (int repetition = 0; repetition < 2; repetition++) {
        const char *text = dump_tasks(runtime);
        assert_contains(text, "%p \"spawn_and_block\": running", (void *)stalled);
        assert_contains(text, "%p \"return_int\": new", (void *)late);
        assert_contains(text, "%p \"inner\": ready", (void *)woken);
        assert_contains(text, "inner at %s:%d\n", LOCATION(INNER_LINE));
        ck_assert_int_eq(latest.counts[WEFT_TASK_NEW], 1001);
    }
    may_end = true;
    ASSERT_OK(weft_wait(stalled, nullptr));
    ASSERT_OK(weft_wait(late, nullptr));
    ASSERT_OK(weft_wait(woken, nullptr));
    weft_runtime_destroy(runtime);
}

TEST(jobs_and_pinned_tasks_are_listed)
{
    weft_runtime *runtime =
        new_runtime_with((weft_config){.workers = 2, .max_blocking_threads = 1});
    atomic_bool may_end = false;
    atomic_int started = 0;
    weft_future(int) running = weft_spawn_blocking_on(runtime, block_until(&may_end, &started));
    weft_future(int) queued = weft_spawn_blocking_on(runtime, weft_named(return_int(1), "later"));
    weft_task_abandon(weft_spawn_blocking_on(runtime, fail_with(-EIO)));
    weft_future(int) pinned = weft_spawn_pinned_on(runtime, hold_token(nullptr, nullptr));
    WAIT_UNTIL(started);

    const char *text = wait_for_dump(runtime, WEFT_TASK_WAITING, 1);
    assert_contains(text, "job %p \"block_until\": running", (void *)running);
    assert_contains(text, "job %p \"return_int\": new", (void *)queued);
    assert_contains(text, "task %p \"hold_token\": waiting", (void *)pinned);
    ck_assert(!strstr(text, "fail_with"));
    may_end = true;
    weft_task_abandon(pinned);
    ASSERT_OK(weft_wait(running, nullptr));
    ASSERT_OK(weft_wait(queued, nullptr));
    weft_runtime_destroy(runtime);
}

static WEFT_ASYNC(void, dump_own_runtime, (), weft_scope scope;)
{
    WEFT_SCOPE(&my->scope);
    weft_scope_spawn(&my->scope, hold_token(nullptr, nullptr));
    do {
        WEFT_TRY(weft_yield());
        assert_contains(dump_tasks(weft_runtime_current()), "\"dump_own_runtime\": running");
    } while (!latest.counts[WEFT_TASK_WAITING]);
    assert_contains(latest.text, "\"hold_token\": waiting");
}
WEFT_END

TEST_RUNTIMES(a_task_can_dump_its_own_runtime)
{
    ASSERT_OK(weft_block_on(runtime, dump_own_runtime(), nullptr));
}

static WEFT_ASYNC(void, await_recursively, ((int, depth)))
{
    WEFT_TRY(my->depth ? await_recursively(my->depth - 1) : wait_forever());
}
WEFT_END

static WEFT_ASYNC(void, join_many_arms, (), weft_future(void) arms[1000];)
{
    for (int i = 0; i < 1000; i++)
        my->arms[i] = wait_forever();
    WEFT_TRY(weft_try_join_all(my->arms, 1000, nullptr));
}
WEFT_END

TEST(a_deep_or_wide_backtrace_is_truncated)
{
    weft_runtime *runtime = new_runtime(1);
    for (int is_wide = 0; is_wide < 2; is_wide++) {
        weft_future(void) task =
            weft_spawn_on(runtime, is_wide ? join_many_arms() : await_recursively(10000));
        assert_contains(wait_for_dump(runtime, WEFT_TASK_WAITING, 1), " ...\n");
        int lines = 0;
        for (const char *at = latest.text; *at; at++)
            lines += *at == '\n';
        ck_assert_int_eq(lines, is_wide ? 129 : 36);
        weft_task_cancel(task);
        ASSERT_STATUS(weft_wait(task, nullptr), -ECANCELED);
    }
    weft_runtime_destroy(runtime);
}

/* ---- Concurrent dumps ---- */

static WEFT_ASYNC(void, churn_tasks, ((int, depth)), weft_scope scope; int status;)
{
    WEFT_SCOPE(&my->scope);
    for (int i = 0; i < my->depth; i++)
        weft_scope_spawn(&my->scope, weft_named(churn_tasks(my->depth - 1), "churn %d", i));
    weft_task_abandon(
        weft_spawn_blocking(weft_named(hold_token(token_new(0), nullptr), "abandoned")));
    WEFT_AWAIT(my->status, (int){0},
               weft_timeout(weft_run_blocking(return_int(1)), WEFT_MICROSECONDS(50)));
    WEFT_TRY(weft_select(weft_yield(), await_recursively(3)));
    WEFT_TRY(weft_scope_join(&my->scope));
}
WEFT_END

static WEFT_ASYNC(void, churn_tasks_until, ((atomic_int *, rounds), (atomic_bool *, may_end)))
{
    for (; !*my->may_end; ++*my->rounds)
        WEFT_TRY(churn_tasks(3));
}
WEFT_END

struct dump_state {
    weft_runtime *runtime;
    atomic_int *rounds;
    const void *task_id;
    int match_count;
};

static void count_matching_task(void *user, const weft_task_info *task)
{
    struct dump_state *state = user;
    state->match_count += task->id == state->task_id;
    ck_assert(task->name[0] && task->age >= 0);
}

static void *dump_repeatedly(void *argument)
{
    struct dump_state *state = argument;
    for (int dumps = 1; dumps <= 100 || *state->rounds < 10; dumps++) {
        ASSERT_OK(weft_runtime_visit_tasks(state->runtime, count_matching_task, state));
        ck_assert_int_eq(state->match_count, dumps);
    }
    return nullptr;
}

TEST_THREADED(dumps_from_two_threads_see_a_busy_task_once_each_and_let_it_run)
{
    atomic_int rounds = 0;
    atomic_bool may_end = false;
    weft_future(void) task = weft_spawn_on(runtime, churn_tasks_until(&rounds, &may_end));
    WAIT_UNTIL(rounds);
    struct dump_state first = {runtime, &rounds, (const void *)task, 0}, second = first;
    pthread_t thread = start_thread(dump_repeatedly, &first);
    dump_repeatedly(&second);
    pthread_join(thread, nullptr);
    may_end = true;
    ASSERT_OK(weft_wait(task, nullptr));
}

TEST(a_dump_reports_an_allocation_failure_and_a_failed_write)
{
    weft_runtime *runtime = new_runtime(2);
    weft_future(int) task = weft_spawn_on(runtime, hold_token(nullptr, nullptr));
    wait_for_dump(runtime, WEFT_TASK_WAITING, 1);
    FILE *full = fopen("/dev/full", "we");
    ck_assert_ptr_nonnull(full);
    int status = -ENOMEM;
    long limit = 0;
    for (; status == -ENOMEM; limit++) {
        limit_allocations(limit);
        status = weft_runtime_dump(runtime, full);
        limit_allocations(NO_LIMIT);
    }
    ck_assert_int_gt(limit, 3);
    ASSERT_STATUS(status, -ENOSPC);
    fclose(full);
    weft_task_abandon(task);
    ASSERT_OK(weft_runtime_shutdown(runtime, weft_never()));
    ck_assert_str_eq(dump_tasks(runtime), "");
    weft_runtime_destroy(runtime);
}

TEST(a_job_is_listed_while_its_thread_starts_the_next)
{
    for (int repetition = 0; repetition < 30; repetition++) {
        weft_runtime *runtime = new_runtime(1);
        atomic_bool may_end = false;
        atomic_int started = 0;
        for (int i = 0; i < 8; i++)
            weft_task_detach(weft_spawn_blocking_on(runtime, block_until(&may_end, &started)));
        while (started < 8) {
            dump_tasks(runtime);
            ck_assert_int_eq(latest.counts[WEFT_TASK_NEW] + latest.counts[WEFT_TASK_RUNNING], 8);
        }
        may_end = true;
        weft_runtime_destroy(runtime);
    }
}
