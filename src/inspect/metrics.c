/* The counters order nothing, so a difference between two is kept from going below zero. */
#include "executor/runtime/pinned.h"
#include "executor/scheduler/worker.h"

#include <weft/inspect.h>

static uint64_t subtract_saturating(uint64_t count, uint64_t other)
{
    return count > other ? count - other : 0;
}

static weft_worker_metrics read_worker(struct worker *worker)
{
    return (weft_worker_metrics){
        .polls = shared_load(&worker->poll_count, relaxed),
        .steals = shared_load(&worker->steal_count, relaxed),
        .stolen_tasks = shared_load(&worker->stolen_task_count, relaxed),
        .parks = shared_load(&worker->park_count, relaxed),
        .queued = (uint64_t)worker_count_queued(worker),
        .timers = weft__wheel_count_timers(worker->driver.wheel),
    };
}

static void add_scheduler(weft_metrics *sum, struct scheduler *scheduler)
{
    uint64_t completed_count = 0, spawned_count = 0, taken_count = 0;
    for (unsigned i = 0; i < scheduler->worker_count; i++) {
        struct worker *worker = &scheduler->workers[i];
        weft_worker_metrics own = read_worker(worker);
        sum->polls += own.polls;
        sum->steals += own.steals;
        sum->stolen_tasks += own.stolen_tasks;
        sum->parks += own.parks;
        sum->queued += own.queued;
        sum->timers += own.timers;
        completed_count += shared_load(&worker->completed_count, relaxed);
        spawned_count += shared_load(&worker->spawned_count, relaxed);
        taken_count += shared_load(&worker->injected_task_count, relaxed);
    }
    uint64_t admitted_count = shared_load(&scheduler->admissions, relaxed) / ONE_ADMISSION;
    uint64_t pushed_count = admitted_count + shared_load(&scheduler->reinjection_count, relaxed);
    sum->spawned += spawned_count + admitted_count;
    sum->live_tasks += subtract_saturating(spawned_count + admitted_count, completed_count);
    sum->injected += subtract_saturating(pushed_count, taken_count);

    unsigned running_count = weft__parking_count_workers(&scheduler->parking).running;
    sum->idle_workers +=
        scheduler_is_inactive(scheduler) ? 1 : scheduler->worker_count - running_count;
}

static void add_blocking_pool(weft_pool_metrics *sum, struct blocking_pool *pool)
{
    lock_acquire(&pool->lock);
    sum->threads += pool->thread_count;
    sum->running += pool->running_count;
    sum->queued += pool->queued_count;
    lock_release(&pool->lock);
}

static void add_compute_pool(weft_pool_metrics *sum, struct compute_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    size_t queued_count = shared_load(&pool->queued_count, relaxed);
    sum->threads += pool->worker_count;
    sum->running += pool->unfinished_count - queued_count;
    sum->queued += queued_count;
    pthread_mutex_unlock(&pool->lock);
}

static void add_runtime(weft_metrics *sum, struct runtime *runtime)
{
    add_scheduler(sum, &runtime->scheduler);
    sum->descriptors += shared_load(&runtime->reactor.io.table.source_count, relaxed);
    add_blocking_pool(&sum->blocking, &runtime->blocking_pools[POOL_USER]);
    add_blocking_pool(&sum->files, &runtime->blocking_pools[POOL_FILES]);
    add_blocking_pool(&sum->names, &runtime->blocking_pools[POOL_NAMES]);
    add_compute_pool(&sum->compute, &runtime->compute_pool);
}

/* The caller may have been compiled with a shorter or longer struct. */
ACCESS(write_only, 1, 2)
ACCESS(read_only, 3, 4)
static void copy_to_caller(void *destination, size_t destination_size, const void *source,
                           size_t source_size)
{
    memset(destination, 0, destination_size);
    memcpy(destination, source, MIN(destination_size, source_size));
}

void weft_runtime_metrics_(weft_runtime *runtime, weft_metrics *metrics, size_t size)
{
    struct runtime *root = get_root_runtime(runtime);
    weft_metrics sum = {};
    add_runtime(&sum, root);
    struct runtime *pinned = weft__get_pinned_runtime(root);
    if (pinned)
        add_runtime(&sum, pinned);
    copy_to_caller(metrics, size, &sum, sizeof sum);
}

int weft_runtime_worker_metrics_(weft_runtime *runtime, unsigned worker,
                                 weft_worker_metrics *metrics, size_t size)
{
    if (worker >= runtime->config.workers)
        return -EINVAL;
    weft_worker_metrics own = read_worker(&runtime->scheduler->workers[worker]);
    copy_to_caller(metrics, size, &own, sizeof own);
    return 0;
}
