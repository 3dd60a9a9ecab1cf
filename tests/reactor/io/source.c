/* Readiness, below the streams. */
#include "reactor/io/source.h"
#include "executor/runtime/runtime.h"
#include "streams.h"

#include <sys/eventfd.h>
#include <sys/wait.h>

TEST(newer_readiness_survives_an_operation_that_stalls_before_it_clears)
{
    weft_runtime *runtime = new_runtime(0);
    struct source source;
    weft__source_init(&source, eventfd(0, 0), false);
    source_mark_drained(&source, INTEREST_READ, source_get_generation(&source, INTEREST_READ));
    struct probe probe;
    ASSERT_PENDING(PROBE_ON(runtime, &probe, weft__source_wait(&source, INTEREST_READ), nullptr));
    assert_swaps_wakers(&probe, nullptr);

    const struct io_event event = {source.fd, 1 << INTEREST_READ, false};
    weft__dispatch_events(runtime->io_reactor, &event, 1);
    ASSERT_WOKEN(&probe, nullptr, 0);
    readiness_generation stalled = source_get_generation(&source, INTEREST_READ);
    for (int i = 0; i < 65536; i++)
        weft__dispatch_events(runtime->io_reactor, &event, 1);
    source_mark_drained(&source, INTEREST_READ, stalled);
    ck_assert(source_get_generation(&source, INTEREST_READ));

    weft__source_deregister(&source);
    weft__dispatch_events(runtime->io_reactor, &event, 1); /* a stale event finds no source */
    close(source.fd);
    weft_runtime_destroy(runtime);
}

TEST_ROUNDS(a_stream_migrates_from_a_runtime_that_has_shut_down, 2)
{
    struct link link = link_open(LINK_TCP, 2);
    weft_runtime *first = new_runtime(round ? 2 : 0);
    char byte;
    struct probe probe;
    ASSERT_PENDING(PROBE_ON(first, &probe, weft_read_exact(link.in, &byte, 1), nullptr));
    ASSERT_OK(weft_runtime_shutdown(first, weft_never()));
    ASSERT_WOKEN(&probe, nullptr, -ESHUTDOWN);
    weft_runtime_destroy(first);

    ASSERT_STATUS(weft_wait(weft_read(link.in, &byte, 1), nullptr), -ENXIO);
    ASSERT_PENDING(PROBE_ON(link.runtime, &probe, weft_read_exact(link.in, &byte, 1), nullptr));
    send_text(link.runtime, link.out, "x");
    ASSERT_OK(probe_finish(&probe, nullptr));
    link_close(&link);
}

TEST_LINKS(a_stream_migrates_from_a_runtime_that_no_thread_drives, LINK_MEMORY)
{
    weft_runtime *undriven = new_runtime(0);
    char buffer[8];
    for (int i = 0; i < 2; i++) {
        ASSERT_STATUS(
            weft_block_on(undriven, weft_timeout(weft_read(link->in, buffer, 8), 0), nullptr),
            -ETIMEDOUT);
        send_text(link->runtime, link->out, "x");
        ASSERT_OK(RUN(weft_read(link->in, buffer, 8), nullptr));
    }
    ASSERT_STATUS(weft_wait(weft_read(link->in, buffer, 8), nullptr), -ENXIO);
    for (int i = 0; i < 3; i++) { /* with no runtime, a read works whenever it need not wait */
        send_text(link->runtime, link->out, "x");
        WAIT_UNTIL(weft__probe_readiness(weft_stream_fd(link->in), INTEREST_READ));
        ASSERT_OK(weft_wait(weft_read(link->in, buffer, 8), nullptr));
    }
    weft_runtime_destroy(undriven);
}

TEST(a_foreign_waiter_migrates_when_the_registered_waiter_is_cancelled)
{
    struct link link = link_open(LINK_TCP, 2);
    weft_runtime *undriven = new_runtime(0);
    struct probe registered, foreign;
    ASSERT_PENDING(PROBE_ON(undriven, &registered, weft_hung_up(link.in), nullptr));
    ASSERT_PENDING(PROBE_ON(link.runtime, &foreign, weft_peek(link.in, 1), nullptr));
    ASSERT_STATUS(probe_cancel(&registered, nullptr), -ECANCELED);
    ASSERT_WOKEN(&foreign, nullptr, WEFT_PENDING);
    send_text(link.runtime, link.out, "x");
    ASSERT_OK(probe_finish(&foreign, nullptr));
    weft_runtime_destroy(undriven);
    link_close(&link);
}

TEST(a_forked_child_can_close_what_its_parent_waits_on)
{
    struct link opened = link_open(LINK_TCP, 0), *link = &opened;
    ASSERT_STATUS(RUN(weft_timeout(weft_peek(link->in, 1), 0), nullptr), -ETIMEDOUT);
    pid_t child = fork();
    if (child == 0) {
        weft_stream_close(link->in);
        _exit(0);
    }
    ck_assert_int_eq(waitpid(child, nullptr, 0), child);
    send_text(link->runtime, link->out, "x");
    expect_text(link->runtime, link->in, "x");
    link_close(link);
}

static void *destroy_runtime(void *runtime)
{
    ASSERT_OK(weft_runtime_destroy(runtime));
    return nullptr;
}

TEST(closing_and_reading_race_with_runtime_destruction)
{
    weft_runtime *other = new_runtime(1);
    for (int i = 0; i < 300; i++) {
        struct link opened = link_open(LINK_UNIX, 1), *link = &opened;
        char byte;
        ASSERT_STATUS(RUN(weft_timeout(weft_read(link->in, &byte, 1), 0), nullptr), -ETIMEDOUT);
        ASSERT_STATUS(RUN(weft_timeout(weft_read(link->out, &byte, 1), 0), nullptr), -ETIMEDOUT);
        weft_future(size_t) read = weft_spawn_on(other, weft_read(link->in, &byte, 1));
        pthread_t destroyer = start_thread(destroy_runtime, link->runtime);
        usleep((unsigned)i % 100);
        weft_stream_close(link->out);
        ASSERT_OK(weft_wait(read, nullptr));
        weft_stream_close(link->in);
        pthread_join(destroyer, nullptr);
    }
    weft_runtime_destroy(other);
}

TEST(a_socket_moves_to_the_shard_of_its_incoming_cpu_unless_that_is_overloaded)
{
    pin_to_current_cpu();
    struct link link = link_open(LINK_TCP, 0);
    send_text(link.runtime, link.out, "x");
    expect_text(link.runtime, link.in, "x");
    int fd = weft_stream_fd(link.in);

    static struct shards shards;
    ASSERT_OK(weft__shards_open(&shards, 3));
    ck_assert_uint_eq(weft__shards_reselect(&shards, fd, 1), 1);
    shards.states[2].cpu = sched_getcpu();
    ck_assert_uint_eq(weft__shards_reselect(&shards, fd, 1), 2);
    ck_assert_uint_eq(weft__shards_select(&shards, fd, true), 2);
    shards.states[0].descriptor_count = 1;
    shards.states[2].descriptor_count = 100;
    ck_assert_uint_eq(weft__shards_reselect(&shards, fd, 0), 0);
    ck_assert_uint_eq(weft__shards_select(&shards, fd, true), 1);
    weft__shards_close(&shards);
    link_close(&link);
}
