#include "harness.h"

struct poll_reports {
    atomic_int count;
    atomic_bool may_end;
    char name[64];
    int listed_count;
    int resumed_at;
};

constexpr weft_duration THRESHOLD = WEFT_MILLISECONDS(2);

static void count_task(void *count, const weft_task_info *task)
{
    *(int *)count += strncmp(task->name, "block", 5) == 0;
}

/* Preemption can make any poll long, so only tasks named "block..." are counted. */
static void on_long_poll(void *user, const weft_task_info *task, weft_duration duration)
{
    struct poll_reports *reports = user;
    ck_assert(duration >= THRESHOLD && task->state == WEFT_TASK_RUNNING);
    if (strncmp(task->name, "block", 5) != 0)
        return;
    ck_assert(strstr(task->spawned_at, __FILE__));
    int listed_count = 0;
    ASSERT_OK(weft_runtime_visit_tasks(weft_runtime_current(), count_task, &listed_count));
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    reports->listed_count = listed_count;
    snprintf(reports->name, sizeof reports->name, "%s", task->name);
    reports->resumed_at = task->await_count ? task->awaits->line : 0;
    pthread_mutex_unlock(&lock);
    reports->count++;
    reports->may_end = true;
}

static weft_runtime *new_runtime_with_watchdog(unsigned workers, struct poll_reports *reports)
{
    return new_runtime_with((weft_config){.workers = workers,
                                          .single_threaded = !workers,
                                          .on_long_poll = on_long_poll,
                                          .long_poll = THRESHOLD,
                                          .user = reports});
}

static WEFT_ASYNC(void, block_until_reported, ((struct poll_reports *, reports)))
{
    WAIT_UNTIL(my->reports->may_end);
    usleep(3 * THRESHOLD / 1000);
}
WEFT_END

TEST_ROUNDS(a_poll_that_would_never_return_is_reported_once, 3)
{
    struct poll_reports reports = {0};
    weft_runtime *runtime = new_runtime_with_watchdog(1U << round, &reports);
    for (int i = 1; i <= 5; i++) {
        reports.may_end = false;
        ASSERT_OK(weft_block_on(runtime, weft_named(block_until_reported(&reports), "block %d", i),
                                nullptr));
        ck_assert(reports.count == i && reports.listed_count == 1);
        ck_assert_int_eq(reports.name[6], '0' + i);
        usleep((unsigned)i * THRESHOLD / 1000); /* lets the watchdog park */
    }
    weft_runtime_destroy(runtime);
    ck_assert_int_eq(reports.count, 5);
}

constexpr int RESUME_LINE = __LINE__ + 3;
static WEFT_ASYNC(void, block_after_await, ())
{
    WEFT_TRY(weft_yield());
    usleep(THRESHOLD / 1000);
}
WEFT_END

TEST_ROUNDS(a_poll_that_has_just_passed_the_threshold_is_reported_with_its_resume_line, 2)
{
    struct poll_reports reports = {0};
    weft_runtime *runtime = new_runtime_with_watchdog((unsigned)round, &reports);
    ASSERT_OK(weft_block_on(runtime, block_after_await(), nullptr));
    weft_runtime_destroy(runtime);
    ck_assert_int_ge(reports.count, 1);
    ck_assert_str_eq(reports.name, "block_after_await");
    if (round == 0) /* with a watchdog, the poll may end during the hook */
        ck_assert(reports.resumed_at == RESUME_LINE && reports.listed_count == 1);
}

static void fail_test(void *, const weft_task_info *task, weft_duration duration)
{
    ck_abort_msg("%s was reported after %lld ns", task->name, (long long)duration);
}

TEST(shorter_polls_are_not_reported)
{
    weft_runtime *runtime =
        new_runtime_with((weft_config){.on_long_poll = fail_test, .long_poll = INT64_MAX});
    ASSERT_OK(weft_block_on(runtime, block_after_await(), nullptr));
    weft_runtime_destroy(runtime);
}

TEST(a_blocking_job_is_not_reported)
{
    struct poll_reports reports = {0};
    weft_runtime *runtime = new_runtime_with_watchdog(1, &reports);
    ASSERT_OK(weft_wait(weft_spawn_blocking_on(runtime, block_after_await()), nullptr));
    weft_runtime_destroy(runtime);
    ck_assert_int_eq(reports.count, 0);
}

TEST(a_runtime_with_a_bad_threshold_or_no_thread_for_the_watchdog_is_rejected)
{
    weft_runtime *runtime;
    ASSERT_STATUS(weft_runtime_new(&runtime, &(weft_config){.long_poll = -1}), -EINVAL);
    limit_thread_creations(1);
    ASSERT_STATUS(
        weft_runtime_new(&runtime, &(weft_config){.workers = 1, .on_long_poll = fail_test}),
        -EAGAIN);
}
