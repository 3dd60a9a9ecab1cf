/* What a worker does with nothing to run: search, spin briefly, and park. */
#include "executor/scheduler/worker.h"

/* While others run, spinning must outlast a wake-up, or one worker is always parked. */
constexpr weft_duration MAX_SPIN_WHILE_BUSY = WEFT_MICROSECONDS(60);
constexpr weft_duration MAX_SPIN_WHILE_IDLE = WEFT_MICROSECONDS(10);
/* Each search pulls a cache line away from the thread that is writing it. */
constexpr weft_duration SEARCH_INTERVAL = 500;
/* After this many failed spins a worker seldom spins, so that a light load costs little CPU. */
constexpr unsigned MAX_FAILED_SPINS = 4;
constexpr unsigned SPIN_RETRY_PERIOD = 16;
/* It doubles, up to DEFAULT_PARK_TIMEOUT, for as long as stealing is unprofitable. */
constexpr weft_duration FIRST_THROTTLE_TIMEOUT = WEFT_MICROSECONDS(200);

static bool search_without_stealing(struct worker *worker, int64_t now)
{
    weft__driver_poll_own(&worker->driver, now);
    return weft__worker_take_injected(worker) || worker_count_queued(worker);
}

static bool search_for_work(struct worker *worker, int64_t now)
{
    if (search_without_stealing(worker, now) || weft__steal_tasks(worker))
        return true;
    weft__driver_poll_others(&worker->driver, now);
    return worker_count_queued(worker);
}

static bool spin_for_work(struct worker *worker)
{
    struct scheduler *scheduler = worker->context.scheduler;
    int64_t start_time = weft_now().nanoseconds;
    bool expects_wake = worker->idle.expects_wake;
    worker->idle.expects_wake = false;
    for (;;) {
        struct worker_counts counts = weft__parking_count_workers(&scheduler->parking);
        bool has_cpu =
            counts.running + counts.searching <= scheduler->cpu_count && scheduler->cpu_count > 1;
        if (!has_cpu || counts.searching > MAX(counts.running, 2) ||
            weft_now().nanoseconds - start_time >
                (counts.running || expects_wake ? MAX_SPIN_WHILE_BUSY : MAX_SPIN_WHILE_IDLE))
            return false;
        spin_for(SEARCH_INTERVAL);
        if (search_for_work(worker, weft_now().nanoseconds))
            return true;
    }
}

static bool spin_adaptively(struct worker *worker)
{
    unsigned failure_count = worker->idle.failed_spin_count++;
    bool should_spin = failure_count < MAX_FAILED_SPINS || failure_count % SPIN_RETRY_PERIOD == 0;
    if (!should_spin || !spin_for_work(worker))
        return false;
    worker->idle.failed_spin_count = 0;
    return true;
}

/* Returns whether the worker was unparked. */
static bool wait_as_poller(struct worker *worker, weft_duration timeout, weft_instant deadline)
{
    struct parking *parking = &worker->context.scheduler->parking;
    int64_t timeout_end = weft_after(timeout).nanoseconds;
    unsigned ready_shards = 0;
    /* The one interrupt of a stop may have gone to an earlier polling worker. */
    if (!weft__parking_is_stopped(parking))
        ready_shards = weft__driver_wait(&worker->driver, MIN(timeout_end, deadline.nanoseconds),
                                         timeout != FOREVER);
    bool was_unparked = weft__parking_release_poller_role(parking);
    weft__driver_poll_ready(&worker->driver, ready_shards, weft_now().nanoseconds);
    return was_unparked;
}

static weft_duration advance_throttle_timeout(struct idle_state *idle)
{
    bool is_repeated = weft_now().nanoseconds - idle->throttle_deadline < idle->throttle_timeout;
    idle->throttle_timeout = is_repeated ? MIN(2 * idle->throttle_timeout, DEFAULT_PARK_TIMEOUT)
                                         : FIRST_THROTTLE_TIMEOUT;
    idle->throttle_deadline = weft_after(idle->throttle_timeout).nanoseconds;
    return idle->throttle_timeout;
}

/* Returns whether the worker was unparked. */
static bool wait_as_sleeper(struct worker *worker)
{
    struct scheduler *scheduler = worker->context.scheduler;
    unsigned vacancy_count = shared_load(&scheduler->parking.vacancy_count, relaxed);
    bool needs_standby =
        vacancy_count != worker->idle.last_vacancy_count && scheduler->park_timeout != FOREVER;
    worker->idle.last_vacancy_count = vacancy_count;
    if (needs_standby)
        return weft__parking_sleep_as_standby(&scheduler->parking,
                                              weft_after(scheduler->park_timeout));
    weft__parking_sleep(&scheduler->parking);
    return true;
}

/* Returns whether the worker was unparked, as opposed to waking by itself. */
static bool park_worker(struct worker *worker, bool is_throttled, weft_instant deadline)
{
    ASSERT_NO_LOCK_HELD();
    struct scheduler *scheduler = worker->context.scheduler;
    increment_counter(&worker->park_count, 1);
    enum parked_role role = weft__parking_park(&scheduler->parking, is_throttled);
    if (!injector_is_empty(&scheduler->injector))
        weft__parking_unpark_one(&scheduler->parking);
    scheduler_report_progress(scheduler);

    if (role == PARKED_TIMED_POLLER)
        return wait_as_poller(worker,
                              is_throttled ? advance_throttle_timeout(&worker->idle)
                                           : scheduler->park_timeout,
                              deadline);
    if (role == PARKED_SLEEPER)
        weft__driver_hand_over(&worker->driver);
    weft__worker_shrink(worker);
    weft_trim_memory();
    return role == PARKED_SLEEPER ? wait_as_sleeper(worker)
                                  : wait_as_poller(worker, FOREVER, deadline);
}

static void end_search(struct scheduler *scheduler)
{
    weft__parking_end_search(&scheduler->parking);
    /* Pushes skip the unpark while a worker is searching, so recheck the queues. */
    if (!injector_is_empty(&scheduler->injector) ||
        (parking_should_unpark(&scheduler->parking) && weft__has_stealable_tasks(scheduler)))
        weft__parking_unpark_one(&scheduler->parking);
}

static void run_unpark_hooks(struct scheduler_context *context)
{
    struct poll_hooks *hooks = &context->scheduler->hooks;
    unsigned enabled = poll_hooks_load(hooks);
    FOR_EACH_POLL_HOOK(hook, hooks, enabled, on_unpark)
    hook->callbacks->on_unpark(hook->state, context);
}

bool weft__worker_find_work(struct worker *worker, weft_instant deadline)
{
    struct scheduler *scheduler = worker->context.scheduler;
    int64_t now = weft_now().nanoseconds;
    bool is_throttled = !weft__is_stealing_profitable(&worker->steal, now);
    if (is_throttled ? search_without_stealing(worker, now) : search_for_work(worker, now)) {
        worker_unpark_for_backlog(worker);
        return true;
    }

    weft__parking_begin_search(&scheduler->parking);
    for (bool may_spin = !is_throttled; !(may_spin && spin_adaptively(worker));
         is_throttled = false) {
        may_spin = park_worker(worker, is_throttled, deadline);
        if (weft__parking_is_stopped(&scheduler->parking))
            return false;
        run_unpark_hooks(&worker->context);
        if (worker_count_queued(worker) || search_for_work(worker, weft_now().nanoseconds) ||
            scheduler->runtime->config.single_threaded)
            break;
    }
    end_search(scheduler);
    worker->last_tick_time = weft_now().nanoseconds;
    return true;
}
