#include "base/bias.h"

#include "base/backoff.h"
#include "base/clock.h"

enum {
    NO_SLOT = UINT8_MAX, /* and 0 is no owner */
    TICK_SHIFT = 20,     /* about a millisecond */
    /* A lock that is used less often has little to gain, and a thread may have thousands. */
    SLOWEST_LAP = 16,
    /* A fence interrupts every running thread, so fences get at most a twentieth of the time. */
    REST_PER_FENCE = 20,
    /* Longer than the time between two interrupts of a busy core, each of which is a fence. */
    TIME_FOR_STORES = WEFT_MILLISECONDS(20),
};

static struct bias_slot slots[NO_SLOT];
struct bias_slot weft__shared_bias_slot = {.number = NO_SLOT};

static SHARED(int64_t) rest_until; /* a hint: no bias is granted before then */

/* ---- Slots ---- */

static void release_slot(void *slot)
{
    get_thread_context()->bias_slot = &weft__shared_bias_slot;
    shared_store(&((struct bias_slot *)slot)->is_taken, false, release); /* pairs with take_slot */
}

static void take_slot(void)
{
    for (unsigned number = 1; number < NO_SLOT; number++) {
        struct bias_slot *slot = &slots[number];
        if (shared_load(&slot->is_taken, relaxed) ||
            shared_swap(&slot->is_taken, true, acquire)) /* pairs with release_slot */
            continue;
        slot->number = (uint8_t)number;
        get_thread_context()->bias_slot = slot;
        if (!weft__register_exit_hook(&slot->at_exit, release_slot, slot))
            release_slot(slot);
        return;
    }
}

/* ---- Granting and revoking ---- */

static void revoke_from(struct bias *bias, struct bias_slot *owner)
{
    shared_store(&bias->owner, 0, relaxed);
    int64_t start = weft__get_real_time().nanoseconds;
    /* It fails only if a sandbox has been entered since the grant. */
    if (weft__membarrier_fence_threads() < 0)
        spin_for(TIME_FOR_STORES);
    int64_t end = weft__get_real_time().nanoseconds;
    int64_t rest_from = shared_load(&rest_until, relaxed);
    shared_store(&rest_until, MAX(rest_from, end) + REST_PER_FENCE * (end - start), relaxed);

    /* Acquire pairs with slot_announce. */
    for (unsigned failures = 0; shared_load(&owner->inside, acquire) == bias; failures++)
        back_off(failures);
}

static void end_lap(struct bias *bias)
{
    int64_t now = weft__get_real_time().nanoseconds;
    uint8_t tick = (uint8_t)(now >> TICK_SHIFT);
    if (++bias->streak == BIAS_LAP) {
        bias->lapped_at = tick;
        return;
    }
    bias->streak = 0;
    if ((uint8_t)(tick - bias->lapped_at) > SLOWEST_LAP || now < shared_load(&rest_until, relaxed))
        return;
    /* Threads without a slot cannot be told apart, so a streak of theirs earns only a slot. */
    if (get_thread_context()->bias_slot == &weft__shared_bias_slot)
        take_slot();
    else if (weft__membarrier_register() == 0)
        shared_store(&bias->owner, get_thread_context()->bias_slot->number, relaxed);
}

void weft__bias_review(struct bias *bias)
{
    uint8_t owner = shared_load(&bias->owner, relaxed);
    if (!owner)
        end_lap(bias);
    else if (owner != get_thread_context()->bias_slot->number)
        revoke_from(bias, &slots[owner]);
}
