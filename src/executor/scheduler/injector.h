/*
 * The queue by which other threads hand tasks to a scheduler. It is a stack that is only ever taken
 * whole, so it has no ABA problem, and it is intrusive, so a wake never allocates.
 */
#ifndef WEFT_EXECUTOR_SCHEDULER_INJECTOR_H
#define WEFT_EXECUTOR_SCHEDULER_INJECTOR_H

#include "executor/scheduler/parking.h"
#include "executor/task/task.h"

struct injector {
    OWN_CACHE_LINE SHARED(struct task *) newest;
    /* Pushers that are still unparking a worker, after their task may have ended the runtime. */
    SHARED(unsigned) pusher_count;
};

/* Any thread that owns the task's scheduled bit. Ensures that a worker will take it. */
void weft__injector_push(struct injector *injector, struct parking *parking, struct task *task);

/* Takes every task, linked oldest first. */
struct task *weft__injector_take_all(struct injector *injector);

/* After the last task has ended, waits until no pusher is accessing the scheduler. */
void weft__injector_quiesce(struct injector *injector);

static inline bool injector_is_empty(struct injector *injector)
{
    /* Pairs with the CAS of a push: see parking.h. */
    return !shared_load(&injector->newest, seq_cst);
}

#endif
