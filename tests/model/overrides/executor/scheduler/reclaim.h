/* Replaces src/executor/scheduler/reclaim.h, which documents these functions. The checker cannot
 * instrument Concurrency Kit's epochs. */
#ifndef WEFT_EXECUTOR_SCHEDULER_RECLAIM_H
#define WEFT_EXECUTOR_SCHEDULER_RECLAIM_H

typedef struct {
    unsigned pins;
} reclaim_domain;

typedef struct reclaim_node {
    struct reclaim_node *next;
    void (*release)(struct reclaim_node *node);
} reclaim_node;

typedef struct {
    reclaim_domain *domain;
    reclaim_node *retired;
} reclaimer;

void weft__reclaim_init(reclaim_domain *domain);
void weft__reclaim_register(reclaim_domain *domain, reclaimer *self);
void weft__reclaim_pin(reclaimer *self);
void weft__reclaim_unpin(reclaimer *self);
void weft__reclaim_retire(reclaimer *self, reclaim_node *node, void (*release)(reclaim_node *node));
bool weft__reclaim_collect(reclaimer *self);

#endif
