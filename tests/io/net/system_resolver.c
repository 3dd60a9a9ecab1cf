/* Look-ups that stall in the system's resolver, which this file replaces. */
#include "harness.h"

#include <netdb.h>

static atomic_int started_count;
static atomic_bool may_return;

int getaddrinfo(const char *, const char *, const struct addrinfo *, struct addrinfo **)
{
    started_count++;
    WAIT_UNTIL(may_return);
    return EAI_AGAIN;
}

static void abandon_lookup(weft_runtime *runtime)
{
    int previous_count = started_count;
    weft_future(weft_addresses *) task = weft_spawn_on(runtime, weft_resolve("stalled.test", 1));
    WAIT_UNTIL(started_count > previous_count);
    weft_task_cancel(task);
    ASSERT_STATUS(weft_wait(task, nullptr), -ECANCELED);
}

/* Each thread that a runtime left behind frees its request. */
static void release_resolver(long thread_count)
{
    long block_count = get_live_block_count();
    may_return = true;
    WAIT_UNTIL(get_live_block_count() == block_count - thread_count);
}

TEST(an_abandoned_lookup_does_not_delay_destroying_the_runtime)
{
    weft_runtime *runtime = new_runtime(2);
    abandon_lookup(runtime);
    abandon_lookup(runtime);
    ASSERT_OK(weft_runtime_destroy(runtime));
    release_resolver(2);
}

static uint64_t count_queued_lookups(weft_runtime *runtime)
{
    weft_metrics metrics;
    weft_runtime_metrics(runtime, &metrics);
    return metrics.names.queued;
}

TEST(an_abandoned_lookup_still_counts_towards_the_thread_limit)
{
    weft_runtime *runtime = new_runtime_with((weft_config){.max_blocking_threads = 1});
    abandon_lookup(runtime);
    weft_future(weft_addresses *) task = weft_spawn_on(runtime, weft_resolve("queued.test", 1));
    WAIT_UNTIL(count_queued_lookups(runtime) == 1);
    ck_assert_int_eq(started_count, 1);

    may_return = true;
    ASSERT_STATUS(weft_wait(task, nullptr), -EAGAIN);
    ck_assert_int_eq(started_count, 2);
    ASSERT_OK(weft_runtime_destroy(runtime));
}

TEST(a_shutdown_cancels_a_lookup_that_a_task_is_awaiting)
{
    weft_runtime *runtime = new_runtime(1);
    weft_future(weft_addresses *) task = weft_spawn_on(runtime, weft_resolve("stalled.test", 1));
    WAIT_UNTIL(started_count == 1);
    ASSERT_OK(weft_runtime_destroy(runtime));
    ASSERT_STATUS(weft_wait(task, nullptr), -ECANCELED);
    release_resolver(1);
}

TEST(an_ambiguous_ipv4_address_is_refused_without_a_lookup)
{
    weft_runtime *runtime = new_runtime(1);
    const char *const hosts[] = {"127.000.000.010", "127.1", "0x7f.0.0.1", "2130706433"};
    for (size_t i = 0; i < sizeof hosts / sizeof *hosts; i++)
        ASSERT_STATUS(weft_block_on(runtime, weft_resolve(hosts[i], 1), nullptr), -EINVAL);
    ck_assert_int_eq(started_count, 0);
    ASSERT_OK(weft_runtime_destroy(runtime));
}
