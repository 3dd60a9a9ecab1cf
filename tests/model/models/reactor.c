/* Readiness, the descriptor table and timer expiry. The model's threads act as the workers. */
#include "../system/system.h"
#include "model.h"

#include "base/clock.h"
#include "future/runtime_handle.h"
#include "reactor/driver.h"
#include "reactor/io/source.h"
#include "reactor/time/timer.h"

static struct reactor *reactor;
static struct wheel wheel;
static weft_runtime runtime;

static void set_up(void)
{
    reactor = weft_alloc(sizeof *reactor, alignof(struct reactor));
    *reactor = (struct reactor){0};
    CHECK(weft__reactor_open(reactor, &wheel, 1, 1, nullptr) == 0);
    runtime = (weft_runtime){.time_reactor = &reactor->time, .io_reactor = &reactor->io};
}

static void stop_reactor(void)
{
    weft__reactor_stop(reactor);
}

static void free_reactor(void)
{
    weft__reactor_close(reactor);
    weft_free(reactor, sizeof *reactor, alignof(struct reactor));
}

static void tear_down(void)
{
    stop_reactor();
    free_reactor();
}

/* ---- Sources ---- */

static struct source *source_new(int fd)
{
    struct source *source = weft_alloc(sizeof *source, alignof(struct source));
    weft__source_init(source, fd, true);
    return source;
}

static void source_free(struct source *source)
{
    weft__source_deregister(source);
    weft_free(source, sizeof *source, alignof(struct source));
}

static int await_input(struct source *source)
{
    return run_to_completion_on(&runtime, weft__source_wait(source, INTEREST_READ), nullptr);
}

/* Returns the pending wait, or null if it completed. */
static weft_future(void) register_source(struct source *source)
{
    source_mark_drained(source, INTEREST_READ, source_get_generation(source, INTEREST_READ));
    weft_future(void) wait = weft__source_wait(source, INTEREST_READ);
    weft_context cx = get_model_context(&runtime);
    return weft_poll(wait, &cx, nullptr) == WEFT_PENDING ? wait : nullptr;
}

static int socket_fd;

static void send_and_hang_up(void)
{
    yield_randomly();
    mock_socket_deliver(socket_fd, 1, false);
    yield_randomly();
    mock_socket_deliver(socket_fd, 1, true);
}

static SHARED(bool) has_read_eof;

static void run_poller(void)
{
    struct reactor_driver driver;
    weft__driver_init(&driver, reactor, 0);
    while (!shared_load(&has_read_eof, relaxed)) {
        if (weft__driver_wait(&driver, FOREVER, false))
            weft__io_reactor_poll_shard(&reactor->io, 0);
    }
}

static void read_until_eof(void)
{
    struct source *source = source_new(socket_fd);
    int total = 0;
    for (int count = 1; count;) {
        readiness_generation generation = source_get_generation(source, INTEREST_READ);
        if (!generation) {
            CHECK(await_input(source) == 0);
            yield_randomly();
        } else if ((count = mock_socket_read(socket_fd)) == -EAGAIN) {
            source_mark_drained(source, INTEREST_READ, generation);
        } else {
            total += count;
            source_mark_short_read(source, generation);
        }
    }
    CHECK(total == 2);
    source_free(source);
    shared_store(&has_read_eof, true, relaxed);
    weft_waker_wake_by_ref(weft__wakeup_get_waker(&reactor->time.wakeup));
}

MODEL(readiness_loses_no_edge, .runs = 6000)
{
    set_up();
    socket_fd = mock_socket_open();
    IN_PARALLEL(send_and_hang_up, run_poller, read_until_eof);
    tear_down();
}

static void register_and_free_source(int fd)
{
    struct source *source = source_new(fd);
    weft_discard(register_source(source));
    yield_randomly();
    source_free(source);
}

static void reuse_descriptor(void)
{
    struct source *first = source_new(socket_fd);
    weft_discard(register_source(first));
    gate_open(0);
    gate_wait(1);
    source_free(first);
    register_and_free_source(socket_fd);
}

static void dispatch_stale_event(void)
{
    struct io_event events[MAX_IO_EVENTS];
    gate_wait(0);
    int count = weft__epoll_take_events(reactor->io.shards.epoll_sets, events);
    gate_open(1);
    yield_randomly();
    weft__dispatch_events(&reactor->io, events, count);
}

static void register_another_socket(void)
{
    register_and_free_source(mock_socket_open());
}

MODEL(stale_event_races_with_a_newer_source, .runs = 3000)
{
    set_up();
    socket_fd = mock_socket_open();
    mock_socket_deliver(socket_fd, 1, false);
    IN_PARALLEL(reuse_descriptor, dispatch_stale_event, register_another_socket);
    tear_down();
}

static void wait_until_shutdown(void)
{
    struct source *source = source_new(mock_socket_open());
    int status;
    do {
        source_mark_drained(source, INTEREST_READ, source_get_generation(source, INTEREST_READ));
    } while ((status = await_input(source)) == 0);
    CHECK(status == -ESHUTDOWN);
    source_free(source);
}

MODEL(reactor_stop_races_with_registration, .runs = 2000)
{
    set_up();
    IN_PARALLEL(wait_until_shutdown, stop_reactor);
    free_reactor();
}

static struct source *registered_source;

static void free_registered_source(void)
{
    source_free(registered_source);
}

MODEL(reactor_free_races_with_deregistration, .runs = 1000, .preemptions = 1)
{
    set_up();
    registered_source = source_new(mock_socket_open());
    weft_discard(register_source(registered_source));
    IN_PARALLEL(free_registered_source, tear_down);
}

/* ---- Timers ---- */

static weft_instant deadline;

static void fire_timers(void)
{
    weft__wheel_advance(&wheel, FOREVER);
}

static void arm_and_cancel(void)
{
    struct timer *timer = weft_alloc(sizeof *timer, alignof(struct timer));
    *timer = (struct timer){.deadline = deadline.nanoseconds};
    weft_context first = get_model_context(&runtime);
    weft_context second = {.runtime = first.runtime};
    CHECK(weft__timer_poll(timer, &first) == WEFT_PENDING);
    if (model_choose(2))
        CHECK(weft__timer_poll(timer, &second) >= 0);
    timer_cancel(timer);
    weft_free(timer, sizeof *timer, alignof(struct timer));
}

MODEL(timer_expiry_races_with_cancellation, .runs = 3000, .preemptions = 2)
{
    set_up();
    deadline = weft_after(WEFT_SECONDS(1));
    IN_PARALLEL(fire_timers, arm_and_cancel);
    tear_down();
}

static weft_timer resettable;
static int message;

static void reset_to_past(void)
{
    message = 1;
    weft_timer_reset(&resettable, (weft_instant){0});
}

static void await_resettable(void)
{
    CHECK(run_to_completion_on(&runtime, weft_timer_wait(&resettable), nullptr) == 0);
    CHECK(message == 1);
}

MODEL(timer_reset_reaches_its_wait, .runs = 2000)
{
    set_up();
    IN_PARALLEL(reset_to_past, await_resettable);
    tear_down();
}
