/* Creating runtimes of every kind, using them from non-worker threads, and shutting them down. */
#include "sweep.h"

#include <poll.h>

/* Creates a runtime, passes it to `use`, and destroys it. */
static int run_with_runtime(weft_config config, int (*use)(weft_runtime *runtime))
{
    weft_runtime *runtime;
    int status = weft_runtime_new(&runtime, &config);
    EXPECT_EQUAL(!runtime, status < 0);
    if (status == 0)
        status = use(runtime);
    EXPECT_OK(weft_runtime_destroy(runtime));
    return status;
}

static WEFT_ASYNC((token *, token_free), sleep_and_return, ((token *, owned, token_free)))
{
    WEFT_TRY(weft_sleep(WEFT_MICROSECONDS(50)));
    WEFT_RETURN(weft_take(my->owned));
}
WEFT_END

static int run_one_task(weft_runtime *runtime)
{
    return weft_block_on(runtime, sleep_and_return(token_new(0)), nullptr);
}

/* The threads keep their block caches, so that creating a cache can fail too. */
static int create_runtime(weft_config config)
{
    config.on_thread_start = nullptr;
    return run_with_runtime(config, run_one_task);
}
SWEEP_FUNCTION(create_runtime, NO_SECONDARY_ERRORS)

static int step_until_done(weft_runtime *runtime)
{
    weft_future(token *) task = weft_spawn_on(runtime, sleep_and_return(token_new(0)));
    while (task && !weft_task_is_done(task)) {
        struct pollfd host = {.fd = weft_runtime_fd(runtime), .events = POLLIN};
        EXPECT_EQUAL(poll(&host, 1, -1), 1);
        EXPECT_OK(weft_runtime_step(runtime));
    }
    return weft_wait(task, nullptr);
}

static int embed_runtime(weft_config config)
{
    config.workers = 0;
    config.embedded = true;
    return run_with_runtime(config, step_until_done);
}
TEST(sweep_embed_runtime)
{
    run_sweep(&(struct scenario){.name = "embed_runtime", .function = embed_runtime}, 0);
}

static WEFT_ASYNC(void, spawn_pinned_task, ())
{
    WEFT_TRY(weft_spawn_pinned(sleep_and_return(token_new(0))));
}
WEFT_END
SWEEP(spawn_pinned_task, NO_SECONDARY_ERRORS)

/* Ends only when the shutdown deadline expires. */
static WEFT_ASYNC(void, sleep_in_cleanup, ((token *, owned, token_free)), int status;)
{
    WEFT_TRY(weft_pending(void));
}
WEFT_FINALLY
{
    WEFT_AWAIT(my->status, weft_sleep(WEFT_SECONDS(3600)));
}
WEFT_END

static int shut_down_with_tasks(weft_runtime *runtime)
{
    int status = weft_task_detach(weft_spawn_on(runtime, sleep_in_cleanup(token_new(0))));
    if (status == 0)
        status = weft_task_detach(weft_spawn_blocking_on(runtime, sleep_in_cleanup(token_new(0))));
    if (status == 0)
        status = run_one_task(runtime);
    int shutdown_status = weft_runtime_shutdown(runtime, weft_after(WEFT_MICROSECONDS(50)));
    EXPECT(shutdown_status == 0 || shutdown_status == -ETIMEDOUT);
    return status;
}

static int shut_down_runtime(weft_config config)
{
    return run_with_runtime(config, shut_down_with_tasks);
}
SWEEP_FUNCTION(shut_down_runtime, NO_SECONDARY_ERRORS)

static void *allocate_block(void *, size_t size)
{
    return faulty_malloc(size);
}

static void release_block(void *, void *block, size_t)
{
    counted_free(block);
}

static WEFT_ASYNC(void, spawn_and_block, ())
{
    WEFT_TRY(weft_spawn(sleep_and_return(token_new(0))));
    WEFT_TRY(weft_spawn_blocking(return_token(token_new(0))));
}
WEFT_END

static int run_spawner(weft_runtime *runtime)
{
    return weft_block_on(runtime, spawn_and_block(), nullptr);
}

static int use_custom_allocator(weft_config config)
{
    static const weft_allocator allocator = {.allocate = allocate_block, .release = release_block};
    config.allocator = &allocator;
    config.on_thread_start = nullptr; /* the allocator has no cache */
    return run_with_runtime(config, run_spawner);
}
SWEEP_FUNCTION(use_custom_allocator, NO_SECONDARY_ERRORS)
