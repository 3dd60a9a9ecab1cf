#include "executor/blocking/pool.h"

#include "executor/scheduler/thread.h"
#include "executor/scheduler/worker.h"
#include "future/adapter.h"
#include "reactor/time/timer.h"

/* When the system refuses a thread, queued jobs wait for the existing threads. If those take none
 * for this long, they may be waiting for a queued job themselves, so the queued jobs fail. */
constexpr weft_duration THREAD_START_TIMEOUT = WEFT_SECONDS(1);
constexpr weft_duration THREAD_RETRY_INTERVAL = WEFT_MILLISECONDS(10);
/* When one job follows another this closely, a thread spins for the next before it sleeps. */
constexpr weft_duration MAX_JOB_INTERVAL_TO_SPIN = WEFT_MICROSECONDS(100);
constexpr weft_duration MAX_SPIN_TIME = WEFT_MICROSECONDS(30);

struct idle_thread {
    CK_LIST_ENTRY(idle_thread) link;
    bool is_woken;
};

static void *run_pool_thread(void *argument);
static void wake_thread_and_unlock(struct blocking_pool *pool);

void weft__blocking_pool_init(struct blocking_pool *pool, struct scheduler *scheduler)
{
    *pool = (struct blocking_pool){.scheduler = scheduler};
    CK_STAILQ_INIT(&pool->queue);
}

static struct task *pop_job(struct job_queue *queue)
{
    struct task *job = CK_STAILQ_FIRST(queue);
    if (job)
        CK_STAILQ_REMOVE_HEAD(queue, next_job);
    return job;
}

/* Returns whether the caller owns the scheduled bit of a job that it has dequeued. */
static bool claim_job(struct task *job)
{
    return !(task_state_load(&job->state) & TASK_UNSHIELDED) || task_state_claim(&job->state);
}

static void fail_jobs(struct job_queue *jobs, int error)
{
    ASSERT_NO_LOCK_HELD(); /* it runs destructors */
    for (struct task *job; (job = pop_job(jobs));) {
        if (claim_job(job))
            weft__task_fail(job, error);
        task_release(job);
    }
}

/* ---- When a thread cannot be started ---- */

static void *clone_retry_waker(void *pool)
{
    return pool;
}

static void retry_thread_start(void *argument)
{
    struct blocking_pool *pool = argument;
    lock_acquire(&pool->lock);
    DEBUG_ASSERT(pool->is_retry_scheduled);
    pool->is_retry_scheduled = false;
    wake_thread_and_unlock(pool);
}

static void drop_retry_waker(void *)
{
}

static void arm_retry_timer(struct blocking_pool *pool, int64_t deadline)
{
    static const weft_waker_vtable vtable = {
        .clone = clone_retry_waker, .wake = retry_thread_start, .drop = drop_retry_waker};
    pool->retry_timer.deadline = deadline;
    /* This fails only once the reactor has stopped, and by then the pool has no jobs. */
    weft__timer_arm(&pool->retry_timer,
                    &(weft_context){.waker = {pool, &vtable}, .runtime = pool->scheduler->runtime});
}

static void handle_start_failure_and_unlock(struct blocking_pool *pool, int error)
{
    struct scheduler *scheduler = pool->scheduler;
    int64_t now = weft__get_real_time().nanoseconds;
    if (!pool->retry_deadline)
        pool->retry_deadline = now + THREAD_START_TIMEOUT;

    struct job_queue failed_jobs = CK_STAILQ_HEAD_INITIALIZER(failed_jobs);
    bool arms_timer = false;
    if (!pool->thread_count || now >= pool->retry_deadline) {
        pool->retry_deadline = 0;
        pool->queued_count = 0;
        CK_STAILQ_CONCAT(&failed_jobs, &pool->queue);
    } else if (!pool->is_retry_scheduled) {
        pool->is_retry_scheduled = arms_timer = true;
    }
    pool->failure_handler_count++;
    lock_release(&pool->lock);
    if (arms_timer)
        arm_retry_timer(pool, now + THREAD_RETRY_INTERVAL);
    fail_jobs(&failed_jobs, error);
    scheduler_report_external_progress(scheduler);

    struct event_count *progress = scheduler_get_progress_event(scheduler);
    lock_acquire(&pool->lock);
    pool->failure_handler_count--;
    lock_release(&pool->lock);
    weft__event_count_notify(progress);
}

/* ---- Submitting ---- */

/* Ensures that a thread is being woken or started if a job is queued. */
static void wake_thread_and_unlock(struct blocking_pool *pool)
{
    ASSERT_LOCK_HELD(&pool->lock);
    DEBUG_ASSERT(CK_STAILQ_EMPTY(&pool->queue) == !pool->queued_count);
    struct scheduler *scheduler = pool->scheduler;
    int error = 0;
    while (!pool->is_thread_waking && !CK_STAILQ_EMPTY(&pool->queue)) {
        struct idle_thread *idle = CK_LIST_FIRST(&pool->idle_threads);
        if (idle) {
            CK_LIST_REMOVE(idle, link);
            idle->is_woken = pool->is_thread_waking = true;
            lock_release(&pool->lock);
            notify_event_count(idle);
            return;
        }
        if (pool->thread_count == scheduler->runtime->config.max_blocking_threads)
            break;
        if (error) {
            handle_start_failure_and_unlock(pool, error);
            return;
        }

        pool->is_thread_waking = true;
        pool->thread_count++;
        lock_release(&pool->lock);
        pthread_t thread;
        error = weft__thread_start(scheduler, &thread, run_pool_thread, pool);
        if (!error)
            return;
        lock_acquire(&pool->lock);
        pool->is_thread_waking = false;
        pool->thread_count--;
        scheduler_report_external_progress(scheduler);
    }
    lock_release(&pool->lock);
}

int weft__blocking_pool_submit(struct blocking_pool *pool, struct task *job)
{
    struct scheduler *scheduler = pool->scheduler;
    uint64_t state = shared_load(&job->state, relaxed); /* no other thread has seen the job yet */
    DEBUG_ASSERT(state & TASK_JOB);
    if (!(job->frame->flags & WEFT_FRAME_SHIELDED_))
        state |= TASK_UNSHIELDED | TASK_REVOCABLE;
    struct scheduler_context *context = get_task_context(scheduler);
    struct worker *worker = context ? context->worker : nullptr;
    if (worker)
        worker->idle.expects_wake = true;
    task_set_spawn_time(job, worker ? worker->last_tick_time : weft__get_coarse_time().nanoseconds);
    job->unregistered.job_name = weft__get_static_name(job->frame);

    lock_acquire(&pool->lock);
    if (scheduler_get_shutdown_level(scheduler) && !(state & TASK_BORROWING && context)) {
        lock_release(&pool->lock);
        return -ESHUTDOWN;
    }
    shared_init(&job->state, state + TASK_REFERENCE);
    CK_STAILQ_INSERT_TAIL(&pool->queue, job, next_job);
    pool->queued_count++;
    wake_thread_and_unlock(pool);
    return 0;
}

/* ---- A thread of the pool ---- */

static void wait_until_scheduled(struct task *job)
{
    struct event_count *event = weft__get_event_count(job);
    for (;;) {
        uint32_t epoch = weft__event_count_get_epoch(event);
        if (task_state_load(&job->state) & TASK_SCHEDULED)
            return;
        weft__event_count_wait(event, epoch, weft_never());
    }
}

/* A job keeps its thread while it is pending. Each release pairs with an acquire in a dump. */
static void run_job(struct blocking_thread *thread, struct task *job)
{
    struct scheduler_context *context = &thread->context;
    shared_store(&context->task, job, release); /* first, so that a dump cannot miss it */
    shared_store(&thread->has_unregistered_job, true, relaxed); /* the next store publishes it */
    shared_store(&thread->next_job, nullptr, release);
    enum poll_result result = context_poll_task(context, context->scheduler, job);
    shared_store(&thread->has_unregistered_job, false, release);

    while (result != POLL_ENDED) {
        wait_until_scheduled(job);
        result = context_poll_task(context, context->scheduler, job);
    }
}

/* The lock waits for a dump that is reading the job. */
static void clear_next_job(struct blocking_pool *pool, struct blocking_thread *thread)
{
    lock_acquire(&pool->lock);
    shared_store(&thread->next_job, nullptr, relaxed);
    lock_release(&pool->lock);
}

/* Returns false if the thread should exit. The lock is held before and after. */
static bool wait_for_job(struct blocking_pool *pool, const struct blocking_thread *thread)
{
    ASSERT_LOCK_HELD(&pool->lock);
    struct scheduler *scheduler = pool->scheduler;
    weft_instant start_time = weft_now();
    weft_duration timeout =
        thread->is_permanent ? FOREVER : scheduler->runtime->config.blocking_keep_alive;
    weft_instant deadline = weft_later(start_time, timeout);
    /* Only one spins at a time, and only if a CPU is left for it. */
    bool should_spin =
        pool->should_spin &&
        weft__parking_count_workers(&scheduler->parking).running < scheduler->cpu_count;
    pool->should_spin = false;
    struct idle_thread idle = {};
    struct event_count *event = weft__get_event_count(&idle);
    CK_LIST_INSERT_HEAD(&pool->idle_threads, &idle, link);

    bool has_timed_out = false;
    while (!has_timed_out && !idle.is_woken && !scheduler_get_shutdown_level(scheduler)) {
        uint32_t epoch = weft__event_count_get_epoch(event);
        lock_release(&pool->lock);
        if (!should_spin || !weft__event_count_spin(event, epoch, MAX_SPIN_TIME)) {
            weft_trim_memory();
            has_timed_out = !weft__event_count_wait(event, epoch, deadline);
        }
        lock_acquire(&pool->lock);
    }
    if (!idle.is_woken)
        CK_LIST_REMOVE(&idle, link);
    pool->should_spin =
        scheduler->cpu_count > 1 && weft_between(start_time, weft_now()) < MAX_JOB_INTERVAL_TO_SPIN;
    return idle.is_woken;
}

/* The lock is held before and after. */
static void run_queued_jobs(struct blocking_pool *pool, struct blocking_thread *thread)
{
    for (struct task *job; (job = pop_job(&pool->queue));) {
        pool->retry_deadline = 0;
        pool->should_spin &=
            !--pool->queued_count; /* after a backlog, sleeping lets the next one batch */
        pool->running_count++;
        shared_store(&thread->next_job, job, relaxed); /* the lock publishes it */
        wake_thread_and_unlock(pool);
        if (claim_job(job))
            run_job(thread, job);
        else
            clear_next_job(pool, thread);
        task_release(job);
        lock_acquire(&pool->lock);
        pool->running_count--;
    }
}

static void *run_pool_thread(void *argument)
{
    struct blocking_pool *pool = argument;
    struct blocking_thread thread = {};
    weft__context_init(&thread.context, pool->scheduler, nullptr);
    weft__thread_begin(&thread.context, "pool");

    lock_acquire(&pool->lock);
    CK_LIST_INSERT_HEAD(&pool->threads, &thread, link);
    do {
        DEBUG_ASSERT(pool->is_thread_waking);
        pool->is_thread_waking = false;
        run_queued_jobs(pool, &thread);
    } while (wait_for_job(pool, &thread));

    CK_LIST_REMOVE(&thread, link);
    bool has_predecessor = pool->has_exited_thread;
    pthread_t predecessor = pool->last_exited_thread;
    pool->has_exited_thread = true;
    pool->last_exited_thread = pthread_self();
    DEBUG_ASSERT(pool->thread_count > pool->running_count);
    pool->thread_count--;
    lock_release(&pool->lock);
    scheduler_report_external_progress(pool->scheduler);

    weft__thread_end(&thread.context);
    if (has_predecessor)
        pthread_join(predecessor, nullptr);
    return nullptr;
}

void weft__keep_blocking_thread(void)
{
    struct scheduler_context *context = get_current_context();
    struct task *task = context ? context_get_task(context) : nullptr;
    if (task && task_state_load(&task->state) & TASK_JOB)
        CONTAINER_OF(context, struct blocking_thread, context)->is_permanent = true;
}

/* ---- Shutdown ---- */

void weft__blocking_pool_close(struct blocking_pool *pool)
{
    struct job_queue cancelled = CK_STAILQ_HEAD_INITIALIZER(cancelled);
    struct job_queue retained = CK_STAILQ_HEAD_INITIALIZER(retained);
    enum cancellation shutdown_level = scheduler_get_shutdown_level(pool->scheduler);

    lock_acquire(&pool->lock);
    for (struct task *job; (job = pop_job(&pool->queue));) {
        uint64_t state = task_state_load(&job->state);
        bool is_cancelled = get_task_cancellation(state, shutdown_level) >
                            (state & TASK_UNSHIELDED ? CANCEL_NONE : CANCEL_REQUESTED);
        struct job_queue *destination = is_cancelled ? &cancelled : &retained;
        CK_STAILQ_INSERT_TAIL(destination, job, next_job);
        pool->queued_count -= is_cancelled;
    }
    CK_STAILQ_CONCAT(&pool->queue, &retained);
    struct idle_thread *idle;
    CK_LIST_FOREACH (idle, &pool->idle_threads, link)
        notify_event_count(idle);
    lock_release(&pool->lock);

    fail_jobs(&cancelled, -ECANCELED);
}

bool weft__blocking_pool_has_jobs(struct blocking_pool *pool)
{
    lock_acquire(&pool->lock);
    bool has_jobs = pool->running_count || pool->queued_count;
    lock_release(&pool->lock);
    return has_jobs;
}

void weft__blocking_pool_join(struct blocking_pool *pool)
{
    struct event_count *progress = scheduler_get_progress_event(pool->scheduler);
    lock_acquire(&pool->lock);
    while (pool->thread_count || pool->failure_handler_count) {
        uint32_t epoch = weft__event_count_get_epoch(progress);
        lock_release(&pool->lock);
        weft__event_count_wait(progress, epoch, weft_never());
        lock_acquire(&pool->lock);
    }
    bool has_exited_thread = pool->has_exited_thread;
    pool->has_exited_thread = false;
    lock_release(&pool->lock);
    if (has_exited_thread)
        pthread_join(pool->last_exited_thread, nullptr);
}
