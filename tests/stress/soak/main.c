/*
 * Selects the rounds to run. The default is a fixed range of seeds.
 *
 * WEFT_SOAK_SECONDS=N  random seeds, for N seconds in total
 * WEFT_SOAK_SEED=S     seed S repeatedly, since the thread schedule varies between runs
 */
#include "soak.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

/* Each test is short, so that the harness's timeout detects a hang. */
constexpr int FIXED_TEST_COUNT = 24;
constexpr int ROUNDS_PER_TEST = 12;
constexpr int SECONDS_PER_TEST = 5;

static uint64_t read_env_number(const char *name)
{
    const char *text = getenv(name);
    if (!text)
        return 0;
    char *end;
    uint64_t value = strtoull(text, &end, 10);
    if (*end || *text < '1' || *text > '9') {
        printf("Bail out! %s must be a positive number\n", name);
        exit(EXIT_FAILURE);
    }
    return value;
}

static void run_fixed_seeds(int test_index)
{
    uint64_t requested_seed = read_env_number("WEFT_SOAK_SEED");
    for (uint64_t round = 1; round <= ROUNDS_PER_TEST; round++)
        run_round(requested_seed ? requested_seed : (uint64_t)test_index * ROUNDS_PER_TEST + round);
}

static void run_random_seeds(int test_index)
{
    uint64_t requested_seed = read_env_number("WEFT_SOAK_SEED"), random_seed, rounds = 0;
    EXPECT_EQUAL(getrandom(&random_seed, sizeof random_seed, 0), sizeof random_seed);
    uint64_t remaining =
        read_env_number("WEFT_SOAK_SECONDS") - (uint64_t)test_index * SECONDS_PER_TEST;
    weft_instant end =
        weft_after(WEFT_SECONDS(remaining < SECONDS_PER_TEST ? remaining : SECONDS_PER_TEST));
    for (; weft_between(weft_now(), end) > 0; rounds++)
        run_round(requested_seed ? requested_seed : random_seed + rounds);
    dprintf(STDOUT_FILENO, "# %llu rounds\n", (unsigned long long)rounds);
}

__attribute__((constructor)) static void register_rounds(void)
{
    static const TTest fixed_test = {"run_fixed_seeds", run_fixed_seeds, __FILE__, __LINE__};
    static const TTest timed_test = {"run_random_seeds", run_random_seeds, __FILE__, __LINE__};
    uint64_t seconds = read_env_number("WEFT_SOAK_SECONDS");
    if (seconds)
        register_test(&timed_test, (int)((seconds - 1) / SECONDS_PER_TEST + 1));
    else
        register_test(&fixed_test, FIXED_TEST_COUNT);
}
