/* The compute pool's queue, and starting and stopping its workers. */
#include "executor/compute/pool.h"

#include "base/fence.h"
#include "executor/compute/worker.h"

void weft__compute_pool_init(struct compute_pool *pool, struct scheduler *scheduler)
{
    *pool = (struct compute_pool){.scheduler = scheduler, .lock = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&pool->queue);
}

/* ---- Workers ---- */

static const weft_config *get_config(const struct compute_pool *pool)
{
    return &pool->scheduler->runtime->config;
}

static size_t get_workers_size(const struct compute_pool *pool)
{
    return get_config(pool)->compute_threads * sizeof(struct compute_worker);
}

/* Under the lock. It succeeds if the system allows at least one thread. */
static int start_workers(struct compute_pool *pool, struct compute_worker *workers)
{
    int status = 0;
    pool->lacks_membarrier = weft__membarrier_register() < 0;
    while (status == 0 && pool->worker_count < get_config(pool)->compute_threads) {
        struct compute_worker *worker = &workers[pool->worker_count];
        weft__compute_worker_init(worker, pool, pool->worker_count);
        status = weft__compute_worker_start(worker);
        pool->worker_count += status == 0;
    }
    if (!pool->worker_count)
        return status;
    pool->workers = workers;
    weft__parking_init(&pool->parking, pool->worker_count,
                       weft__event_count_get_waker(weft__get_event_count(pool)));
    return 0;
}

void weft__compute_pool_stop(struct compute_pool *pool)
{
    if (!pool->workers)
        return;
    weft__parking_stop(&pool->parking);
    for (unsigned i = 0; i < pool->worker_count; i++)
        pthread_join(pool->workers[i].thread, nullptr);
    weft__parking_destroy(&pool->parking);
    weft_free(pool->workers, get_workers_size(pool), alignof(struct compute_worker));
    pool->workers = nullptr;
}

bool weft__compute_pool_may_spin(struct compute_pool *pool)
{
    unsigned cpu_count = pool->scheduler->cpu_count;
    struct worker_counts counts = weft__parking_count_workers(&pool->parking);
    return counts.running + counts.searching <=
               cpu_count + shared_load(&pool->sleeping_joiner_count, relaxed) &&
           cpu_count > 1;
}

/* ---- The queue ---- */

static void enqueue_computation(struct compute_pool *pool, struct computation *computation)
{
    computation->is_queued = true;
    TAILQ_INSERT_TAIL(&pool->queue, computation, link);
    pool->unfinished_count++;
    shared_add(&pool->queued_count, 1, seq_cst); /* see its declaration */
}

static void dequeue_computation(struct compute_pool *pool, struct computation *computation)
{
    DEBUG_ASSERT(computation->is_queued);
    computation->is_queued = false;
    TAILQ_REMOVE(&pool->queue, computation, link);
    shared_sub(&pool->queued_count, 1, seq_cst); /* see its declaration */
}

static bool is_refused(struct compute_pool *pool, const struct computation *computation)
{
    return computation->is_foreign && scheduler_get_shutdown_level(pool->scheduler);
}

int weft__compute_pool_submit(struct compute_pool *pool, struct computation *computation)
{
    size_t workers_size = get_workers_size(pool);
    struct compute_worker *unused_workers = nullptr;
    pthread_mutex_lock(&pool->lock);
    if (!pool->worker_count && !is_refused(pool, computation)) {
        pthread_mutex_unlock(&pool->lock); /* since a weft_allocator is user code */
        unused_workers = weft__alloc_from(get_config(pool)->allocator, workers_size,
                                          alignof(struct compute_worker));
        pthread_mutex_lock(&pool->lock);
    }
    int status = is_refused(pool, computation) ? -ESHUTDOWN : 0;
    if (status == 0 && !pool->worker_count) {
        status = unused_workers ? start_workers(pool, unused_workers) : -ENOMEM;
        unused_workers = status == 0 ? nullptr : unused_workers;
    }
    if (status == 0) {
        enqueue_computation(pool, computation);
        weft__parking_unpark_one(&pool->parking); /* the lock keeps a shutdown from ending */
    }
    pthread_mutex_unlock(&pool->lock);
    weft_free(unused_workers, workers_size, alignof(struct compute_worker));
    return status;
}

struct computation *weft__compute_pool_take(struct compute_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    struct computation *computation = TAILQ_FIRST(&pool->queue);
    if (computation)
        dequeue_computation(pool, computation);
    pthread_mutex_unlock(&pool->lock);
    return computation;
}

void weft__compute_pool_count_finished(struct compute_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    DEBUG_ASSERT(pool->unfinished_count > 0);
    pool->unfinished_count--;
    scheduler_report_external_progress(pool->scheduler);
    pthread_mutex_unlock(&pool->lock);
}

bool weft__compute_pool_revoke(struct compute_pool *pool, struct computation *computation)
{
    pthread_mutex_lock(&pool->lock);
    bool was_queued = computation->is_queued;
    if (was_queued)
        dequeue_computation(pool, computation);
    pthread_mutex_unlock(&pool->lock);
    if (was_queued)
        weft__compute_pool_count_finished(pool);
    return was_queued;
}

bool weft__compute_pool_has_work(struct compute_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    bool has_work = pool->unfinished_count;
    pthread_mutex_unlock(&pool->lock);
    return has_work;
}
