/* Starting and stopping a scheduler. */
#include "executor/scheduler/scheduler.h"

#include "executor/scheduler/thread.h"
#include "executor/scheduler/worker.h"

void weft__scheduler_init(struct scheduler *scheduler, struct reactor *reactor)
{
    scheduler->allocator_cache.allocator = scheduler->runtime->config.allocator;
    scheduler->non_worker_tasks.id = NON_WORKER_OWNER_ID;
    weft__parking_init(&scheduler->parking, scheduler->worker_count,
                       weft__wakeup_get_waker(&reactor->time.wakeup));
    weft__reclaim_init(&scheduler->reclaim);
    for (unsigned i = 0; i < scheduler->worker_count; i++)
        weft__worker_init(&scheduler->workers[i], scheduler, reactor);
}

void weft__scheduler_destroy(struct scheduler *scheduler)
{
    DEBUG_ASSERT(!scheduler->thread_count);
    weft__injector_quiesce(&scheduler->injector);
    for (unsigned i = 0; i < scheduler->worker_count; i++)
        weft__worker_shrink(&scheduler->workers[i]);
    weft__parking_destroy(&scheduler->parking);
}

static void *run_worker_thread(void *argument)
{
    struct worker *worker = argument;
    weft__thread_begin(&worker->context, nullptr);
    while (weft__worker_run(worker) || weft__worker_find_work(worker, weft_never())) {
    }
    weft__thread_end(&worker->context);
    return nullptr;
}

int weft__scheduler_start_workers(struct scheduler *scheduler)
{
    while (scheduler->thread_count < scheduler->worker_count) {
        struct worker *worker = &scheduler->workers[scheduler->thread_count];
        int status = weft__thread_start(scheduler, &worker->thread, run_worker_thread, worker);
        if (status < 0)
            return status;
        scheduler->thread_count++;
    }
    return 0;
}

void weft__scheduler_stop_workers(struct scheduler *scheduler)
{
    weft__parking_stop(&scheduler->parking);
    while (scheduler->thread_count)
        pthread_join(scheduler->workers[--scheduler->thread_count].thread, nullptr);
}

bool weft__scheduler_raise_shutdown_level(struct scheduler *scheduler, enum cancellation level)
{
    shared_or(&scheduler->admissions, ADMISSIONS_CLOSED, relaxed); /* ordered by being one word */
    enum cancellation old = scheduler_get_shutdown_level(scheduler);
    /* seq_cst pairs with scheduler_get_shutdown_level. */
    while (old < level) {
        if (shared_cas(&scheduler->shutdown_level, &old, level, seq_cst, seq_cst))
            return true;
    }
    return false;
}

static void wake_task(struct task *task, void *)
{
    weft__task_wake(task);
}

void weft__scheduler_wake_all(struct scheduler *scheduler)
{
    for (unsigned i = 0; i < scheduler->worker_count; i++)
        weft__owned_tasks_visit(&scheduler->workers[i].owned_tasks, wake_task, nullptr);
    weft__owned_tasks_visit(&scheduler->non_worker_tasks, wake_task, nullptr);
}

/*
 * The counts only rise, and a task's spawn is counted before its own end and its spawner's. So if
 * the completions, read first, equal the spawns, then there was a moment with no task, and none can
 * follow.
 */
bool weft__scheduler_has_tasks(struct scheduler *scheduler)
{
    uint64_t completed_count = 0, spawned_count = 0;
    /* Acquire pairs with the release in increment_counter. */
    for (unsigned i = 0; i < scheduler->worker_count; i++)
        completed_count += shared_load(&scheduler->workers[i].completed_count, acquire);
    for (unsigned i = 0; i < scheduler->worker_count; i++)
        spawned_count += shared_load(&scheduler->workers[i].spawned_count, acquire);
    spawned_count += shared_load(&scheduler->admissions, relaxed) / ONE_ADMISSION;
    DEBUG_ASSERT(spawned_count >= completed_count);
    return spawned_count != completed_count;
}
