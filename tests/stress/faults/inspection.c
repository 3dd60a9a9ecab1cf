/* Dumps, traces, the long-poll hook and the test runtime. */
#include "sweep.h"

#include <stdlib.h>

/* A FILE that writes to `text`. */
struct memory_file {
    FILE *file;
    char *text;
    size_t size;
};

static void open_memory_file(struct memory_file *output)
{
    output->file = open_memstream(&output->text, &output->size);
    EXPECT(output->file);
}

static void close_memory_file(struct memory_file *output)
{
    if (output->file)
        fclose(output->file);
    free(output->text);
}

#define OWNED_OUTPUT (struct memory_file, output, close_memory_file)

static WEFT_ASYNC(void, dump_tasks, (), (OWNED_OUTPUT, (weft_future(int), task)))
{
    open_memory_file(&my->output);
    my->task = weft_spawn(weft_named(hold_token(token_new(0), nullptr), "holder %d", 7));
    WEFT_TRY(weft_yield());
    WEFT_CHECK(weft_runtime_dump(weft_runtime_current(), my->output.file));
    if (!my->task || weft_task_is_done(my->task))
        WEFT_TRY(my->task); /* for its error */
    EXPECT(strstr(my->output.text, "dump_tasks"));
}
WEFT_END
SWEEP(dump_tasks, NO_SECONDARY_ERRORS)

static WEFT_ASYNC(void, record_trace, (), (OWNED_OUTPUT), int status;)
{
    open_memory_file(&my->output);
    WEFT_CHECK(weft_trace_start(weft_runtime_current(), 64));
    WEFT_TRY(weft_spawn_pinned(return_int(1)));
    WEFT_TRY(weft_yield());
}
WEFT_FINALLY
{
    do
        my->status = weft_trace_stop(weft_runtime_current(), my->output.file);
    while (my->status == -ENOMEM && recover_from_error(my->status));
    EXPECT(my->status < 0 || strstr(my->output.text, "traceEvents"));
    WEFT_REPORT(my->status);
}
WEFT_END
SWEEP(record_trace, NO_SECONDARY_ERRORS)

static void count_long_poll(void *report_count, const weft_task_info *, weft_duration)
{
    ++*(atomic_int *)report_count;
}

static WEFT_ASYNC(void, block_worker, ())
{
    usleep(1);
}
WEFT_END

static int report_long_poll(weft_config config)
{
    atomic_int report_count = 0;
    config.on_long_poll = count_long_poll;
    config.long_poll = 1;
    config.user = &report_count;
    weft_runtime *runtime;
    int status = weft_runtime_new(&runtime, &config);
    if (status == 0)
        status = weft_block_on(runtime, block_worker(), nullptr);
    EXPECT_OK(weft_runtime_destroy(runtime));
    EXPECT(status < 0 || report_count > 0);
    return status;
}
SWEEP_FUNCTION(report_long_poll, NO_SECONDARY_ERRORS)

static WEFT_ASYNC(void, sleep_and_spawn, ((void *, user)))
{
    WEFT_TRY(weft_sleep(WEFT_SECONDS(3600)));
    WEFT_TRY(weft_spawn(return_token(token_new(0))));
}
WEFT_END

static int run_simulation(weft_config)
{
    struct memory_file log = {0};
    open_memory_file(&log);
    int status = weft_test_run(sleep_and_spawn, &(weft_test_options){.log = log.file});
    close_memory_file(&log);
    return status;
}
TEST(sweep_run_simulation)
{
    run_sweep(&(struct scenario){.name = "run_simulation", .function = run_simulation}, 0);
}
