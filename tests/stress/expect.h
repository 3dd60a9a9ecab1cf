/* Assertions for tests that make many runs in one process. A failure names the run. */
#ifndef STRESS_EXPECT_H
#define STRESS_EXPECT_H

#include "harness.h"

/* Names the next run. A crash or a timeout also reports the name, unless one of check's assertions
 * has run since. No other thread may be running. */
__attribute__((format(printf, 1, 2))) void set_run_name(const char *format, ...);

/* Unlike check's own, these take no lock, which would hide races from TSan. */
#define EXPECT(condition) ((condition) ? (void)0 : fail_run(__FILE__, __LINE__, "%s", #condition))
#define EXPECT_EQUAL(actual, expected)                                                             \
    expect_equal((long long)(actual), (long long)(expected), #actual, __FILE__, __LINE__)
#define EXPECT_OK(status) expect_equal(status, 0, #status, __FILE__, __LINE__)
#define FAIL_RUN(...) fail_run(__FILE__, __LINE__, __VA_ARGS__)

[[noreturn, gnu::format(printf, 3, 4)]] void fail_run(const char *file, int line,
                                                      const char *format, ...);

/* Inline, so that the static analyzer sees that a mismatch does not return. */
static inline void expect_equal(long long actual, long long expected, const char *text,
                                const char *file, int line)
{
    if (actual != expected)
        fail_run(file, line, "%s is %lld, expected %lld", text, actual, expected);
}

/* Live resources, compared before and after a run to detect leaks. */
struct resource_counts {
    long blocks, tokens, descriptors, threads;
};

struct resource_counts get_resource_counts(void);
void expect_resource_counts(struct resource_counts expected);

#endif
