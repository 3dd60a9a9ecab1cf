/* Frees a deque's old buffers once no thief can be reading them, by Concurrency Kit's epochs. */
#ifndef WEFT_EXECUTOR_SCHEDULER_RECLAIM_H
#define WEFT_EXECUTOR_SCHEDULER_RECLAIM_H

#include <ck_epoch.h>

typedef ck_epoch_t reclaim_domain;     /* one for all the deques that share thieves */
typedef ck_epoch_record_t reclaimer;   /* one for each thread that uses them */
typedef ck_epoch_entry_t reclaim_node; /* the first member of what is retired */

void weft__reclaim_init(reclaim_domain *domain);
void weft__reclaim_register(reclaim_domain *domain, reclaimer *self);

/* Nothing that is retired between these two calls is freed until the second. */
void weft__reclaim_pin(reclaimer *self);
void weft__reclaim_unpin(reclaimer *self);

/* Takes an object that can no longer be found, for a later collection to pass to `release`. */
void weft__reclaim_retire(reclaimer *self, reclaim_node *node, void (*release)(reclaim_node *node));

/* Releases what it can without waiting. Returns whether that was all that `self` had retired. */
bool weft__reclaim_collect(reclaimer *self);

#endif
