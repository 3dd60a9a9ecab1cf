/*
 * A lock that one thread takes thousands of times in quick succession becomes biased to it. That
 * owner then enters with plain stores: it announces the lock in its slot, and checks that it is
 * still the owner. Any other thread takes the lock as usual, and then revokes the bias: it clears
 * the owner, fences every thread, and waits until the slot shows another lock or none. Either the
 * owner sees the clearing, or the revoker the announcement.
 *
 * The announcement is not in the lock, where a former owner's late store could undo a new one's.
 * Slots are never freed, and a thread that takes one over inherits its biases.
 */
#ifndef WEFT_BASE_BIAS_H
#define WEFT_BASE_BIAS_H

#include "base/atomic.h"
#include "base/compiler.h"
#include "base/fence.h"
#include "base/thread_context.h"

#include <stddef.h>
#include <stdint.h>

/* A bias takes two laps of this many uses, which cost more than a revocation. */
#ifndef BIAS_LAP
#define BIAS_LAP 4096
#endif

/* Changed only under its lock, taken as usual. A zeroed one has no owner. */
struct bias {
    SHARED(uint8_t) owner; /* the number of a slot; the fence orders it */
    uint8_t user;          /* the last to take the lock, */
    uint8_t lapped_at;     /* when it ended its first lap, */
    uint16_t streak;       /* and how often it has taken it in a row */
};

struct bias_slot {
    /* Each store is a release, which pairs with the revoker's acquire. */
    OWN_CACHE_LINE SHARED(struct bias *) inside;
    SHARED(bool) is_taken;
    uint8_t number;
    struct exit_hook at_exit;
};

/* Shared by threads that have no slot. Its number owns no bias. */
extern struct bias_slot weft__shared_bias_slot;

static ALWAYS_INLINE void slot_announce(struct bias_slot *slot, struct bias *bias)
{
    shared_store(&slot->inside, bias, release);
}

/* A slot shows one lock, so one that is nested in it is taken as usual. */
static ALWAYS_INLINE bool bias_enter(struct bias *bias)
{
    struct bias_slot *slot = get_thread_context()->bias_slot;
    uint8_t number = slot->number;
    if (unlikely(shared_load(&bias->owner, relaxed) != number ||
                 shared_load(&slot->inside, relaxed)))
        return false;
    slot_announce(slot, bias);
    compiler_fence();
    if (likely(shared_load(&bias->owner, relaxed) == number))
        return true;
    slot_announce(slot, nullptr);
    return false;
}

/* Returns false if the lock was taken as usual. */
static ALWAYS_INLINE bool bias_leave(struct bias *bias)
{
    struct bias_slot *slot = get_thread_context()->bias_slot;
    if (unlikely(shared_load(&slot->inside, relaxed) != bias))
        return false;
    slot_announce(slot, nullptr);
    return true;
}

static inline bool bias_has_owner(struct bias *bias)
{
    return shared_load(&bias->owner, relaxed);
}

/* For whoever has taken the lock as usual. After false, it is not safe until weft__bias_review. */
static ALWAYS_INLINE bool bias_count_use(struct bias *bias)
{
    uint8_t number = get_thread_context()->bias_slot->number;
    unsigned streak = bias->user == number ? bias->streak + 1U : 1;
    if (unlikely(streak % BIAS_LAP == 0 || bias_has_owner(bias)))
        return false;
    bias->user = number;
    bias->streak = (uint16_t)streak;
    return true;
}

void weft__bias_review(struct bias *bias);

#endif
