/* The biased lock. tests/model covers its races. */
#include "harness.h"

#include "base/lock.h"

#include <sys/wait.h>

static struct lock lock, inner_lock;
static long protected_value;

static void use_lock(struct lock *target)
{
    lock_acquire(target);
    protected_value++;
    lock_release(target);
}

/* Skips to the end of each lap, so that the test is fast under qemu and Valgrind. */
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

static bool is_biased_to_caller(struct lock *target)
{
    return target->bias.owner == get_thread_context()->bias_slot->number;
}

static void *acquire_bias(void *target)
{
    while (!is_biased_to_caller(target))
        complete_laps(target);
    return nullptr;
}

static void acquire_bias_on_another_thread(struct lock *target)
{
    pthread_join(start_thread(acquire_bias, target), nullptr);
}

TEST(only_a_long_streak_of_acquisitions_biases_a_lock)
{
    skip_under(QEMU | VALGRIND, "too slow for a lock to count as hot");
    while (!is_biased_to_caller(&lock))
        use_lock(&lock);
    lock_acquire(&lock);
    ck_assert(!lock.is_held);
    lock_release(&lock);

    for (int i = 1; i < 2 * BIAS_LAP; i++)
        use_lock(&inner_lock);
    ck_assert(!bias_has_owner(&inner_lock.bias));
}

constexpr int USE_COUNT = 100000;
constexpr int THREAD_COUNT = 4;

static void *use_many_times(void *unused)
{
    for (int i = 0; i < scale_count(USE_COUNT); i++) {
        if (i % 1000 == 0)
            complete_laps(&lock);
        use_lock(&lock);
    }
    return unused;
}

TEST(the_lock_excludes_while_the_bias_moves_between_threads)
{
    acquire_bias(&lock);
    pthread_t threads[THREAD_COUNT - 1];
    for (int i = 0; i < THREAD_COUNT - 1; i++)
        threads[i] = start_thread(use_many_times, nullptr);
    use_many_times(nullptr);
    for (int i = 0; i < THREAD_COUNT - 1; i++)
        pthread_join(threads[i], nullptr);
    ck_assert_int_eq(protected_value, (long)THREAD_COUNT * scale_count(USE_COUNT));
}

static int fail_membarrier(enum fallible call)
{
    return call == FALLIBLE_SYS_membarrier ? EPERM : 0;
}

static void *log_acquisition(void *target)
{
    lock_acquire(target);
    log_event("contender");
    lock_release(target);
    return nullptr;
}

TEST_ROUNDS(a_contender_waits_for_the_owner_even_if_membarrier_starts_failing, 2)
{
    acquire_bias(&lock);
    set_fault_policy(round ? fail_membarrier : nullptr);
    lock_acquire(&lock);
    pthread_t contender = start_thread(log_acquisition, &lock);
    WAIT_UNTIL(!bias_has_owner(&lock.bias));
    log_event("owner");
    lock_release(&lock);
    pthread_join(contender, nullptr);
    ASSERT_EVENT_LOG("owner contender");
    set_fault_policy(nullptr);
}

TEST(no_bias_is_granted_if_membarrier_fails)
{
    acquire_bias(&inner_lock);
    set_fault_policy(fail_membarrier);
    while (!get_injected_fault_count())
        complete_laps(&lock);
    ck_assert(!bias_has_owner(&lock.bias));
    set_fault_policy(nullptr);
}

TEST(locks_nest_and_are_released_in_either_order)
{
    acquire_bias(&lock);
    acquire_bias(&inner_lock);
    lock_acquire(&lock);
    lock_acquire(&inner_lock);
    lock_release(&lock);
    pthread_join(start_thread(log_acquisition, &lock), nullptr);
    ck_assert(inner_lock.is_held);
    lock_release(&inner_lock);
    pthread_join(start_thread(log_acquisition, &inner_lock), nullptr);
    ASSERT_EVENT_LOG("contender contender");
}

TEST(try_acquire_revokes_a_bias_and_the_fast_variant_fails)
{
    acquire_bias_on_another_thread(&lock);
    ck_assert(!lock_is_free(&lock));
    ck_assert(!lock_try_acquire_fast(&lock));
    ck_assert(lock_try_acquire(&lock));
    lock_release(&lock);
    ck_assert(lock_is_free(&lock));
}

TEST(a_bias_slot_is_reused_after_its_thread_exits)
{
    acquire_bias_on_another_thread(&lock);
    acquire_bias_on_another_thread(&inner_lock);
    ck_assert_uint_eq(lock.bias.owner, inner_lock.bias.owner);
}

TEST(a_forked_child_can_revoke_a_bias)
{
    acquire_bias_on_another_thread(&lock);
    pid_t child = fork();
    if (!child) {
        use_lock(&lock);
        _exit(bias_has_owner(&lock.bias));
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}

/* Otherwise the next lock at its address would be acquired by the flag and released by the bias. */
TEST(a_channel_is_not_freed_with_its_biased_lock_held)
{
    skip_under(QEMU | VALGRIND, "too slow for a lock to count as hot");
    acquire_bias(&lock);
    for (int kind = 0; kind < 3; kind++) {
        weft_sender(int) sender;
        weft_receiver(int) receiver;
        ASSERT_OK(kind ? weft_channel_broadcast(&sender, &receiver, 1, nullptr, nullptr)
                       : weft_channel_bounded(&sender, &receiver, 1, nullptr));
        for (int i = 0; i < 4 * BIAS_LAP; i++) {
            if (weft_try_send(sender, &(int){1}) || weft_try_recv(receiver, &(int){0}))
                ck_abort();
        }
        weft_channel_close(sender);
        weft_channel_close(receiver);
        ck_assert_ptr_null(get_thread_context()->bias_slot->inside);
    }
}
