/* No task starves. A starved task hangs the test. */
#include "harness.h"

static atomic_int finished;

static WEFT_ASYNC(void, finish_after, ((weft_future(void), wait)))
{
    WEFT_TRY(my->wait);
    finished++;
}
WEFT_END

static WEFT_ASYNC(void, count_completion, ())
{
    finished++;
}
WEFT_END

static void compute_until_finished(int count)
{
    while (finished < count) {
    }
}

static WEFT_ASYNC(void, spawn_then_compute, ((int, count)))
{
    for (int i = 0; i < my->count; i++)
        weft_task_detach(weft_spawn(count_completion()));
    compute_until_finished(my->count);
}
WEFT_END

static WEFT_ASYNC(void, wake_then_compute, ((struct gate *, gate)))
{
    gate_open(my->gate);
    compute_until_finished(1);
}
WEFT_END

TEST_ROUNDS(an_idle_worker_steals_the_tasks_of_a_stalled_one, 3)
{
    weft_runtime *runtime = new_runtime((unsigned[]){2, 8, 64}[round]);
    for (int i = 0; i < 30; i++) {
        usleep(i % 2 ? 3000 : 0); /* alternate between parked and spinning workers */
        finished = 0;
        ASSERT_OK(weft_block_on(runtime, spawn_then_compute(i % 3 ? 1 : 1000), nullptr));

        finished = 0;
        struct gate gate = {0};
        weft_future(void) woken = weft_spawn_on(runtime, finish_after(gate_wait(&gate)));
        WAIT_UNTIL(gate.polls);
        usleep(i % 2 ? 3000 : 0);
        ASSERT_OK(weft_block_on(runtime, wake_then_compute(&gate), nullptr));
        ASSERT_OK(weft_wait(woken, nullptr));
    }
    weft_runtime_destroy(runtime);
}

static WEFT_ASYNC(void, occupy_every_worker, ((int, remaining), (int, workers)))
{
    if (my->remaining > 1)
        weft_task_detach(weft_spawn(occupy_every_worker(my->remaining - 1, my->workers)));
    finished++;
    WAIT_UNTIL(finished == my->workers);
}
WEFT_END

TEST(idle_workers_steal_from_stalled_ones_until_none_is_idle)
{
    weft_runtime *runtime = new_runtime(64);
    ASSERT_OK(weft_block_on(runtime, occupy_every_worker(64, 64), nullptr));
    weft_runtime_destroy(runtime);
}

/* ---- One worker that always has a runnable task ---- */

static weft_waker peer_wakers[2];

struct ping_pong {
    weft_future_header header;
    int index;
};

static int ping_pong_poll(void *self, weft_context *cx, void *)
{
    int index = ((struct ping_pong *)self)->index;
    weft_waker_update(&peer_wakers[index], cx->waker);
    weft_waker_wake_by_ref(peer_wakers[!index]);
    return WEFT_PENDING;
}

static void ping_pong_destroy(void *self)
{
    weft_waker_drop(weft_take(peer_wakers[((struct ping_pong *)self)->index]));
}

static weft_future(void) new_ping_pong(int index)
{
    static const weft_future_vtable vtable = {
        .poll = ping_pong_poll, .self = WEFT_TYPE(struct ping_pong, ping_pong_destroy)};
    struct ping_pong *self = weft_future_new(&vtable);
    self->index = index;
    return weft_as_future(void, self);
}

static WEFT_ASYNC(void, spawn_forever, ())
{
    weft_task_detach(weft_spawn(spawn_forever()));
}
WEFT_END

enum workload : uint8_t {
    PING_PONG,
    SPAWN_CHAIN,
    SPAWN_AND_JOIN,
    YIELD,
    READY_CALLS,
    FAILING_CALLS,
    WORKLOAD_COUNT
};

static WEFT_ASYNC(void, run_workload, ((enum workload, kind)), int status;)
{
    if (my->kind == PING_PONG) {
        weft_task_detach(weft_spawn(new_ping_pong(0)));
        WEFT_TRY(new_ping_pong(1));
    } else if (my->kind == SPAWN_CHAIN) {
        WEFT_TRY(spawn_forever());
    }
    while (my->kind == SPAWN_AND_JOIN)
        WEFT_TRY(weft_spawn(return_int(1)));
    while (my->kind == YIELD)
        WEFT_TRY(weft_yield());
    while (my->kind == READY_CALLS)
        WEFT_TRY(return_int(1));
    while (my->kind == FAILING_CALLS)
        WEFT_AWAIT(my->status, (int){0}, fail_with(-EAGAIN));
}
WEFT_END

constexpr int OLDER_TASK_COUNT = 5000;

static WEFT_ASYNC(void, spawn_then_run_workload, ((enum workload, kind)))
{
    for (int i = 0; i < OLDER_TASK_COUNT; i++)
        weft_task_detach(weft_spawn(finish_after(weft_yield())));
    WEFT_TRY(run_workload(my->kind));
}
WEFT_END

TEST_ROUNDS(a_cpu_bound_task_starves_no_older_task_foreign_spawn_or_wake, WORKLOAD_COUNT)
{
    weft_runtime *runtime = new_runtime(1);
    struct gate gate = {0};
    weft_future(void) woken = weft_spawn_on(runtime, gate_wait(&gate));
    weft_task_detach(weft_spawn_on(runtime, spawn_then_run_workload((enum workload)round)));
    WAIT_UNTIL(finished == OLDER_TASK_COUNT);
    ASSERT_OK(weft_block_on(runtime, return_int(1), nullptr));
    gate_open(&gate);
    ASSERT_OK(weft_wait(woken, nullptr));
    weft_runtime_destroy(runtime);
}

static WEFT_ASYNC(void, log_and_yield, ((const char *, name)), int i;)
{
    for (; my->i < 3; my->i++) {
        log_event(my->name);
        WEFT_TRY(weft_yield());
    }
}
WEFT_END

static WEFT_ASYNC(void, interleave_three_tasks, (), ((weft_future(void), b), (weft_future(void), c)))
{
    my->c = weft_spawn(log_and_yield("c"));
    my->b = weft_spawn(log_and_yield("b"));
    WEFT_TRY(log_and_yield("a"));
    WEFT_TRY(my->b);
    WEFT_TRY(my->c);
}
WEFT_END

TEST(yielding_lets_every_other_task_run_first)
{
    weft_runtime *runtime = new_runtime(0);
    ASSERT_OK(weft_block_on(runtime, interleave_three_tasks(), nullptr));
    ASSERT_EVENT_LOG("a b c a b c a b c");
    weft_runtime_destroy(runtime);
}
