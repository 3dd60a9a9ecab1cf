/* Taking tasks from other workers. */
#ifndef WEFT_EXECUTOR_SCHEDULER_STEAL_H
#define WEFT_EXECUTOR_SCHEDULER_STEAL_H

#include <stdint.h>
#include <weft/time.h>

struct scheduler;
struct worker;

/* For the thief's own thread. */
struct steal_state {
    unsigned next_victim;
    weft_duration credit; /* the running time of stolen tasks, less the cost of stealing them */

    /* The last stolen batch, until it has been evaluated. */
    int64_t batch_size;
    int64_t batch_time;
    unsigned collisions_before_batch;
};

/* Checks each other worker once, and moves some tasks from the first that has stealable ones. */
bool weft__steal_tasks(struct worker *thief);

/* Called on running out of work. Returns false if recent batches ran for less than they cost. */
bool weft__is_stealing_profitable(struct steal_state *state, int64_t now);

/* Whether some worker has more tasks queued than the one that it will run next. */
bool weft__has_stealable_tasks(struct scheduler *scheduler);

#endif
