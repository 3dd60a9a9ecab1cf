/* Creating and entering runtimes. */
#include "executor/runtime/runtime.h"
#include "harness.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

static void log_thread_start(void *word)
{
    char name[16];
    pthread_getname_np(pthread_self(), name, sizeof name);
    ck_assert_ptr_nonnull(weft_runtime_current());
    log_event(word);
    log_event(name);
}

static void log_thread_stop(void *)
{
    log_event("stop");
}

TEST(threads_are_named_and_call_the_hooks)
{
    char name[] = "a-rather-long-name";
    weft_runtime *runtime = new_runtime_with((weft_config){
        .workers = 1,
        .thread_name = name,
        .on_thread_start = log_thread_start,
        .on_thread_stop = log_thread_stop,
        .user = "start",
    });
    name[0] = '?';
    ASSERT_OK(weft_block_on(runtime, weft_run_blocking(return_int(1)), nullptr));
    ASSERT_EVENT_LOG("start a-rather-l-0 start a-rather-l-pool");
    weft_runtime_destroy(runtime);
    ASSERT_EVENT_LOG("start a-rather-l-0 start a-rather-l-pool stop stop");
}

TEST(bad_settings_are_rejected)
{
    const weft_config invalid_configs[] = {
        {.workers = WEFT_MAX_WORKERS + 1},
        {.workers = 2, .single_threaded = true},
        {.stack_size = 1000},
        {.blocking_keep_alive = -1},
        {.allocator = &(weft_allocator){0}},
    };
    for (size_t i = 0; i < sizeof invalid_configs / sizeof *invalid_configs; i++) {
        weft_runtime *runtime = (void *)&runtime;
        ASSERT_STATUS(weft_runtime_new(&runtime, &invalid_configs[i]), -EINVAL);
        ck_assert_ptr_null(runtime);
    }
    ASSERT_OK(weft_runtime_destroy(nullptr));
}

TEST(a_caller_may_have_an_older_or_a_newer_config)
{
    struct {
        weft_config known;
        long newer;
    } config = {{.workers = 3, .stack_size = 1}, 0};
    weft_runtime *runtime;
    ASSERT_OK(weft_runtime_new_(&runtime, &config.known, offsetof(weft_config, stack_size)));
    ck_assert_uint_eq(weft_runtime_workers(runtime), 3);
    weft_runtime_destroy(runtime);

    config.known.stack_size = 0;
    ASSERT_OK(weft_runtime_new_(&runtime, &config.known, sizeof config));
    weft_runtime_destroy(runtime);
    config.newer = 1;
    ASSERT_STATUS(weft_runtime_new_(&runtime, &config.known, sizeof config), -E2BIG);
}

static WEFT_ASYNC(pthread_t, get_polling_thread, ())
{
    WEFT_TRY(weft_yield());
    WEFT_RETURN(pthread_self());
}
WEFT_END

TEST(a_single_threaded_runtime_runs_tasks_on_its_caller_and_only_then)
{
    limit_thread_creations(0);
    weft_runtime *runtime = new_runtime(0);
    weft_future(pthread_t) handle = weft_spawn_on(runtime, get_polling_thread());
    ck_assert(!weft_task_is_done(handle));
    pthread_t thread;
    ASSERT_OK(weft_block_on(runtime, handle, &thread));
    ck_assert(pthread_equal(thread, pthread_self()));
    ck_assert_ptr_null(weft_runtime_current());
    weft_runtime_destroy(runtime);
}

static WEFT_ASYNC(int, spawn_alternately, ((weft_runtime *, current), (weft_runtime *, other_runtime), (int, remaining)),
                  int spawn_count;)
{
    if (my->remaining) {
        WEFT_TRY(my->spawn_count,
                 weft_spawn_on(my->other_runtime, spawn_alternately(my->other_runtime, my->current,
                                                                    my->remaining - 1)));
        my->spawn_count++;
    }
    ck_assert_ptr_eq(weft_runtime_current(), my->current);
    WEFT_RETURN(my->spawn_count);
}
WEFT_END

TEST_RUNTIMES(tasks_of_two_runtimes_join_each_other)
{
    weft_runtime *other = new_runtime(2);
    int spawn_count;
    ASSERT_OK(weft_block_on(runtime, spawn_alternately(runtime, other, 500), &spawn_count));
    ck_assert_int_eq(spawn_count, 500);
    weft_runtime_destroy(other);
}

static WEFT_ASYNC(void, try_to_deadlock, ((weft_runtime *, runtime), (bool, on_worker)))
{
    ASSERT_STATUS(weft_runtime_shutdown(my->runtime, weft_never()), -EDEADLK);
    ASSERT_STATUS(weft_runtime_destroy(my->runtime), -EDEADLK);
    if (my->on_worker) {
        ASSERT_STATUS(weft_block_on(my->runtime, hold_token(token_new(0), nullptr), nullptr),
                      -EDEADLK);
        ASSERT_STATUS(weft_wait(hold_token(token_new(0), nullptr), nullptr), -EDEADLK);
    }
}
WEFT_END

static WEFT_ASYNC(void, try_through_another_runtime, ((weft_runtime *, outer)))
{
    weft_runtime *inner = new_runtime(0);
    ASSERT_OK(weft_block_on(inner, try_to_deadlock(my->outer, true), nullptr));
    ASSERT_OK(weft_runtime_destroy(inner));
    ck_assert_ptr_eq(weft_runtime_current(), my->outer);
}
WEFT_END

TEST_RUNTIMES(blocking_on_a_runtime_from_its_own_thread_is_an_error)
{
    ASSERT_OK(weft_block_on(runtime, try_to_deadlock(runtime, true), nullptr));
    ASSERT_OK(weft_block_on(runtime, weft_run_blocking(try_to_deadlock(runtime, false)), nullptr));
    ASSERT_OK(weft_block_on(runtime, try_through_another_runtime(runtime), nullptr));
}

TEST(running_out_of_threads_rolls_back_runtime_creation)
{
    for (long allowed = 0; allowed < 4; allowed++) {
        weft_runtime *runtime;
        limit_thread_creations(allowed);
        ASSERT_STATUS(weft_runtime_new(&runtime, &(weft_config){.workers = 4}), -EAGAIN);
        ck_assert_ptr_null(runtime);
    }
}

static int find_lowest_free_descriptor(void)
{
    int descriptor = dup(STDERR_FILENO);
    close(descriptor);
    return descriptor;
}

TEST(running_out_of_descriptors_rolls_back_runtime_creation)
{
    struct rlimit original_limit;
    getrlimit(RLIMIT_NOFILE, &original_limit);
    for (rlim_t available = 0; available < 3; available++) {
        ASSERT_OK(setrlimit(RLIMIT_NOFILE,
                            &(struct rlimit){(rlim_t)find_lowest_free_descriptor() + available,
                                             original_limit.rlim_max}));
        weft_runtime *runtime;
        int status = weft_runtime_new(&runtime, nullptr);
        setrlimit(RLIMIT_NOFILE, &original_limit);
        ASSERT_STATUS(status, -EMFILE);
    }
}

constexpr int TASK_COUNT = 300; /* enough to outgrow a deque */

static WEFT_ASYNC(void, spawn_many_tasks, ((token *, owned, token_free)),
                  weft_future(token *) handles[TASK_COUNT]; int joined;)
{
    for (int i = 0; i < TASK_COUNT; i++)
        my->handles[i] = i % 100 ? weft_spawn(return_token(token_new(0)))
                                 : weft_spawn_blocking(return_token(token_new(0)));
    WEFT_TRY(weft_task_wait(my->handles[0]));
    WEFT_TRY(weft_run_blocking(weft_shield(weft_yield())));
    while (my->joined < TASK_COUNT)
        WEFT_TRY(my->handles[my->joined++]);
}
WEFT_FINALLY
{
    while (my->joined < TASK_COUNT)
        weft_task_abandon(my->handles[my->joined++]);
}
WEFT_END

TEST_ROUNDS(running_out_of_memory_at_any_point_is_an_error_that_leaks_nothing, 2)
{
    long blocks = get_live_block_count();
    for (long allowed = 0;; allowed++) {
        long faults = get_injected_fault_count();
        limit_allocations(allowed);
        weft_runtime *runtime;
        int status = weft_runtime_new(
            &runtime, &(weft_config){.workers = round ? 2 : 0, .single_threaded = !round});
        if (status == 0)
            status = weft_block_on(runtime, spawn_many_tasks(token_new(0)), nullptr);
        ASSERT_OK(weft_runtime_destroy(runtime));
        weft_trim_memory();
        ck_assert(status == 0 || status == -ENOMEM);
        ck_assert(get_live_token_count() == 0 && get_live_block_count() == blocks);
        if (get_injected_fault_count() == faults) {
            ck_assert(status == 0 && allowed > 10);
            break;
        }
    }
}

TEST(a_runtime_sets_cloexec_and_installs_no_signal_handler)
{
    struct sigaction before[NSIG] = {0};
    for (int number = 1; number < SIGRTMIN; number++)
        sigaction(number, nullptr, &before[number]);
    int first = find_lowest_free_descriptor();
    weft_runtime *runtime = new_runtime(2);
    ASSERT_OK(weft_block_on(runtime, weft_run_blocking(return_int(1)), nullptr));

    ck_assert(fcntl(first, F_GETFD) == FD_CLOEXEC);
    ck_assert_int_eq(fcntl(find_lowest_free_descriptor() - 1, F_GETFD), FD_CLOEXEC);
    for (int number = 1; number < SIGRTMIN; number++) {
        struct sigaction after = {0};
        sigaction(number, nullptr, &after);
        ck_assert(after.sa_handler == before[number].sa_handler);
    }
    weft_runtime_destroy(runtime);
}

/* ASan's allocator, unlike the C library's, stays locked in a child if a thread was inside it. */
static bool is_runtime_idle(weft_runtime *runtime)
{
    lock_acquire(&runtime->blocking_pools->lock);
    bool has_idle_thread = !CK_LIST_EMPTY(&runtime->blocking_pools->idle_threads);
    lock_release(&runtime->blocking_pools->lock);
    return has_idle_thread && (runtime->config.single_threaded ||
                               weft__parking_are_all_parked(&runtime->scheduler->parking));
}

static bool can_child_use_runtimes(weft_runtime *inherited)
{
    /* Neither TSan nor qemu can follow threads that are started after a fork among threads. */
#if defined __SANITIZE_THREAD__
    const bool has_threads = false;
#else
    const bool has_threads = !is_under(QEMU);
#endif
    const weft_config config = {.workers = has_threads ? 2 : 0, .single_threaded = !has_threads};
    weft_runtime *child_runtime;
    return weft_block_on(inherited, return_int(1), nullptr) == -ECHILD &&
           weft_runtime_destroy(inherited) == -ECHILD &&
           weft_runtime_new(&child_runtime, &config) == 0 &&
           weft_block_on(child_runtime, get_polling_thread(), nullptr) == 0 &&
           weft_runtime_destroy(child_runtime) == 0;
}

TEST_RUNTIMES(a_forked_child_creates_its_own_runtime_without_affecting_the_parent)
{
    struct gate gate = {0};
    weft_future(void) waiting = weft_spawn_on(runtime, gate_wait(&gate));
    ASSERT_OK(weft_block_on(runtime, weft_run_blocking(return_int(1)), nullptr));
    WAIT_UNTIL(is_runtime_idle(runtime));
    pid_t child = fork();
    if (child == 0)
        _exit(!can_child_use_runtimes(runtime));
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ASSERT_OK(status);
    gate_open(&gate);
    ASSERT_OK(weft_block_on(runtime, waiting, nullptr));
}
