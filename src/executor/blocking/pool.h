/*
 * A blocking pool. A runtime has one of each kind, so that no kind of job can starve another.
 *
 * Jobs may depend on each other, so each queued job must get a thread whatever the running ones do.
 * While any is queued, one thread is being woken or started; when it takes a job, it wakes the
 * next. A run of short jobs is thus drained by the few threads that are awake.
 */
#ifndef WEFT_EXECUTOR_BLOCKING_POOL_H
#define WEFT_EXECUTOR_BLOCKING_POOL_H

#include "executor/scheduler/context.h"
#include "reactor/time/wheel.h"

#include <pthread.h>

CK_STAILQ_HEAD(job_queue, task);

enum pool_kind : uint8_t { POOL_USER, POOL_FILES, POOL_NAMES, POOL_KIND_COUNT };

/* On the thread's own stack. The two SHARED fields let a dump find a job that no list holds. */
struct blocking_thread {
    struct scheduler_context context;
    /* From the queue to its first poll. A release pairs with a dump's acquire. */
    SHARED(struct task *) next_job;
    SHARED(bool) has_unregistered_job; /* from its first poll until that has returned */
    bool is_permanent;                 /* it does not exit when idle */
    CK_LIST_ENTRY(blocking_thread) link;
};

struct blocking_pool {
    struct scheduler *scheduler;
    struct timer retry_timer; /* belongs to the thread that sets `is_retry_scheduled` */

    OWN_CACHE_LINE struct lock lock;          /* guards the rest */
    struct job_queue queue;                   /* holds a reference to each job */
    CK_LIST_HEAD(, idle_thread) idle_threads; /* newest first, so that spare threads time out */
    CK_LIST_HEAD(, blocking_thread) threads;
    size_t thread_count; /* includes one that is being started */
    size_t queued_count;
    size_t running_count;
    size_t failure_handler_count; /* threads that still access the runtime after a failed start */
    bool is_thread_waking;
    bool should_spin; /* the last wait for a job was short, and no backlog has formed since */
    bool is_retry_scheduled;
    int64_t retry_deadline; /* 0 unless a thread failed to start, and no job was taken since */
    bool has_exited_thread;
    pthread_t last_exited_thread; /* each thread that exits joins the one before it */
};

void weft__blocking_pool_init(struct blocking_pool *pool, struct scheduler *scheduler);

/* Takes over the scheduled bit of a new job, unless it returns an error. Any thread. */
[[nodiscard]] int weft__blocking_pool_submit(struct blocking_pool *pool, struct task *job);

/* After the shutdown level has risen: cancels the queued jobs, and has idle threads exit. */
void weft__blocking_pool_close(struct blocking_pool *pool);

bool weft__blocking_pool_has_jobs(struct blocking_pool *pool);

/* For a closed pool with no jobs: waits until its threads have exited. One thread at a time. */
void weft__blocking_pool_join(struct blocking_pool *pool);

/* From a job: keeps its thread until the shutdown. From anywhere else it does nothing. */
void weft__keep_blocking_thread(void);

#endif
