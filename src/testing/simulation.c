#include "testing/simulation.h"

#include "base/random.h"
#include "executor/runtime/caller.h"
#include "executor/runtime/shutdown.h"
#include "executor/scheduler/spawn.h"

#include <unistd.h>
#include <weft/inspect.h>

/* While tasks stay busy, time passes at about a microsecond a poll, so that timers still fire. */
constexpr unsigned POLLS_PER_TICK = 1000;
constexpr weft_duration TICK_DURATION = WEFT_MILLISECONDS(1);
constexpr weft_duration DEFAULT_EXTERNAL_TIMEOUT = WEFT_SECONDS(1);
constexpr useconds_t CHECK_INTERVAL_MICROSECONDS = 50;
constexpr int64_t START_TIME = (int64_t)1 << 40;

struct simulation {
    struct run *run;
    struct runtime *runtime;
    struct worker *worker;
    struct task *root; /* while it has not ended */
    unsigned busy_poll_count;
    /* Real time spent waiting since an external event last arrived, or a wait for one began. */
    weft_duration external_wait_time;
    unsigned last_external_wait_count;
    /* In 16ths, how likely the task that became ready last is to run next. Some faults need a task
     * to be delayed at one await, and others at many. */
    unsigned lifo_probability;
};

/* ---- Time, and external events ---- */

static void set_time(struct simulation *simulation, int64_t now)
{
    shared_store(&simulation->runtime->virtual_clock.now, now, relaxed);
}

static void collect_ready_tasks(struct simulation *simulation)
{
    weft__driver_poll_own(&simulation->worker->driver, weft_now().nanoseconds);
    weft__worker_take_injected(simulation->worker);
}

static weft_duration get_external_timeout(struct simulation *simulation)
{
    if (simulation->run->options->patience)
        return simulation->run->options->patience;
    bool has_descriptors =
        shared_load(&simulation->runtime->reactor.io.table.source_count, relaxed);
    return has_descriptors ? DEFAULT_EXTERNAL_TIMEOUT : 0;
}

/* Returns whether a task became ready before a timer that is due in `time_to_timer`. */
static bool wait_for_external_event(struct simulation *simulation, weft_duration time_to_timer)
{
    unsigned wait_count = simulation->runtime->virtual_clock.external_wait_count;
    if (simulation->last_external_wait_count != wait_count)
        simulation->external_wait_time = 0;
    simulation->last_external_wait_count = wait_count;
    weft_duration timeout = MIN(time_to_timer, MAX(get_external_timeout(simulation), 0) -
                                                   simulation->external_wait_time);

    for (weft_instant start_time = weft__get_real_time();; usleep(CHECK_INTERVAL_MICROSECONDS)) {
        weft_duration elapsed = weft_between(start_time, weft__get_real_time());
        bool is_computing = weft__compute_pool_has_work(&simulation->runtime->compute_pool);
        collect_ready_tasks(simulation);
        if (worker_count_queued(simulation->worker)) {
            simulation->external_wait_time = 0;
            return true;
        }
        /* A computation may run until a timeout cancels it, but a slow machine must not cause one.
         */
        if (elapsed >= (is_computing ? MAX(time_to_timer, DEFAULT_EXTERNAL_TIMEOUT) : timeout)) {
            simulation->external_wait_time += elapsed;
            return false;
        }
    }
}

/* The wheel rounds deadlines up, but the clock goes to the exact deadline. */
static void skip_to_next_timer(struct simulation *simulation, struct wheel *wheel)
{
    int64_t due_time = wheel_get_earliest(wheel);
    int64_t next_time = MAX(weft_now().nanoseconds, due_time - (1 << TICK_BITS));
    while (wheel_get_earliest(wheel) <= due_time) {
        int64_t fired_deadline = weft__wheel_advance(wheel, due_time);
        next_time = MAX(next_time, fired_deadline);
    }
    set_time(simulation, next_time);
}

/* With no task ready. Returns false if none ever will be. */
static bool advance_time(struct simulation *simulation)
{
    struct wheel *wheel = simulation->worker->driver.wheel;
    simulation->busy_poll_count = 0;
    if (wait_for_external_event(simulation, wheel_get_earliest(wheel) - weft_now().nanoseconds))
        return true;
    if (wheel_get_earliest(wheel) == FOREVER)
        return false;
    skip_to_next_timer(simulation, wheel);
    return true;
}

/* ---- Polls ---- */

/* With no budget, a task returns to the simulation at every await. */
static void clear_budget(void *, struct poll_event *poll)
{
    poll->context->budget = 0;
}

/* The deque has no thieves. Its oldest task moves to the vacated slot. */
static struct task *take_task_at(struct deque *deque, int64_t index)
{
    SHARED(void *) *slot = deque_get_own_slot(deque, deque_get_top(deque) + index);
    struct task *task = shared_load(slot, relaxed);
    shared_store(slot, deque_take_oldest(deque), relaxed);
    return task;
}

static struct task *select_random_task(struct simulation *simulation)
{
    struct deque *fifo = &simulation->worker->queues[QUEUE_FIFO];
    int64_t fifo_size = deque_get_size(fifo);
    if (fifo_size && random_below(16) < simulation->lifo_probability)
        return deque_take_newest(fifo);
    int64_t index = (int64_t)random_below((uint64_t)worker_count_queued(simulation->worker));
    if (index < fifo_size)
        return take_task_at(fifo, index);
    return take_task_at(&simulation->worker->queues[QUEUE_LIFO], index - fifo_size);
}

static void poll_random_task(struct simulation *simulation)
{
    struct task *task = select_random_task(simulation);
    simulation->worker->last_tick_time = weft_now().nanoseconds;
    weft_scrub_stack_();
    weft__worker_poll(simulation->worker, task);
    if (++simulation->busy_poll_count % POLLS_PER_TICK == 0) {
        set_time(simulation, weft_after(TICK_DURATION).nanoseconds);
        collect_ready_tasks(simulation);
    }
}

static bool is_finished(struct simulation *simulation)
{
    if (simulation->root)
        return weft_task_is_done_(&simulation->root->handle);
    return !worker_count_queued(simulation->worker) && !weft__runtime_has_work(simulation->runtime);
}

/* Until the root has ended or, without one, everything. Returns 0, -EDEADLK or -ETIME. */
static int run_steps(struct simulation *simulation)
{
    struct run *run = simulation->run;
    for (uint64_t step = 1; !is_finished(simulation); step++) {
        if (step > run->options->max_steps)
            return -ETIME;
        if (simulation->root && step == run->cancel_step) {
            run->was_cancelled = true;
            weft__task_request_cancel(simulation->root);
        }
        if (worker_count_queued(simulation->worker))
            poll_random_task(simulation);
        else if (!advance_time(simulation) && !is_finished(simulation))
            return -EDEADLK;
    }
    return 0;
}

/* ---- A whole run ---- */

static void log_unfinished_tasks(struct simulation *simulation, int failure)
{
    FILE *log = simulation->run->options->log;
    fprintf(log, "weft: %s%s:\n", failure == -EDEADLK ? "deadlock" : "too many steps",
            simulation->root ? "" : " while cancelling the tasks that the scenario left");
    weft_runtime_dump(&simulation->runtime->handle, log);
    if (failure == -EDEADLK && get_external_timeout(simulation) > 0)
        fputs("weft: if another thread or process was only slow, raise the option `patience`\n",
              log);
}

static int run_scenario(struct simulation *simulation)
{
    struct run *run = simulation->run;
    weft_frame_ *frame =
        future_into_frame(WEFT_HEADER_(run->scenario(run->options->user)), "a test");
    weft_future_header *handle = weft__task_start(&simulation->runtime->handle, frame, 0, nullptr);
    weft__worker_take_injected(simulation->worker);
    simulation->root = (struct task *)handle;

    int failure = handle ? run_steps(simulation) : 0;
    if (failure) {
        log_unfinished_tasks(simulation, failure);
        weft_discard_(handle);
    } else {
        run->status = weft__future_poll(handle, &(weft_context){}, nullptr);
    }
    simulation->root = nullptr;
    return failure;
}

/* Returns the first failure. */
static int cancel_remaining_tasks(struct simulation *simulation, int failure)
{
    for (enum cancellation level = CANCEL_REQUESTED; level <= CANCEL_FORCED; level++) {
        weft__runtime_cancel_all(simulation->runtime, level);
        int status = run_steps(simulation);
        if (status < 0 && !failure)
            log_unfinished_tasks(simulation, failure = status);
    }
    return failure;
}

/* SplitMix64's finaliser, so that consecutive seeds give unrelated runs. */
static uint64_t mix_seed(uint64_t seed)
{
    seed = (seed ^ seed >> 30) * 0xbf58476d1ce4e5b9;
    seed = (seed ^ seed >> 27) * 0x94d049bb133111eb;
    return seed ^ seed >> 31;
}

int weft__simulate(struct run *run)
{
    static const struct poll_hook hook = {.before_poll = clear_budget};
    weft_runtime *handle;
    const weft_config config = {.single_threaded = true, .allocator = run->allocator};
    int status = weft__runtime_create(&handle, &config,
                                      (struct runtime_overrides){.virtual_start_time = START_TIME});
    if (status < 0)
        return status;
    struct poll_hooks *hooks = &handle->scheduler->hooks;
    poll_hooks_enable(hooks, poll_hooks_register(hooks, &hook, nullptr));

    struct thread_context *thread = get_thread_context();
    uint64_t outer_random_state = thread->random_state;
    struct simulation simulation = {.run = run, .runtime = get_runtime(handle)};
    simulation.worker = weft__borrow_worker(simulation.runtime);
    thread->random_state = mix_seed(run->seed + 1) | 1;
    simulation.lifo_probability = (const unsigned[]){0, 8, 12, 15}[random_below(4)];
    status = cancel_remaining_tasks(&simulation, run_scenario(&simulation));
    weft__return_worker(simulation.runtime);
    thread->random_state = outer_random_state;

    /* A future that nothing can end keeps its runtime. */
    if (!weft__runtime_has_work(simulation.runtime))
        weft_runtime_destroy(handle);
    return status;
}
