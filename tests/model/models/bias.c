/* The biased lock: revoking the bias, transferring it, and reusing a bias slot. */
#include "../system/system.h"
#include "model.h"

#include "base/lock.h"

#include <unistd.h>

static struct lock lock, other_locks[2];
static int protected_value;

static void use_lock(void)
{
    lock_acquire(&lock);
    int before = protected_value;
    model_step();
    protected_value = before + 1;
    lock_release(&lock);
}

static void complete_laps(struct lock *target)
{
    for (int lap = 1; lap <= 2; lap++) {
        lock_acquire(target);
        target->bias.streak = (uint16_t)(lap * BIAS_LAP - 1);
        lock_release(target);
        lock_acquire(target);
        lock_release(target);
    }
}

static void acquire_bias_slot(void)
{
    complete_laps(&other_locks[model_get_thread_index() % 2]);
}

static void bias_and_use_lock(void)
{
    acquire_bias_slot();
    complete_laps(&lock);
    CHECK(shared_load(&lock.bias.owner, relaxed) == get_thread_context()->bias_slot->number);
    gate_open(0);
    use_lock();
    use_lock();
}

static void use_as_non_owner(void)
{
    gate_wait(0);
    use_lock();
}

MODEL(bias_is_revoked, .runs = 3000, .preemptions = 2)
{
    IN_PARALLEL(bias_and_use_lock, use_as_non_owner);
    CHECK(protected_value == 3);
}

static void take_over_bias(void)
{
    use_as_non_owner();
    usleep(1000); /* outlast the cooldown after a fence */
    acquire_bias_slot();
    complete_laps(&lock);
    use_lock();
}

MODEL(bias_moves_past_a_late_former_owner, .runs = 6000)
{
    acquire_bias_slot(); /* the first must come before there are two threads */
    IN_PARALLEL(bias_and_use_lock, take_over_bias, use_as_non_owner);
    CHECK(protected_value == 5);
}

static void bias_lock_and_exit(void)
{
    bias_and_use_lock();
    mock_run_exit_hook();
    gate_open(1);
}

static void inherit_bias_slot(void)
{
    gate_wait(1);
    acquire_bias_slot();
    use_lock();
}

MODEL(bias_is_inherited_with_its_slot, .runs = 1000)
{
    complete_laps(&(struct lock){0});
    IN_PARALLEL(bias_lock_and_exit, inherit_bias_slot);
    CHECK(protected_value == 3);
}
