/* The internal lock, and the semaphore with its permit queue and wait queue. */
#include "model.h"

#include "base/lock.h"

static int protected_value;

static void increment_protected_value(void)
{
    int previous = protected_value;
    model_step();
    protected_value = previous + 1;
}

static struct lock lock;

static void use_lock(void)
{
    lock_acquire(&lock);
    increment_protected_value();
    lock_release(&lock);
}

MODEL(lock_excludes, .runs = 2000, .preemptions = 4)
{
    IN_PARALLEL(use_lock, use_lock);
    CHECK(protected_value == 2);
}

static weft_mutex mutex;

static void use_mutex(void)
{
    weft_guard guard = {0};
    CHECK(run_to_completion(weft_lock(&mutex, &guard), nullptr) == 0);
    increment_protected_value();
    weft_guard_release(&guard);
}

static void use_mutex_twice(void)
{
    use_mutex();
    use_mutex();
}

static void try_or_cancel_lock(void)
{
    weft_guard guard = {0};
    int status = model_choose(2) ? poll_then_cancel(weft_lock(&mutex, &guard), nullptr)
                                 : weft_try_lock(&mutex, &guard);
    if (status == 0)
        increment_protected_value();
    weft_guard_release(&guard);
}

MODEL(mutex_excludes, .runs = 3000, .preemptions = 2)
{
    IN_PARALLEL(use_mutex_twice, use_mutex);
    CHECK(protected_value == 3);
}

MODEL(mutex_wake_survives_a_cancellation, .runs = 6000, .preemptions = 1)
{
    IN_PARALLEL(use_mutex_twice, try_or_cancel_lock, use_mutex);
    CHECK(protected_value >= 3);
}

static weft_cond cond;

static void wait_for_change(void)
{
    weft_guard guard = {0};
    CHECK(run_to_completion(weft_lock(&mutex, &guard), nullptr) == 0);
    while (!protected_value)
        CHECK(run_to_completion(weft_cond_wait(&cond, &guard), nullptr) == 0);
    weft_guard_release(&guard);
}

static void wait_then_cancel(void)
{
    weft_guard guard = {0};
    CHECK(run_to_completion(weft_lock(&mutex, &guard), nullptr) == 0);
    if (poll_then_cancel(weft_cond_wait(&cond, &guard), nullptr) == 0)
        weft_cond_notify_one(&cond);
    weft_guard_release(&guard);
}

static void change_and_signal(void)
{
    use_mutex();
    weft_cond_notify_one(&cond);
}

MODEL(cond_signal_survives_a_cancellation, .runs = 4000)
{
    IN_PARALLEL(wait_for_change, wait_then_cancel, change_and_signal);
}

static weft_rwlock rwlock;

static void read_shared(void)
{
    weft_guard guard = {0};
    CHECK(run_to_completion(weft_read_lock(&rwlock, &guard), nullptr) == 0);
    CHECK(protected_value <= 1);
    weft_guard_release(&guard);
}

static void write_exclusive(void)
{
    weft_guard guard = {0};
    CHECK(run_to_completion(weft_write_lock(&rwlock, &guard), nullptr) == 0);
    increment_protected_value();
    weft_guard_release(&guard);
}

MODEL(rwlock_orders_readers_and_a_writer, .runs = 5000, .preemptions = 1)
{
    IN_PARALLEL(read_shared, read_shared, write_exclusive);
}

static weft_semaphore *semaphore;
static weft_guard held[2];

static void release_first(void)
{
    weft_guard_release(&held[0]);
}

static void release_second(void)
{
    weft_guard_release(&held[1]);
}

static void acquire_all_and_free(void)
{
    weft_guard guard = {0};
    CHECK(run_to_completion(weft_acquire(semaphore, 2, &guard), nullptr) == 0);
    weft_free(semaphore, sizeof *semaphore, alignof(weft_semaphore));
}

MODEL(semaphore_can_be_freed_by_its_last_acquirer, .runs = 5000, .preemptions = 2)
{
    semaphore = weft_alloc(sizeof *semaphore, alignof(weft_semaphore));
    *semaphore = (weft_semaphore){0};
    CHECK(weft_semaphore_add(semaphore, 2) == 0);
    for (int i = 0; i < 2; i++)
        CHECK(weft_try_acquire(semaphore, 1, &held[i]) == 0);
    IN_PARALLEL(release_first, release_second, acquire_all_and_free);
}
