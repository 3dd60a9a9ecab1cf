/* Locks are mutually exclusive, and permits are conserved. Guarded data is not atomic, so that TSan
 * checks it. */
#include "soak.h"

constexpr int PERMIT_COUNT = 4;
constexpr int SLOT_COUNT = 2;
constexpr int WRITER_WEIGHT = 1 << 20;

static struct {
    weft_mutex mutex;
    bool is_held;

    weft_rwlock rwlock;
    long version;
    atomic_long holder_weight; /* a reader counts 1 */

    weft_semaphore semaphore;
    atomic_long acquired_permits;

    weft_mutex slot_mutex;
    weft_cond slot_freed;
    int used_slots;
} shared;

void init_locks(void)
{
    memset(&shared, 0, sizeof shared);
    EXPECT_OK(weft_semaphore_add(&shared.semaphore, PERMIT_COUNT));
}

void verify_locks(void)
{
    weft_guard guards[3] = {0};
    EXPECT_OK(weft_try_lock(&shared.mutex, &guards[0]));
    EXPECT_OK(weft_try_write_lock(&shared.rwlock, &guards[1]));
    EXPECT_OK(weft_try_lock(&shared.slot_mutex, &guards[2]));
    EXPECT_EQUAL(weft_semaphore_available(&shared.semaphore), PERMIT_COUNT);
}

WEFT_ASYNC(void, use_mutex, ((uint64_t, seed)),
           ((weft_guard, guard, weft_guard_release)),
           bool has_lock;)
{
    if (!random_one_in(&my->seed, 4) || weft_try_lock(&shared.mutex, &my->guard) < 0)
        WEFT_TRY(weft_lock(&shared.mutex, &my->guard));
    EXPECT(!shared.is_held);
    shared.is_held = my->has_lock = true;
    WEFT_TRY(delay_randomly(my->seed));
}
WEFT_FINALLY
{
    if (my->has_lock)
        shared.is_held = false;
}
WEFT_END

WEFT_ASYNC(void, use_rwlock, ((uint64_t, seed)), ((weft_guard, guard, weft_guard_release)),
           long weight, version;)
{
    if (random_one_in(&my->seed, 3)) {
        WEFT_TRY(weft_write_lock(&shared.rwlock, &my->guard));
        EXPECT_EQUAL(add_relaxed(&shared.holder_weight, my->weight = WRITER_WEIGHT), WRITER_WEIGHT);
        shared.version++;
    } else {
        WEFT_TRY(weft_read_lock(&shared.rwlock, &my->guard));
        EXPECT(add_relaxed(&shared.holder_weight, my->weight = 1) < WRITER_WEIGHT);
    }
    my->version = shared.version;
    WEFT_TRY(delay_randomly(my->seed));
    EXPECT_EQUAL(shared.version, my->version);
}
WEFT_FINALLY
{
    add_relaxed(&shared.holder_weight, -my->weight);
}
WEFT_END

WEFT_ASYNC(void, use_semaphore, ((uint64_t, seed)), ((weft_guard, guard, weft_guard_release)),
           size_t requested; long held;)
{
    my->requested = 1 + random_below(&my->seed, PERMIT_COUNT);
    WEFT_TRY(weft_acquire(&shared.semaphore, my->requested, &my->guard));
    EXPECT(add_relaxed(&shared.acquired_permits, my->held = (long)my->requested) <= PERMIT_COUNT);
    WEFT_TRY(delay_randomly(my->seed));
}
WEFT_FINALLY
{
    add_relaxed(&shared.acquired_permits, -my->held);
}
WEFT_END

/* A notification that is lost, or consumed by a cancelled waiter, makes another waiter hang. */
WEFT_ASYNC(void, use_cond, ((uint64_t, seed)), ((weft_guard, guard, weft_guard_release)),
           bool has_slot; int status;)
{
    WEFT_TRY(weft_lock(&shared.slot_mutex, &my->guard));
    while (shared.used_slots == SLOT_COUNT)
        WEFT_TRY(weft_cond_wait(&shared.slot_freed, &my->guard));
    shared.used_slots++;
    my->has_slot = true;
    weft_guard_release(&my->guard);
    WEFT_TRY(delay_randomly(my->seed));
}
WEFT_FINALLY
{
    if (my->has_slot) {
        /* The shutdown deadline can cancel this await, which leaks the slot. */
        WEFT_AWAIT(my->status, weft_lock(&shared.slot_mutex, &my->guard));
        if (my->status == 0) {
            shared.used_slots--;
            weft_cond_notify_one(&shared.slot_freed);
        }
    }
}
WEFT_END
