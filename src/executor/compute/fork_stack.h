/*
 * One compute worker's forks, and how other workers steal them.
 *
 * Forked calls lie end to end on the fork stack. Those below `split` have been shared: put in the
 * deque, where any thief may claim them, or taken directly. Those from `split` up to `next` are
 * private, and the owner pushes and pops them with no fence.
 *
 * A thief requests work by setting `is_work_requested`, and the owner's next fork shares some. An
 * owner in a long leaf call never responds. Then the thief takes the oldest private call itself, as
 * in the THE protocol of the Cilk-5 scheduler: it raises `boundary` and then reads `next`, while a
 * pop lowers `next` and then reads `boundary`. The thief's membarrier replaces the fence on both
 * sides, so at least one sees the other, and an owner that does resolves the race under the lock.
 *
 * A call that is joined before a newer one leaves a hole, which is removed once it is on top.
 * `boundary` is kept above the holes, so that the join which uncovers one takes the slow path.
 *
 * Calls are shared oldest first, and a worker steals only when it has none left. All that can be
 * stolen from it therefore belongs to one computation, its current one.
 */
#ifndef WEFT_EXECUTOR_COMPUTE_FORK_STACK_H
#define WEFT_EXECUTOR_COMPUTE_FORK_STACK_H

#include "base/lock.h"
#include "executor/scheduler/deque.h"

#include <weft/fork.h>

constexpr size_t FORK_STACK_SIZE = 256 << 10;
constexpr uint32_t NO_THIEF = UINT32_MAX;

/* The library's view of a weft_call_. */
struct [[gnu::may_alias]] call {
    const weft_call_kind_ *kind; /* null in a hole */
    union {
        struct { /* once it is shared */
            struct computation *computation;
            SHARED(uint32_t) thief; /* its index, or NO_THIEF: a hint */
            SHARED(bool) is_done;
        };
        struct { /* a hole */
            struct call *lower_hole;
            size_t hole_size;
        };
    };
};

/* The library's view of a weft_fork_stack_. */
struct [[gnu::may_alias]] forks {
    SHARED(uintptr_t) next;
    uintptr_t end;
    SHARED(uintptr_t) boundary;     /* written under the lock */
    SHARED(bool) is_work_requested; /* a hint */
};

struct fork_stack {
    OWN_CACHE_LINE struct forks forks;

    OWN_CACHE_LINE struct lock lock; /* guards the next three */
    SHARED(uintptr_t) split;         /* without the lock, a hint */
    struct call *highest_hole;
    struct deque shared_calls;                /* it never grows; the lock's holder is its owner */
    SHARED(struct computation *) computation; /* a push publishes it; otherwise a hint */

    OWN_CACHE_LINE char storage[FORK_STACK_SIZE];
};

void weft__fork_stack_init(struct fork_stack *stack);

/* ---- Any thread ---- */

static inline void fork_stack_request_work(struct fork_stack *stack)
{
    if (!shared_load(&stack->forks.is_work_requested, relaxed))
        shared_store(&stack->forks.is_work_requested, true, relaxed);
}

/* Takes a call from another worker's stack, if there is one, and requests more. */
struct call *weft__fork_stack_steal(struct fork_stack *victim, uint32_t thief_index);

/* ---- The owner ---- */

/* Shares the older half of the private calls, up to one for each thief; or all that fit. */
void weft__fork_stack_share(struct fork_stack *stack, unsigned thief_count, bool shares_all);

/* Each takes a call off the stack. The first returns false instead if the call has been shared. */
bool weft__fork_stack_remove_private(struct fork_stack *stack, struct call *call);
void weft__fork_stack_remove(struct fork_stack *stack, struct call *call);

/* Takes one of the owner's calls, as a thief would, or returns null if none is left. */
struct call *weft__fork_stack_take_own(struct fork_stack *stack);

#endif
