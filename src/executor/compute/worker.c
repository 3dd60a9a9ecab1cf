#include "executor/compute/worker.h"

#include "executor/scheduler/thread.h"

void weft__compute_worker_init(struct compute_worker *worker, struct compute_pool *pool,
                               uint32_t index)
{
    memset(worker, 0, offsetof(struct compute_worker, stack));
    worker->pool = pool;
    worker->index = index;
    weft__fork_stack_init(&worker->stack);
}

/* ---- Running calls ---- */

/* `computation` is the worker's current one, unless it has no forks left. */
static void run_call(struct compute_worker *worker, struct computation *computation,
                     weft_call_ *call)
{
    struct computation *outer = worker->computation;
    worker->computation = computation;
    shared_store(&worker->stack.computation, computation, relaxed);
    fork_stack_request_work(&worker->stack); /* on behalf of the workers that are parked */
    call->kind->run(call);
    shared_store(&worker->stack.computation, outer, relaxed);
    worker->computation = outer;
}

void weft__compute_worker_run_fork(struct compute_worker *worker, struct call *call)
{
    run_call(worker, call->computation, (weft_call_ *)call);
    /* Pairs with the load in join.c, and publishes the result. The owner may remove the call from
     * here on. */
    shared_store(&call->is_done, true, seq_cst);
    compute_pool_wake_joiners(worker->pool);
}

void weft_share_forks_(void)
{
    struct compute_worker *worker = get_current_compute_worker();
    struct compute_pool *pool = worker->pool;
    bool shares_all = pool->worker_count > 1 && pool->lacks_membarrier;
    shared_store(&worker->stack.forks.is_work_requested, shares_all, relaxed);
    if (pool->worker_count == 1)
        return;

    weft__fork_stack_share(&worker->stack, pool->worker_count - 1, shares_all);
    /* A missed unpark costs one park timeout. */
    if (parking_should_unpark(&pool->parking))
        weft__parking_unpark_one(&pool->parking);
    compute_pool_wake_joiners(pool);
}

static bool is_computation_cancelled(struct scheduler_context *context)
{
    struct compute_worker *worker = CONTAINER_OF(context, struct compute_worker, context);
    return worker->computation && weft__computation_should_stop(worker->computation);
}

/* ---- Between calls: search, spin briefly, and park ---- */

/* At most one is not null. */
struct work {
    struct computation *computation;
    struct call *fork;
};

static bool has_queued_computations(struct compute_pool *pool)
{
    return shared_load(&pool->queued_count, seq_cst); /* see its declaration */
}

static bool search_for_work(struct compute_worker *worker, struct work *work)
{
    struct compute_pool *pool = worker->pool;
    *work = (struct work){
        .computation = has_queued_computations(pool) ? weft__compute_pool_take(pool) : nullptr};
    for (unsigned i = 0; i < pool->worker_count && !work->computation && !work->fork; i++) {
        worker->next_victim = (worker->next_victim + 1) % pool->worker_count;
        if (worker->next_victim != worker->index)
            work->fork =
                weft__fork_stack_steal(&pool->workers[worker->next_victim].stack, worker->index);
    }
    return work->computation || work->fork;
}

static bool spin_for_work(struct compute_worker *worker, struct work *work)
{
    weft_instant deadline = weft_after(COMPUTE_SPIN_TIME);
    while (weft__compute_pool_may_spin(worker->pool) && !has_passed(deadline)) {
        spin_for(COMPUTE_SEARCH_INTERVAL);
        if (search_for_work(worker, work))
            return true;
    }
    return false;
}

/* Returns whether the worker was unparked, as opposed to waking by itself. */
static bool park_worker(struct compute_pool *pool)
{
    struct event_count *event = weft__get_event_count(pool);
    uint32_t epoch = weft__event_count_get_epoch(event);
    enum parked_role role = weft__parking_park(&pool->parking, false);
    if (has_queued_computations(pool))
        weft__parking_unpark_one(&pool->parking);
    if (role != PARKED_TIMED_POLLER)
        weft_trim_memory();
    if (role == PARKED_SLEEPER) {
        weft__parking_sleep(&pool->parking);
        return true;
    }
    weft_duration timeout = role == PARKED_TIMED_POLLER ? pool->scheduler->park_timeout : FOREVER;
    if (!weft__parking_is_stopped(&pool->parking))
        weft__event_count_wait(event, epoch, weft_after(timeout));
    return weft__parking_release_poller_role(&pool->parking);
}

/* Returns false once the pool has stopped. */
static bool find_work(struct compute_worker *worker, struct work *work)
{
    struct compute_pool *pool = worker->pool;
    if (search_for_work(worker, work))
        return true;
    weft__parking_begin_search(&pool->parking);
    for (bool may_spin = true; !(may_spin && spin_for_work(worker, work));) {
        may_spin = park_worker(pool);
        if (weft__parking_is_stopped(&pool->parking))
            return false;
        if (search_for_work(worker, work))
            break;
    }
    weft__parking_end_search(&pool->parking);
    /* Pushes skip the unpark while a worker is searching, and one stolen fork suggests more. */
    if (has_queued_computations(pool) || work->fork)
        weft__parking_unpark_one(&pool->parking);
    return true;
}

/* ---- The thread ---- */

static void run_until_stopped(struct compute_worker *worker)
{
    for (struct work work; find_work(worker, &work);) {
        if (work.fork) {
            weft__compute_worker_run_fork(worker, work.fork);
        } else {
            if (!weft__computation_should_stop(work.computation))
                run_call(worker, work.computation, work.computation->call);
            weft__computation_finish(work.computation);
            weft__compute_pool_count_finished(worker->pool);
        }
    }
}

static void *run_compute_thread(void *argument)
{
    struct compute_worker *worker = argument;
    struct compute_pool *pool = worker->pool;
    pthread_mutex_lock(&pool->lock); /* until all the workers have been counted */
    pthread_mutex_unlock(&pool->lock);
    if (pool->scheduler->runtime->config.compute_in_background)
        pthread_setschedparam(pthread_self(), SCHED_IDLE, &(struct sched_param){});
    weft__context_init(&worker->context, pool->scheduler, nullptr);

    weft__thread_begin(&worker->context, "fork");

    /* The user's thread hooks belong to no computation, so they run outside these bindings. */
    struct thread_context *thread = get_thread_context();
    weft_fork_stack_ *outer_forks = thread->forks;
    thread->forks = (weft_fork_stack_ *)&worker->stack.forks;
    worker->context.is_work_cancelled = is_computation_cancelled;
    run_until_stopped(worker);
    worker->context.is_work_cancelled = nullptr;
    thread->forks = outer_forks;

    weft__thread_end(&worker->context);
    return nullptr;
}

int weft__compute_worker_start(struct compute_worker *worker)
{
    return weft__thread_start(worker->pool->scheduler, &worker->thread, run_compute_thread, worker);
}
