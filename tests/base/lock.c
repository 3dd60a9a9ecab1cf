/* The internal lock's ownership assertions. */
#include "base/lock.h"

#include "harness.h"

static struct lock lock;

TEST_ABORTS(releasing_a_free_lock_aborts,
            "weft__record_lock_released: assertion failed: entry_of_held_lock")
{
    lock_release(&lock);
}

static void *acquire_lock(void *)
{
    lock_acquire(&lock);
    return nullptr;
}

static void release_lock(void)
{
    lock_release(&lock);
}

TEST(releasing_a_lock_that_another_thread_acquired_aborts)
{
    pthread_join(start_thread(acquire_lock, nullptr), nullptr);
    assert_aborts(release_lock, "weft__record_lock_released: assertion failed: entry_of_held_lock");
}

TEST_ABORTS(acquiring_a_lock_twice_aborts,
            "weft__record_lock_acquired: assertion failed: !weft__find_held_lock(lock)")
{
    lock_acquire(&lock);
    lock_acquire(&lock);
}
