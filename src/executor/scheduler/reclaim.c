#include "executor/scheduler/reclaim.h"

/*
 * ck orders a reader's unpinning before a collection in assembly and in a prebuilt library, neither
 * of which TSan can see. These tell it of that edge, and are null in a program without it.
 */
__attribute__((weak)) void __tsan_release(void *address);
__attribute__((weak)) void __tsan_acquire(void *address);

void weft__reclaim_init(reclaim_domain *domain)
{
    ck_epoch_init(domain);
}

void weft__reclaim_register(reclaim_domain *domain, reclaimer *self)
{
    ck_epoch_register(domain, self, nullptr);
}

void weft__reclaim_pin(reclaimer *self)
{
    ck_epoch_begin(self, nullptr);
}

void weft__reclaim_unpin(reclaimer *self)
{
    if (__tsan_release)
        __tsan_release(self->global);
    ck_epoch_end(self, nullptr);
}

void weft__reclaim_retire(reclaimer *self, reclaim_node *node, void (*release)(reclaim_node *node))
{
    ck_pr_fence_memory(); /* the object is unlinked before the epoch is read */
    ck_epoch_call(self, node, release);
}

CK_STACK_CONTAINER(reclaim_node, stack_entry, get_node)

bool weft__reclaim_collect(reclaimer *self)
{
    if (!self->n_pending)
        return true;

    ck_stack_t reclaimable = CK_STACK_INITIALIZER;
    ck_epoch_poll_deferred(self, &reclaimable);
    if (__tsan_acquire)
        __tsan_acquire(self->global);
    for (ck_stack_entry_t *entry; (entry = ck_stack_pop_npsc(&reclaimable));)
        get_node(entry)->function(get_node(entry));
    return !self->n_pending;
}
