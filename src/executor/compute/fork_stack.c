#include "executor/compute/fork_stack.h"

#include "base/clock.h"
#include "base/fence.h"

#include <string.h>

/* How long a thief waits for the owner to share, before it interrupts every core. */
constexpr weft_duration SHARE_TIMEOUT = WEFT_MICROSECONDS(10);
constexpr weft_duration SHARE_CHECK_INTERVAL = 200;

ASSERT_OPAQUE_SIZE(weft_call_, struct call);
ASSERT_OPAQUE_SIZE(weft_fork_stack_, struct forks);

void weft__fork_stack_init(struct fork_stack *stack)
{
    memset(stack, 0, offsetof(struct fork_stack, storage));
    shared_init(&stack->forks.next, (uintptr_t)stack->storage);
    shared_init(&stack->split, (uintptr_t)stack->storage);
    stack->forks.end = (uintptr_t)stack->storage + sizeof stack->storage;
    weft__deque_init(&stack->shared_calls, nullptr, true);
}

static uintptr_t load_next(struct fork_stack *stack)
{
    return shared_load(&stack->forks.next, acquire); /* pairs with the owner's push */
}

static uintptr_t load_split(struct fork_stack *stack)
{
    return shared_load(&stack->split, relaxed);
}

static bool has_private_calls(struct fork_stack *stack)
{
    return load_next(stack) > load_split(stack);
}

/* ---- Under the lock ---- */

static uintptr_t get_hole_end(const struct call *hole)
{
    return hole ? (uintptr_t)hole + hole->hole_size : 0;
}

/* Holes lie only under calls, and no join removes one without the lock. */
static void skip_holes(struct fork_stack *stack)
{
    struct call *call = (struct call *)load_split(stack);
    while (stack->highest_hole && call <= stack->highest_hole && !call->kind)
        call = (struct call *)((char *)call + call->hole_size);
    shared_store(&stack->split, (uintptr_t)call, relaxed);
}

/* The owner must not be popping the call at `split`. */
static struct call *share_oldest(struct fork_stack *stack)
{
    ASSERT_LOCK_HELD(&stack->lock);
    struct call *call = (struct call *)load_split(stack);
    DEBUG_ASSERT(call->kind);
    call->computation = shared_load(&stack->computation, relaxed);
    shared_init(&call->thief, NO_THIEF);
    shared_init(&call->is_done, false);
    shared_store(&stack->split, (uintptr_t)call + call->kind->size, relaxed);
    skip_holes(stack);
    return call;
}

static void remove_call(struct fork_stack *stack, struct call *call)
{
    ASSERT_LOCK_HELD(&stack->lock);
    struct call **link = &stack->highest_hole;
    while ((uintptr_t)*link > (uintptr_t)call)
        link = &(*link)->lower_hole;
    call->hole_size = call->kind->size;
    call->lower_hole = *link;
    call->kind = nullptr;
    *link = call;

    uintptr_t next = load_next(stack);
    for (; stack->highest_hole && get_hole_end(stack->highest_hole) == next;
         stack->highest_hole = stack->highest_hole->lower_hole)
        next = (uintptr_t)stack->highest_hole;
    shared_store(&stack->forks.next, next, release); /* pairs with load_next */
    shared_store(&stack->split, MIN(load_split(stack), next), relaxed);
    skip_holes(stack);
}

static void update_boundary_and_unlock(struct fork_stack *stack)
{
    shared_store(&stack->forks.boundary,
                 MAX(load_split(stack), get_hole_end(stack->highest_hole) + 1), relaxed);
    lock_release(&stack->lock);
}

/* ---- The owner ---- */

void weft__fork_stack_share(struct fork_stack *stack, unsigned thief_count, bool shares_all)
{
    lock_acquire(&stack->lock);
    uintptr_t next = load_next(stack);
    uintptr_t shared_end = shares_all ? next : next - (next - load_split(stack)) / 2;
    int64_t max_count =
        shares_all ? DEQUE_INLINE_CAPACITY : MIN(thief_count, DEQUE_INLINE_CAPACITY);
    while (load_split(stack) < shared_end && deque_get_size(&stack->shared_calls) < max_count)
        deque_push(&stack->shared_calls, share_oldest(stack));
    update_boundary_and_unlock(stack);
}

bool weft__fork_stack_remove_private(struct fork_stack *stack, struct call *call)
{
    lock_acquire(&stack->lock);
    uintptr_t end = (uintptr_t)call + call->kind->size;
    if (load_next(stack) < end)
        shared_store(&stack->forks.next, end, release); /* undoes a pop; pairs with load_next */
    bool is_private = (uintptr_t)call >= load_split(stack);
    if (is_private)
        remove_call(stack, call);
    update_boundary_and_unlock(stack);
    return is_private;
}

void weft__fork_stack_remove(struct fork_stack *stack, struct call *call)
{
    lock_acquire(&stack->lock);
    remove_call(stack, call);
    update_boundary_and_unlock(stack);
    fork_stack_request_work(stack); /* the worker that requested this call may be parked */
}

struct call *weft__fork_stack_take_own(struct fork_stack *stack)
{
    if (!deque_get_size(&stack->shared_calls) && !has_private_calls(stack))
        return nullptr;
    lock_acquire(&stack->lock);
    struct call *call = deque_take_newest(&stack->shared_calls);
    if (!call && has_private_calls(stack))
        call = share_oldest(stack);
    update_boundary_and_unlock(stack);
    return call;
}

/* ---- A thief ---- */

static struct call *steal_shared(struct fork_stack *victim)
{
    struct deque *deque = &victim->shared_calls;
    void *call;
    return deque_get_size(deque) && weft__deque_claim(deque, weft__deque_peek(deque, &call, 1))
               ? call
               : nullptr;
}

static struct call *steal_private(struct fork_stack *victim)
{
    if (!lock_try_acquire(&victim->lock))
        return nullptr;
    struct call *call = nullptr;
    if (!deque_get_size(&victim->shared_calls) && has_private_calls(victim)) {
        shared_store(&victim->forks.boundary,
                     MAX(load_split(victim), get_hole_end(victim->highest_hole)) + 1, relaxed);
        if (weft__membarrier_fence_threads() == 0 && has_private_calls(victim))
            call = share_oldest(victim);
    }
    update_boundary_and_unlock(victim);
    return call;
}

struct call *weft__fork_stack_steal(struct fork_stack *victim, uint32_t thief_index)
{
    struct call *call = steal_shared(victim);
    for (weft_duration elapsed = 0; !call; elapsed += SHARE_CHECK_INTERVAL) {
        fork_stack_request_work(victim);
        if (!has_private_calls(victim))
            return nullptr;
        if (elapsed >= SHARE_TIMEOUT) {
            call = steal_private(victim);
            break;
        }
        spin_for(SHARE_CHECK_INTERVAL);
        call = steal_shared(victim);
    }
    if (call)
        shared_store(&call->thief, thief_index, relaxed);
    return call;
}
