/* Frees as early as the contract allows. The only happens-before edges are from an unpin to a free,
 * and from a free to the next pin. */
#include "../overrides/executor/scheduler/reclaim.h"

#include "../checker/checker.h"

static const char unpin_key, free_key;

void weft__reclaim_init(reclaim_domain *domain)
{
    domain->pins = 0;
}

void weft__reclaim_register(reclaim_domain *domain, reclaimer *self)
{
    *self = (reclaimer){.domain = domain};
}

void weft__reclaim_pin(reclaimer *self)
{
    model_step();
    self->domain->pins++;
    model_acquire(&free_key);
}

void weft__reclaim_unpin(reclaimer *self)
{
    model_release(&unpin_key);
    self->domain->pins--;
}

void weft__reclaim_retire(reclaimer *self, reclaim_node *node, void (*release)(reclaim_node *node))
{
    *node = (reclaim_node){self->retired, release};
    self->retired = node;
}

bool weft__reclaim_collect(reclaimer *self)
{
    if (!self->retired)
        return true;
    model_step();
    if (self->domain->pins)
        return false;
    model_acquire(&unpin_key);
    model_release(&free_key);
    for (reclaim_node *node; (node = self->retired);) {
        self->retired = node->next;
        node->release(node);
    }
    return true;
}
