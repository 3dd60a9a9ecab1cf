#include "executor/scheduler/injector.h"

#include <sched.h>

void weft__injector_push(struct injector *injector, struct parking *parking, struct task *task)
{
    bool is_counted = false;
    struct task *newest = shared_load(&injector->newest, relaxed);
    do {
        if (!newest && !is_counted) {
            is_counted = true;
            shared_add(&injector->pusher_count, 1, relaxed); /* the CAS publishes it */
        }
        task->next = newest;
        /* Pairs with the swap that takes the task, and with injector_is_empty. */
    } while (!shared_cas(&injector->newest, &newest, task, seq_cst, relaxed));

    /* The worker that takes an earlier task takes this one too. */
    if (!newest)
        weft__parking_unpark_one(parking);
    if (is_counted)
        shared_sub(&injector->pusher_count, 1, release); /* pairs with weft__injector_quiesce */
}

struct task *weft__injector_take_all(struct injector *injector)
{
    if (injector_is_empty(injector))
        return nullptr;
    /* Pairs with the CAS of each push. */
    struct task *newer = shared_swap(&injector->newest, nullptr, seq_cst);
    struct task *oldest = nullptr;
    while (newer) {
        struct task *task = newer;
        newer = task->next;
        task->next = oldest;
        oldest = task;
    }
    return oldest;
}

void weft__injector_quiesce(struct injector *injector)
{
    /* Acquire pairs with the release in weft__injector_push. */
    while (shared_load(&injector->pusher_count, acquire))
        sched_yield();
}
