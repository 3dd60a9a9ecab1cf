#include "reactor/driver.h"

#include "base/clock.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <unistd.h>

constexpr weft_duration POLL_PERIOD = WEFT_MICROSECONDS(50);
/* A running worker checks one other this often, and polls for it if it is this far behind. */
constexpr weft_duration STALL_CHECK_PERIOD = WEFT_MILLISECONDS(1);
/* Idle workers skip a shard that its own worker polled this recently. That worker has the sockets
 * in its cache, and each packet would otherwise cost its sender a wake-up. */
constexpr weft_duration OWNER_GRACE_PERIOD = WEFT_MICROSECONDS(15);
constexpr weft_duration MAX_WAIT_WITH_SKIPPED_SHARDS = WEFT_MICROSECONDS(200);
constexpr useconds_t POLL_FAILURE_DELAY_MICROSECONDS = 1000;

void weft__driver_init(struct reactor_driver *driver, struct reactor *reactor,
                       unsigned worker_index)
{
    *driver = (struct reactor_driver){
        .reactor = reactor,
        .wheel = &reactor->time.wheels[worker_index],
        .shard = worker_index % reactor->io.shards.count,
        .last_checked_worker = worker_index,
    };
}

/* ---- Polling without waiting ---- */

static void poll_wheel(struct wheel *wheel, int64_t now)
{
    if (unlikely(now >= wheel_get_earliest(wheel)))
        weft__wheel_advance(wheel, now);
}

static void poll_all_wheels(struct time_reactor *time, int64_t now)
{
    for (unsigned i = 0; i < time->wheel_count; i++)
        poll_wheel(&time->wheels[i], now);
}

static unsigned select_other_worker(struct reactor_driver *driver)
{
    struct time_reactor *time = &driver->reactor->time;
    for (int attempt = 0; attempt < 2; attempt++) {
        driver->last_checked_worker = (driver->last_checked_worker + 1) % time->wheel_count;
        if (&time->wheels[driver->last_checked_worker] != driver->wheel)
            break;
    }
    return driver->last_checked_worker;
}

void weft__driver_poll_own(struct reactor_driver *driver, int64_t now)
{
    struct io_reactor *io = &driver->reactor->io;
    struct shard *shard = &io->shards.states[driver->shard];
    int cpu = sched_getcpu();
    if (shared_load(&shard->cpu, relaxed) != cpu)
        shared_store(&shard->cpu, cpu, relaxed);
    if (shard_count_descriptors(&io->shards, driver->shard)) {
        shared_store(&shard->last_poll_time, now, relaxed);
        weft__io_reactor_poll_shard(io, driver->shard);
    }
    driver->next_poll_time = now + POLL_PERIOD;
    poll_wheel(driver->wheel, now);
}

/* Whether the shard has descriptors, and its worker has not polled it since `time`. */
static bool is_unpolled_since(struct shards *shards, unsigned shard, int64_t time)
{
    return shard_count_descriptors(shards, shard) &&
           shared_load(&shards->states[shard].last_poll_time, relaxed) < time;
}

static void poll_stalled_worker(struct reactor_driver *driver, int64_t now)
{
    struct reactor *reactor = driver->reactor;
    unsigned worker_index = select_other_worker(driver);
    unsigned shard = worker_index % reactor->io.shards.count;
    if (is_unpolled_since(&reactor->io.shards, shard, now - STALL_CHECK_PERIOD))
        weft__io_reactor_poll_shard(&reactor->io, shard);
    struct wheel *wheel = &reactor->time.wheels[worker_index];
    if (now - STALL_CHECK_PERIOD > wheel_get_earliest(wheel))
        weft__wheel_advance(wheel, now);
}

void weft__driver_tick(struct reactor_driver *driver, int64_t now)
{
    if (now < driver->next_poll_time) {
        poll_wheel(driver->wheel, now);
        return;
    }
    weft__driver_poll_own(driver, now);
    if (now >= driver->next_stall_check_time) {
        driver->next_stall_check_time = now + STALL_CHECK_PERIOD;
        poll_stalled_worker(driver, now);
    }
}

void weft__driver_poll_others(struct reactor_driver *driver, int64_t now)
{
    struct io_reactor *io = &driver->reactor->io;
    unsigned shard = select_other_worker(driver) % io->shards.count;
    if (shard != driver->shard && is_unpolled_since(&io->shards, shard, now - OWNER_GRACE_PERIOD))
        weft__io_reactor_poll_shard(io, shard);
    poll_all_wheels(&driver->reactor->time, now);
}

void weft__driver_poll_ready(struct reactor_driver *driver, unsigned ready_shards, int64_t now)
{
    for (; ready_shards; ready_shards &= ready_shards - 1)
        weft__io_reactor_poll_shard(&driver->reactor->io, (unsigned)__builtin_ctz(ready_shards));
    poll_all_wheels(&driver->reactor->time, now);
}

/* ---- Waiting ---- */

void weft__driver_hand_over(struct reactor_driver *driver)
{
    struct wakeup_source *wakeup = &driver->reactor->time.wakeup;
    int64_t earliest = wheel_get_earliest(driver->wheel);
    if (earliest != FOREVER)
        weft__wakeup_lower_deadline(wakeup, earliest);
    /* A stale false delays the shard by at most MAX_WAIT_WITH_SKIPPED_SHARDS. */
    if (shared_load(&driver->reactor->io.shards.states[driver->shard].is_skipped, relaxed))
        weft_waker_wake_by_ref(weft__wakeup_get_waker(wakeup));
}

static unsigned find_recently_polled_shards(struct reactor_driver *driver, int64_t now)
{
    struct shards *shards = &driver->reactor->io.shards;
    unsigned mask = 0;
    for (unsigned shard = 0; shard < shards->count; shard++) {
        if (shard != driver->shard && shard_count_descriptors(shards, shard) &&
            !is_unpolled_since(shards, shard, now - OWNER_GRACE_PERIOD))
            mask |= 1U << shard;
    }
    return mask;
}

static void set_skipped(struct shards *shards, unsigned mask, bool is_skipped)
{
    for (; mask; mask &= mask - 1)
        shared_store(&shards->states[__builtin_ctz(mask)].is_skipped, is_skipped, relaxed);
}

static unsigned wait_for_events(struct reactor *reactor, unsigned skipped_shards)
{
    struct wakeup_source *wakeup = &reactor->time.wakeup;
    unsigned count = reactor->io.shards.count;
    struct pollfd fds[MAX_SHARDS + 2];
    for (unsigned i = 0; i < count; i++) {
        int fd = skipped_shards >> i & 1 ? -1 : reactor->io.shards.epoll_sets[i].fd;
        fds[i] = (struct pollfd){.fd = fd, .events = POLLIN};
    }
    fds[count] = (struct pollfd){.fd = wakeup->interrupt_fd, .events = POLLIN};
    fds[count + 1] = (struct pollfd){.fd = wakeup->timer_fd, .events = POLLIN};
    if (poll(fds, count + 2, -1) < 0 && errno != EINTR) {
        /* The kernel is out of memory, or RLIMIT_NOFILE is below the length of `fds`. */
        usleep(POLL_FAILURE_DELAY_MICROSECONDS);
        return (1U << count) - 1;
    }

    if (fds[count].revents)
        weft__wakeup_clear_interrupt(wakeup);
    unsigned ready_shards = 0;
    for (unsigned i = 0; i < count; i++)
        ready_shards |= fds[i].revents ? 1U << i : 0;
    return ready_shards;
}

unsigned weft__driver_wait(struct reactor_driver *driver, int64_t deadline, bool may_end_early)
{
    struct reactor *reactor = driver->reactor;
    int64_t now = may_end_early ? weft_now().nanoseconds : 0;
    unsigned skipped_shards = may_end_early ? find_recently_polled_shards(driver, now) : 0;
    if (skipped_shards)
        deadline = MIN(deadline, now + MAX_WAIT_WITH_SKIPPED_SHARDS);
    set_skipped(&reactor->io.shards, skipped_shards, true);
    weft__time_reactor_arm_wakeup(&reactor->time, deadline, may_end_early);
    unsigned ready_shards = wait_for_events(reactor, skipped_shards);
    set_skipped(&reactor->io.shards, skipped_shards, false);
    return ready_shards;
}
