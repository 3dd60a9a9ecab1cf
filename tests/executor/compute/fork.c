/* Forks and joins. A fork that an idle thread cannot steal hangs the test. */
#include "executor/compute/fork_stack.h"
#include "pools.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static inline WEFT_FORKABLE(long, fib, ((int, n)));

static long fib(int n)
{
    if (n < 2)
        return n;
    WEFT_FORK(left, fib, n - 1);
    long right = fib(n - 2);
    return WEFT_JOIN(left) + right;
}

TEST_POOLS(a_recursion_needs_no_cut_off_and_no_allocation)
{
    long result;
    ASSERT_OK(COMPUTE(weft_compute(fib, 0), &result));
    weft_future(long) future = weft_compute(fib, 27);
    limit_allocations(0);
    ASSERT_OK(COMPUTE(future, &result));
    limit_allocations(NO_LIMIT);
    ck_assert_int_eq(result, 196418);
    for (int i = 0; i < 500; i++) {
        ASSERT_OK(COMPUTE(weft_compute(fib, 15), &result));
        ck_assert_int_eq(result, 610);
    }
}

TEST(off_the_pool_a_fork_is_a_plain_call)
{
    ck_assert_int_eq(fib(20), 6765);
}

struct wide {
    char letters[100];
    long double number;
    const char fixed;
};

static WEFT_FORKABLE(struct wide, update_wide,
                     ((const char *, text), (const int, number), (struct wide, base)));
static WEFT_FORKABLE(void, log_call, ());
static WEFT_FORKABLE(bool, fork_every_type, (void));

static struct wide update_wide(const char *text, const int number, struct wide base)
{
    memcpy(base.letters, text, strlen(text) + 1);
    base.number += number;
    return base;
}

static void log_call(void)
{
    log_event("call");
}

static bool fork_every_type(void)
{
    char local[] = "local";
    WEFT_FORK(wide, update_wide, local, 2, (struct wide){.number = 0.5});
    {
        WEFT_FORK(void_fork, log_call);
    }
    WEFT_FORKS(void_forks, log_call, 2);
    WEFT_FORK_AT(void_forks, 1);
    WEFT_JOIN(void_forks, 1);

    struct wide result = WEFT_JOIN(wide);
    return !strcmp(result.letters, "local") && result.number == 2.5;
}

TEST_POOLS(arguments_and_results_may_be_of_any_type_or_none)
{
    bool is_correct;
    struct wide wide = {};
    ASSERT_OK(COMPUTE(weft_compute(fork_every_type), &is_correct));
    ASSERT_OK(COMPUTE(weft_compute(log_call), nullptr));
    ASSERT_OK(weft_block_on(runtime, weft_compute(update_wide, "x", 1, (struct wide){.number = 1}),
                            &wide));
    ck_assert(is_correct && wide.number == 2);
    ASSERT_EVENT_LOG("call call call");
}

/* ---- Any order ---- */

static atomic_long calls;

static WEFT_FORKABLE(long, fork_randomly, ((uint64_t, seed), (int, depth)));

/* Starts and joins forks at random, and leaves some to the implicit join. Returns the low 16 bits
 * of `seed`. */
static long fork_randomly(uint64_t seed, int depth)
{
    long seed_bits = (long)(seed & 0xffff);
    calls--;
    long expected[6] = {-1, -1, -1, -1, -1, -1};
    WEFT_FORKS(forks, fork_randomly, 6);
    for (unsigned steps = depth ? next_random(&seed) % 16 : 0; steps; steps--) {
        unsigned i = next_random(&seed) % 6;
        if (expected[i] >= 0) {
            if (WEFT_JOIN(forks, i) != expected[i])
                ck_abort_msg("a join returned another fork's result");
            expected[i] = -1;
        } else {
            uint64_t child = next_random(&seed);
            expected[i] = (long)(child & 0xffff);
            calls++;
            WEFT_FORK_AT(forks, i, child, depth - 1);
        }
    }
    if (seed % 997 == 0)
        usleep(30); /* so that thieves also steal private forks */
    return seed_bits;
}

static void check_random_forks(weft_runtime *runtime)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        long result;
        calls = 1;
        ASSERT_OK(COMPUTE(weft_compute(fork_randomly, seed, 5), &result));
        ck_assert(result == (long)seed && calls == 0);
    }
}

TEST_POOLS(each_fork_runs_once_with_any_join_order_or_no_join)
{
    check_random_forks(runtime);
}

static WEFT_FORKABLE(bool, join_oldest_first, ((int, iterations)));

static bool join_oldest_first(int iterations)
{
    uintptr_t before = get_thread_context()->forks->next;
    for (; iterations; iterations--) {
        WEFT_FORK(a, fib, 3);
        WEFT_FORK(b, fib, 4);
        if (WEFT_JOIN(a) != 2 || WEFT_JOIN(b) != 3 || get_thread_context()->forks->next != before)
            return false;
    }
    return true;
}

TEST_POOLS(joining_the_oldest_first_leaves_nothing_on_the_stack)
{
    bool is_clean;
    ASSERT_OK(COMPUTE(weft_compute(join_oldest_first, 20000), &is_clean));
    ck_assert(is_clean);
}

constexpr int OVER_STACK_CAPACITY = FORK_STACK_SIZE / 16;

static WEFT_FORKABLE(long, fork_many, ((bool, oldest_first)));

static long fork_many(bool oldest_first)
{
    WEFT_FORKS(forks, fib, OVER_STACK_CAPACITY);
    for (int i = 0; i < OVER_STACK_CAPACITY; i++)
        WEFT_FORK_AT(forks, i, 5);
    long sum = 0;
    for (int i = 0; i < OVER_STACK_CAPACITY; i++)
        sum += WEFT_JOIN(forks, oldest_first ? i : OVER_STACK_CAPACITY - 1 - i);
    return sum;
}

TEST_POOLS(a_full_stack_runs_forks_inline)
{
    for (int order = 0; order < 2; order++) {
        long sum;
        ASSERT_OK(COMPUTE(weft_compute(fork_many, order), &sum));
        ck_assert_int_eq(sum, 5L * OVER_STACK_CAPACITY);
    }
}

/* ---- Long leaves ---- */

static atomic_int arrived;

static WEFT_FORKABLE(void, wait_at_barrier, ((int, party_count)));

static void wait_at_barrier(int party_count)
{
    arrived++;
    WAIT_UNTIL(arrived >= party_count);
}

static WEFT_FORKABLE(void, fork_to_barrier, ((int, party_count), (bool, oldest_first)));

static void fork_to_barrier(int party_count, bool oldest_first)
{
    WEFT_FORKS(others, wait_at_barrier, 8);
    for (int i = 0; i < party_count; i++)
        WEFT_FORK_AT(others, i, party_count);
    if (oldest_first)
        WEFT_JOIN(others, 0);
}

static WEFT_FORKABLE(void, fork_recursively, ((int, depth), (int, total)));

/* The leaf returns only after other threads have run every fork above it. */
static void fork_recursively(int depth, int total)
{
    if (depth == total) {
        wait_at_barrier(total + 1);
        return;
    }
    WEFT_FORK(sibling, wait_at_barrier, 0);
    fork_recursively(depth + 1, total);
}

static WEFT_FORKABLE(void, fork_while_thief_is_busy, ((int, depth)));

static void fork_while_thief_is_busy(int depth)
{
    WEFT_FORK(blocker, wait_at_barrier, 2);
    WAIT_UNTIL(arrived); /* the thief is busy until the leaf starts */
    fork_recursively(0, depth);
    WAIT_UNTIL(arrived == depth + 2);
}

static void finish_long_leaves(int threads)
{
    weft_runtime *runtime = new_pool((size_t)threads);
    for (int i = 0; i < 20; i++) {
        usleep(i % 2 ? 3000 : 0); /* alternate between parked and spinning threads */
        arrived = 0;
        ASSERT_OK(COMPUTE(weft_compute(fork_to_barrier, threads, i % 4 < 2), nullptr));
        arrived = 0;
        ASSERT_OK(COMPUTE(weft_compute(fork_while_thief_is_busy, 100), nullptr));
    }
    check_random_forks(runtime);
    weft_runtime_destroy(runtime);
}

TEST_ROUNDS(an_idle_thread_steals_private_forks_during_a_long_leaf, 2)
{
    finish_long_leaves(round ? 8 : 2);
}

TEST_ROUNDS(private_forks_are_stolen_without_membarrier, 2)
{
    skip_under(QEMU, "qemu does not support seccomp filters");
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    ASSERT_OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    ASSERT_OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter}));
    finish_long_leaves(round ? 8 : 2);
}

/* ---- Misuse ---- */

TEST_ABORTS(joining_twice_aborts, "joined already")
{
    WEFT_FORK(once, fib, 1);
    WEFT_JOIN(once);
    WEFT_JOIN(once);
}

TEST_ABORTS(forking_over_a_fork_aborts, "fib: WEFT_FORK_AT on a fork that has not been joined")
{
    WEFT_FORKS(forks, fib, 2);
    WEFT_FORK_AT(forks, 1, 1);
    WEFT_FORK_AT(forks, 1, 1);
}

TEST_ABORTS(an_index_past_the_forks_aborts, "fib: index 2 is past")
{
    WEFT_FORKS(forks, fib, 2);
    WEFT_FORK_AT(forks, 2, 1);
}
