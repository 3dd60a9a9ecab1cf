/*
 * Each test runs in its own process, and fails if it leaks a library allocation, a token or a
 * descriptor. Tests wait for conditions, never for durations. A test that hangs is timed out.
 */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include "faults.h"
#include "probes.h"

#include <check.h>
#include <stdatomic.h>
#include <unistd.h>
#include <weft/weft.h>

void register_test(const TTest *test, int rounds);

/* Runs `rounds` times, with `round` counting from 0. */
#define TEST_ROUNDS(name, rounds)                                                                  \
    static void name(int round);                                                                   \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        static const TTest test = {#name, name, __FILE__, __LINE__};                               \
        register_test(&test, rounds);                                                              \
    }                                                                                              \
    static void name([[maybe_unused]] int round)

#define TEST(name) TEST_ROUNDS(name, 1)

/* Runs with `runtime` single-threaded, and then with 1, 2 and 8 workers. */
#define TEST_RUNTIMES(name) TEST_RUNTIMES_FROM(name, 0)
/* The same, but only on runtimes that have threads. */
#define TEST_THREADED(name) TEST_RUNTIMES_FROM(name, 1)

#define TEST_RUNTIMES_FROM(name, first)                                                            \
    static void name##_on(weft_runtime *runtime);                                                  \
    TEST_ROUNDS(name, 4 - (first))                                                                 \
    {                                                                                              \
        static const unsigned workers[] = {0, 1, 2, 8};                                            \
        weft_runtime *runtime = new_runtime(workers[round + (first)]);                             \
        name##_on(runtime);                                                                        \
        ASSERT_OK(weft_runtime_destroy(runtime));                                                  \
    }                                                                                              \
    static void name##_on(weft_runtime *runtime)

/* The tools that WEFT_UNDER can name, as bit flags. */
constexpr unsigned QEMU = 1;
constexpr unsigned VALGRIND = 2;

bool is_under(unsigned tools);
/* Skips the test under any of `tools`. Use it only for a limitation of the tool. */
void skip_under(unsigned tools, const char *reason);
/* Returns `count`, or a tenth of it under qemu or Valgrind. */
int scale_count(int count);

/* Unlike check's own, these quote the expression as it was written, with no macro expanded. */
#define ASSERT_STATUS(status, expected) assert_status(status, expected, #status, __FILE__, __LINE__)
#define ASSERT_OK(status) assert_status(status, 0, #status, __FILE__, __LINE__)
void assert_status(int status, int expected, const char *text, const char *file, int line);

#define ASSERT_PENDING(status) assert_status(status, WEFT_PENDING, #status, __FILE__, __LINE__)

/* Asserts that `probe` was woken, and that its next poll returns `expected`. */
#define ASSERT_WOKEN(probe, result, expected)                                                      \
    (assert_status(probe_is_woken(probe), true, "probe_is_woken(" #probe ")", __FILE__, __LINE__), \
     ASSERT_STATUS(probe_poll(probe, result), expected))

#define WAIT_UNTIL(condition)                                                                      \
    while (!(condition))                                                                           \
    usleep(100)

/* Runs `action` in a child process, which must abort with `message` on standard error. */
void assert_aborts(void (*action)(void), const char *message);

#define TEST_ABORTS(name, message)                                                                 \
    static void name##_body(void);                                                                 \
    TEST(name)                                                                                     \
    {                                                                                              \
        assert_aborts(name##_body, message);                                                       \
    }                                                                                              \
    static void name##_body(void)

/* The runtime is single-threaded if `workers` is 0. */
weft_runtime *new_runtime(unsigned workers);
weft_runtime *new_runtime_with(weft_config config);

pthread_t start_thread(void *(*main)(void *), void *argument);
/* Runs `action` on a thread with a small stack, which deep recursion would overflow. */
void run_on_small_stack(void (*action)(void));

void pin_to_current_cpu(void);

int count_open_descriptors(void);

/* A seeded generator, for tests that must replay. */
uint32_t next_random(uint64_t *seed);

#endif
