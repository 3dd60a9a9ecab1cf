#include "base/lock.h"

#include "base/backoff.h"

void weft__lock_acquire_contended(struct lock *lock)
{
    get_thread_context()->lock_collision_count++;
    unsigned failure_count = 0;
    do {
        back_off(failure_count++);
    } while (!lock_try_set_flag(lock));
}

#if WEFT_ASSERTIONS
const struct lock **weft__find_held_lock(const struct lock *lock)
{
    const struct lock **held_locks = get_thread_context()->held_locks;
    for (unsigned i = 0; i < MAX_HELD_LOCKS; i++) {
        if (held_locks[i] == lock)
            return &held_locks[i];
    }
    return nullptr;
}

void weft__record_lock_acquired(const struct lock *lock)
{
    ASSERT_LOCK_NOT_HELD(lock);
    const struct lock **unused_entry = weft__find_held_lock(nullptr);
    DEBUG_ASSERT(unused_entry);
    *unused_entry = lock;
}

void weft__record_lock_released(const struct lock *lock)
{
    const struct lock **entry_of_held_lock = weft__find_held_lock(lock);
    DEBUG_ASSERT(entry_of_held_lock);
    *entry_of_held_lock = nullptr;
}

bool weft__holds_any_lock(void)
{
    for (unsigned i = 0; i < MAX_HELD_LOCKS; i++) {
        if (get_thread_context()->held_locks[i])
            return true;
    }
    return false;
}
#endif
