/* Inspects a running runtime. Borrowed strings are read in full, so that sanitizers check them. */
#include "soak.h"

static void read_task(void *task_count, const weft_task_info *task)
{
    EXPECT(strlen(task->name) > 0);
    EXPECT(!task->spawned_at || strchr(task->spawned_at, ':'));
    for (size_t i = 0; i < task->await_count; i++) {
        const weft_await_info *await = &task->awaits[i];
        EXPECT(strlen(await->name) > 0);
        EXPECT(!await->file || (strlen(await->file) > 0 && await->line > 0));
    }
    ++*(size_t *)task_count;
}

void check_long_poll(void *, const weft_task_info *task, weft_duration duration)
{
    EXPECT(duration >= LONG_POLL_THRESHOLD);
    read_task(&(size_t){0}, task);
}

static void expect_monotonic_metrics(weft_runtime *runtime)
{
    weft_metrics before, after;
    weft_runtime_metrics(runtime, &before);
    weft_runtime_metrics(runtime, &after);
    EXPECT(after.polls >= before.polls && after.spawned >= before.spawned);
}

WEFT_ASYNC(void, inspect_runtime, ((uint64_t, seed)), size_t tasks;)
{
    weft_runtime *runtime = get_round_runtime();
    expect_monotonic_metrics(runtime);
    if (random_one_in(&my->seed, 8)) {
        EXPECT_OK(weft_runtime_visit_tasks(runtime, read_task, &my->tasks));
        EXPECT(my->tasks > 0 || is_shutting_down()); /* the echo server is always present */
    } else if (random_one_in(&my->seed, 8)) {
        int status = weft_trace_start(runtime, 16);
        EXPECT(status == 0 || status == -EALREADY);
    } else if (random_one_in(&my->seed, 8)) {
        FILE *null_file = fopen("/dev/null", "we");
        EXPECT(null_file);
        int status = weft_trace_stop(runtime, null_file);
        EXPECT(status == 0 || status == -EINVAL);
        fclose(null_file);
    }
}
WEFT_END
