/* Timers and descriptors are polled in every worker state. A missed event hangs the test. */
#include "executor/runtime/runtime.h"
#include "streams.h"

#include <fcntl.h>

constexpr weft_duration HOUR = WEFT_SECONDS(3600);

enum busy_kind : uint8_t { READY_CALLS, YIELDS, ZERO_SLEEPS, READY_READS, BUSY_KIND_COUNT };

static WEFT_ASYNC(void, run_busy_loop, ((enum busy_kind, kind)),
                  ((weft_stream *, zeroes, weft_stream_close)),
                  char byte;)
{
    WEFT_CHECK(weft_stream_adopt(&my->zeroes, open("/dev/zero", O_RDONLY)));
    for (;;) {
        if (my->kind == READY_CALLS)
            WEFT_TRY(return_int(1));
        else if (my->kind == READY_READS)
            WEFT_TRY(weft_read(my->zeroes, &my->byte, 1));
        else
            WEFT_TRY(my->kind == YIELDS ? weft_yield() : weft_sleep(0));
    }
}
WEFT_END

static WEFT_ASYNC(void, write_after_delay, ((weft_stream *, stream)))
{
    WEFT_TRY(weft_sleep(WEFT_MILLISECONDS(1)));
    WEFT_TRY(weft_write_all(my->stream, "x", 1));
}
WEFT_END

TEST_ROUNDS(a_loop_that_is_always_ready_starves_no_timeout_sibling_or_socket, 2 * BUSY_KIND_COUNT)
{
    enum busy_kind kind = (enum busy_kind)(round / 2);
    struct link opened = link_open(LINK_TCP, round % 2), *link = &opened;
    char byte;
    ASSERT_STATUS(RUN(weft_timeout(run_busy_loop(kind), 1000000), nullptr), -ETIMEDOUT);
    ASSERT_OK(
        RUN(weft_select_biased(run_busy_loop(kind), weft_join(weft_read_exact(link->in, &byte, 1),
                                                              write_after_delay(link->out))),
            nullptr));
    ASSERT_STATUS(
        RUN(weft_try_join(run_busy_loop(kind), weft_timeout(wait_forever(), 1000000)), nullptr),
        -ETIMEDOUT);
    link_close(link);
}

static atomic_bool is_stalled, may_resume;

/* Arms a timer on the current worker's wheel, and then stalls that worker. */
static int stall_worker(void *state, weft_context *cx, void *)
{
    struct wake_counter *counter = state;
    weft_context counting_cx = *cx;
    counting_cx.waker = make_counting_context(counter).waker;
    weft_future(void) sleep = weft_sleep(WEFT_MILLISECONDS(1));
    ASSERT_PENDING(weft_poll(sleep, &counting_cx, nullptr));
    is_stalled = true;
    while (!counter->wakes || counter->clones || !may_resume) {
    }
    return weft_poll(sleep, &counting_cx, nullptr);
}

static WEFT_ASYNC(void, stall_after_sleep, (), struct wake_counter counter;)
{
    WEFT_TRY(weft_sleep(WEFT_MILLISECONDS(1)));
    WEFT_TRY(weft_poll_fn(void, stall_worker, &my->counter));
}
WEFT_END

/* There are enough pipes for some to be on the stalled worker's shard. */
static void check_events_with_a_stalled_worker(weft_runtime *runtime)
{
    struct {
        int ends[2];
        weft_stream *in;
        struct probe read;
        char byte;
    } pipes[32], *end = pipes + sizeof pipes / sizeof *pipes, *entry;
    for (entry = pipes; entry < end; entry++) {
        ASSERT_OK(pipe(entry->ends));
        ASSERT_OK(weft_stream_adopt(&entry->in, entry->ends[0]));
        ASSERT_PENDING(
            PROBE_ON(runtime, &entry->read, weft_read_exact(entry->in, &entry->byte, 1), nullptr));
    }
    is_stalled = may_resume = false;
    weft_future(void) stalled_task = weft_spawn_on(runtime, stall_after_sleep());
    WAIT_UNTIL(is_stalled);
    for (entry = pipes; entry < end; entry++)
        ck_assert_int_eq(write(entry->ends[1], "x", 1), 1);
    for (entry = pipes; entry < end; entry++) {
        ASSERT_OK(probe_finish(&entry->read, nullptr));
        weft_stream_close(entry->in);
        close(entry->ends[1]);
    }
    may_resume = true;
    ASSERT_OK(weft_wait(stalled_task, nullptr));
}

TEST_ROUNDS(an_idle_worker_polls_the_timers_and_descriptors_of_a_stalled_one, 3)
{
    weft_runtime *runtime = new_runtime((unsigned[]){2, 8, 64}[round]);
    for (int i = 0; i < 20; i++)
        check_events_with_a_stalled_worker(runtime);
    weft_runtime_destroy(runtime);
}

TEST(a_busy_worker_polls_the_timers_and_descriptors_of_a_stalled_one)
{
    weft_runtime *runtime = new_runtime(2);
    weft_task_detach(weft_spawn_on(runtime, run_busy_loop(YIELDS)));
    for (int i = 0; i < 20; i++)
        check_events_with_a_stalled_worker(runtime);
    weft_runtime_destroy(runtime);
}

/* ---- Without the park timeout ---- */

TEST_ROUNDS(an_earlier_timer_or_a_wake_reaches_a_worker_that_is_parking_for_an_hour, 3)
{
    weft_runtime *runtime;
    ASSERT_OK(weft__runtime_create(&runtime, &(weft_config){.workers = 1U << round},
                                   (struct runtime_overrides){.park_timeout = HOUR}));
    weft_task_detach(weft_spawn_on(runtime, weft_sleep(HOUR)));
    uint64_t seed = 1;
    for (int i = 0; i < 3000; i++) {
        for (weft_instant until = weft_after(next_random(&seed) % 30000);
             weft_between(weft_now(), until) > 0;) {
        }
        struct probe foreign;
        if (i % 3 == 0)
            ASSERT_OK(weft_block_on(runtime, return_int(i), nullptr));
        else if (i % 3 == 1)
            ASSERT_OK(weft_block_on(runtime, weft_sleep(next_random(&seed) % 100000), nullptr));
        else if (PROBE_ON(runtime, &foreign, weft_sleep(1 + next_random(&seed) % 50000), nullptr))
            ASSERT_OK(probe_finish(&foreign, nullptr));
    }
    weft_runtime_destroy(runtime);
}
