/* The poll loop: which task a worker polls next, and what it does between polls so that nothing
 * starves. */
#include "executor/scheduler/worker.h"

#include <sched.h>

/* The run queues alternate, after at most this many polls each. */
constexpr int MAX_POLLS_PER_QUEUE = 32;
/* A tick reads the clock. It comes after a count of polls that aims at TICK_PERIOD. */
constexpr int MAX_POLLS_PER_TICK = 64;
constexpr weft_duration TICK_PERIOD = WEFT_MICROSECONDS(100);
/* The oldest tasks of the LIFO queue run out of order when none has left it for this long. */
constexpr weft_duration AGING_PERIOD = WEFT_MILLISECONDS(1);
constexpr int MAX_AGED_TASKS = 256;

void weft__worker_init(struct worker *worker, struct scheduler *scheduler, struct reactor *reactor)
{
    unsigned index = (unsigned)(worker - scheduler->workers);
    *worker = (struct worker){
        .owned_tasks.id = FIRST_WORKER_OWNER_ID + index,
        .polls_per_tick = 1,
        .next_tick_poll_count = 1,
        .last_tick_time = scheduler_get_time(scheduler, weft__get_real_time),
        .top_at_last_aging = -1,
    };
    weft__reclaim_register(&scheduler->reclaim, &worker->reclaimer);
    weft__driver_init(&worker->driver, reactor, index);
    weft__context_init(&worker->context, scheduler, worker);
    for (unsigned queue = 0; queue < QUEUE_COUNT; queue++)
        weft__deque_init(&worker->queues[queue], &worker->reclaimer, scheduler->worker_count > 1);
}

/* Returns whether a weft_block_on was waiting for this task to end. */
static ALWAYS_INLINE bool poll_task(struct worker *worker, struct scheduler *scheduler,
                                    struct task *task)
{
    increment_counter(&worker->poll_count, 1);
    switch (context_poll_task(&worker->context, scheduler, task)) {
    case POLL_ENDED:
        increment_counter(&worker->completed_count, 1);
        return task == worker->awaited_task;
    case POLL_SUSPENDED:
        break;
    case POLL_WOKEN:
        worker_push(worker, task, QUEUE_FIFO);
        break;
    }
    return false;
}

void weft__worker_poll(struct worker *worker, struct task *task)
{
    poll_task(worker, worker->context.scheduler, task);
}

static ALWAYS_INLINE struct task *pop_within_round(struct worker *worker, enum run_queue queue)
{
    if (!worker->remaining_polls[queue])
        return nullptr;
    struct deque *deque = &worker->queues[queue];
    struct task *task = queue == QUEUE_FIFO ? deque_take_oldest(deque) : deque_take_newest(deque);
    worker->remaining_polls[queue] = task ? worker->remaining_polls[queue] - 1 : 0;
    return task;
}

/* A round is the FIFO tasks that were queued as it began, and then a batch of LIFO tasks. */
static ALWAYS_INLINE struct task *select_next_task(struct worker *worker)
{
    for (;;) {
        struct task *task = pop_within_round(worker, QUEUE_FIFO);
        if (task || (task = pop_within_round(worker, QUEUE_LIFO)))
            return task;
        int64_t fifo_size = deque_get_size(&worker->queues[QUEUE_FIFO]);
        worker->remaining_polls[QUEUE_FIFO] = (int)MIN(fifo_size, MAX_POLLS_PER_QUEUE);
        worker->remaining_polls[QUEUE_LIFO] = MAX_POLLS_PER_QUEUE;
        if (!fifo_size && !deque_get_size(&worker->queues[QUEUE_LIFO]))
            return nullptr;
    }
}

/*
 * An old task that spawns is the root of more work, and starting many such turns a depth-first
 * traversal into a breadth-first one, with its memory use. So aging stops at the first.
 */
static void run_aged_tasks(struct worker *worker)
{
    struct deque *lifo = &worker->queues[QUEUE_LIFO];
    if (deque_get_top(lifo) == worker->top_at_last_aging) {
        uint64_t spawned_count = shared_load(&worker->spawned_count, relaxed);
        weft_instant deadline = weft_after(TICK_PERIOD);
        for (int i = 0; i < MAX_AGED_TASKS; i++) {
            struct task *task = deque_take_oldest(lifo);
            if (!task || poll_task(worker, worker->context.scheduler, task) ||
                shared_load(&worker->spawned_count, relaxed) != spawned_count ||
                has_passed(deadline))
                break;
        }
    }
    worker->top_at_last_aging = deque_get_size(lifo) ? deque_get_top(lifo) : -1;
}

static NOINLINE void run_tick(struct worker *worker)
{
    struct parking *parking = &worker->context.scheduler->parking;
    int64_t now = weft_now().nanoseconds;
    weft_duration elapsed = now - worker->last_tick_time;
    worker->last_tick_time = now;
    if (elapsed > TICK_PERIOD)
        worker->polls_per_tick = (int)MAX(worker->polls_per_tick * TICK_PERIOD / elapsed, 1);
    else
        worker->polls_per_tick = MIN(2 * worker->polls_per_tick, MAX_POLLS_PER_TICK);
    if (elapsed > TICK_PERIOD / 2 && parking_is_poller_vacant(parking))
        weft__parking_unpark_one(parking);
    weft__worker_take_injected(worker);
    weft__driver_tick(&worker->driver, now);
    if (now >= worker->next_aging_time) {
        worker->next_aging_time = now + AGING_PERIOD;
        run_aged_tasks(worker);
        for (unsigned queue = 0; queue < QUEUE_COUNT; queue++)
            weft__deque_trim(&worker->queues[queue]);
        weft__reclaim_collect(&worker->reclaimer);
    }
    worker_schedule_tick(worker);
}

bool weft__worker_run(struct worker *worker)
{
    struct scheduler *scheduler = worker->context.scheduler;
    while (shared_load(&worker->poll_count, relaxed) < worker->next_tick_poll_count) {
        struct task *task = select_next_task(worker);
        if (!task)
            return false;
        if (poll_task(worker, scheduler, task))
            return true;
    }
    run_tick(worker);
    return true;
}

bool weft__worker_take_injected(struct worker *worker)
{
    struct scheduler *scheduler = worker->context.scheduler;
    struct task *task = weft__injector_take_all(&scheduler->injector);
    if (!task)
        return false;
    while (task) {
        struct task *next = task->next;
        task->scheduler = scheduler;
        increment_counter(&worker->injected_task_count, 1);
        __builtin_prefetch(task->frame, 1);
        worker_push(worker, task, QUEUE_FIFO);
        task = next;
    }
    return true;
}

void weft__worker_shrink(struct worker *worker)
{
    for (unsigned queue = 0; queue < QUEUE_COUNT; queue++)
        weft__deque_shrink(&worker->queues[queue]);
    while (!weft__reclaim_collect(&worker->reclaimer))
        sched_yield(); /* to a thief that was preempted during a steal */
}
