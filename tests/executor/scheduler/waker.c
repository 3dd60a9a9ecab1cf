/* No wake is lost, and a late wake is safe. */
#include "executor/runtime/runtime.h"
#include "harness.h"

#include <sched.h>
#include <sys/eventfd.h>

/* Without a park timeout, a lost wake hangs the test. */
static weft_runtime *new_runtime_without_park_timeout(unsigned workers)
{
    weft_runtime *runtime;
    ASSERT_OK(weft__runtime_create(&runtime, &(weft_config){.workers = workers},
                                   (struct runtime_overrides){.park_timeout = INT64_MAX}));
    return runtime;
}

/* Acknowledges each number that it sees. Only its waker orders the sender's writes before that. */
struct echo {
    weft_future_header header;
    weft_waker waker;
    atomic_int sent, seen;
};

static int echo_poll(void *self, weft_context *cx, void *)
{
    struct echo *echo = self;
    if (!echo->waker.vtable)
        echo->waker = weft_waker_clone(cx->waker);
    atomic_store_explicit(&echo->seen, atomic_load_explicit(&echo->sent, memory_order_relaxed),
                          memory_order_release);
    return WEFT_PENDING;
}

static void spin_randomly(uint64_t *seed)
{
    /* Most delays are shorter than a worker's spin, and some end just as it parks. */
    weft_instant until = weft_after(next_random(seed) % (next_random(seed) % 8 ? 200 : 80000));
    while (weft_now().nanoseconds < until.nanoseconds) {
    }
}

static void *send_numbers(void *runtime)
{
    static const weft_future_vtable vtable = {.poll = echo_poll};
    struct echo echo = {.header = {&vtable}, .sent = 1};
    weft_future(void) handle = weft_spawn_on(runtime, weft_as_future(void, &echo));
    WAIT_UNTIL(echo.seen == 1);
    uint64_t seed = 7;
    for (int number = 2; number < 20000; number++) {
        weft_waker_wake_by_ref(echo.waker);
        spin_randomly(&seed);
        atomic_store_explicit(&echo.sent, number, memory_order_relaxed);
        weft_waker_wake_by_ref(echo.waker);
        while (echo.seen != number)
            sched_yield();
    }
    weft_task_cancel(handle);
    ASSERT_STATUS(weft_wait(handle, nullptr), -ECANCELED);
    weft_waker_drop(echo.waker);
    return nullptr;
}

TEST_ROUNDS(a_wake_as_a_poll_starts_or_a_worker_parks_is_seen_without_a_park_timeout, 3)
{
    weft_runtime *runtime = new_runtime_without_park_timeout((unsigned[]){1, 2, 8}[round]);
    pthread_t other = start_thread(send_numbers, runtime);
    send_numbers(runtime);
    pthread_join(other, nullptr);
    weft_runtime_destroy(runtime);
}

TEST(foreign_spawns_reach_an_idle_worker_beside_a_stalled_one_without_a_park_timeout)
{
    weft_runtime *runtime = new_runtime_without_park_timeout(2);
    atomic_bool release = false;
    atomic_int started = 0;
    weft_future(int) stalled = weft_spawn_on(runtime, block_until(&release, &started));
    WAIT_UNTIL(started);
    uint64_t seed = 3;
    for (int i = 0; i < 10000; i++) {
        spin_randomly(&seed);
        ASSERT_OK(weft_wait(weft_spawn_on(runtime, return_int(i)), nullptr));
    }
    release = true;
    ASSERT_OK(weft_wait(stalled, nullptr));
    weft_runtime_destroy(runtime);
}

struct wake_loop {
    weft_waker waker;
    atomic_bool should_stop;
};

static void *wake_until_stopped(void *argument)
{
    struct wake_loop *loop = argument;
    while (!loop->should_stop) {
        weft_waker_wake(weft_waker_clone(loop->waker));
        sched_yield();
    }
    weft_waker_wake_by_ref(loop->waker);
    weft_waker_wake(loop->waker);
    return nullptr;
}

TEST(a_wake_during_and_after_destruction_writes_no_closed_descriptor)
{
    for (int i = 0; i < 300; i++) {
        weft_runtime *runtime = new_runtime(2);
        struct gate gate = {0};
        weft_task_detach(weft_spawn_on(runtime, gate_wait(&gate)));
        struct wake_loop loop = {.waker = gate_clone_waker(&gate)};
        pthread_t thread = start_thread(wake_until_stopped, &loop);
        usleep((unsigned)i % 4 * 50);
        ASSERT_OK(weft_runtime_destroy(runtime));

        /* These reuse the runtime's descriptor numbers. */
        int reused_fds[2] = {eventfd(0, EFD_NONBLOCK), eventfd(0, EFD_NONBLOCK)};
        loop.should_stop = true;
        pthread_join(thread, nullptr);
        for (int j = 0; j < 2; j++) {
            eventfd_t written;
            ck_assert(eventfd_read(reused_fds[j], &written) < 0 && errno == EAGAIN);
            close(reused_fds[j]);
        }
    }
}

static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;

static void free_under_lock(token *owned)
{
    pthread_mutex_lock(&shared_lock);
    token_free(owned);
    pthread_mutex_unlock(&shared_lock);
}

static WEFT_ASYNC(void, wait_with_locking_destructor, ((struct gate *, gate), (token *, owned, free_under_lock)))
{
    WEFT_TRY(gate_wait(my->gate));
}
WEFT_END

static WEFT_ASYNC(void, wake_under_lock, ((struct gate *, gate)), ((weft_future(void), sleeper)))
{
    my->sleeper = weft_spawn(wait_with_locking_destructor(my->gate, token_new(1)));
    while (!my->gate->polls)
        WEFT_TRY(weft_yield());
    pthread_mutex_lock(&shared_lock);
    gate_open(my->gate);
    weft_task_cancel(my->sleeper);
    log_event("unlocking");
    pthread_mutex_unlock(&shared_lock);
    WEFT_TRY(weft_task_wait(my->sleeper));
}
WEFT_END

TEST_RUNTIMES(a_wake_only_queues_so_it_is_safe_under_a_lock)
{
    struct gate gate = {0};
    ASSERT_OK(weft_block_on(runtime, wake_under_lock(&gate), nullptr));
    ASSERT_EVENT_LOG("unlocking ~1");
}

static void *drop_waker(void *waker)
{
    weft_waker_drop(*(weft_waker *)waker);
    return nullptr;
}

static int clone_and_release_wakers(void *, weft_context *cx, void *result)
{
    weft_waker transferred = weft_waker_clone(cx->waker);
    pthread_join(start_thread(drop_waker, &transferred), nullptr);
    weft_waker_drop(weft_waker_clone(cx->waker));
    weft_waker_wake(weft_waker_clone(cx->waker));
    *(weft_waker *)result = weft_waker_clone(cx->waker);
    return 0;
}

TEST_RUNTIMES(clones_made_in_a_poll_may_end_on_any_thread_at_any_time)
{
    static const weft_future_vtable vtable = {.poll = clone_and_release_wakers,
                                              .result = WEFT_TYPE(weft_waker, nullptr)};
    weft_future_header future = {&vtable};
    weft_waker remaining_waker;
    ASSERT_OK(weft_block_on(runtime, weft_as_future(weft_waker, &future), &remaining_waker));
    ASSERT_OK(weft_runtime_shutdown(runtime, weft_never()));
    weft_waker_wake(remaining_waker);
}
