/*
 * The test runtime. It runs a scenario on the calling thread, in virtual time, with a seed that
 * decides which task goes on after each await. docs/testing.md explains it by example.
 *
 * Ownership: borrows the options. It consumes each future that the scenario makes.
 * Threads: any.
 */
#ifndef WEFT_TEST_H
#define WEFT_TEST_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <weft/future.h>
#include <weft/time.h>

/** Makes the future for one run. An async function with one `void *` parameter is one. */
typedef weft_future(void) weft_scenario(void *user);

/** How far a test got. */
typedef struct weft_test_progress {
    /** The runs that were made. */
    uint64_t runs;
    /** The last run's seed; and the step or allocation, from 1, at which it was disturbed, or 0. */
    uint64_t seed;
    uint64_t point;
} weft_test_progress;

/** Zero means the default in every field, and new fields go at the end. */
typedef struct weft_test_options {
    /** Passed to the scenario, and to `check`. */
    void *user;
    /** The first seed, and how many to try; the default is one. If $WEFT_SEED is set, only
     * that is tried. */
    uint64_t seed;
    uint64_t seeds;
    /**
     * Judges each run, once all its tasks have ended, given the scenario's status: 0 passes it, and
     * a negative errno fails it. The default passes 0, and the error that the run provoked.
     */
    int (*check)(void *user, int status, const weft_test_progress *run);
    /**
     * How much real time to give other threads and processes to answer, before skipping to the next
     * timer or reporting a deadlock. It is renewed by each answer, and by each new wait for a
     * descriptor. The default is 1 second while a descriptor that has had to wait is open, and
     * otherwise none. A negative one is none.
     */
    weft_duration patience;
    /** A run that takes more steps, which are polls and skips, fails. The default is 10 million. */
    uint64_t max_steps;
    /** Where a failure is described. The default is standard error. */
    FILE *log;
    /** Filled in, unless it is NULL. */
    weft_test_progress *progress;
} weft_test_options;

typedef enum weft_test_kind_ {
    WEFT_TEST_PLAIN_,
    WEFT_TEST_CANCELLATION_,
    WEFT_TEST_ALLOCATION_
} weft_test_kind_;

WEFT_API WEFT_MUST_USE int weft_test_(weft_test_kind_ kind, weft_scenario *scenario,
                                      const weft_test_options *options, size_t options_size);

/**
 * Runs the scenario once for each seed, each time on a new runtime, and then cancels any tasks that
 * it left. `options` may be NULL. It stops at the first run that fails, and describes it.
 *
 * Errors: that run's: the scenario's or the check's own, -EBADMSG for a failed weft_expect,
 * -EDEADLK for a deadlock, -ETIME after `max_steps`, or -ENOTEMPTY if memory from weft_alloc
 * leaked. Otherwise -EINVAL for a $WEFT_SEED that is no number, or as weft_runtime_new.
 */
WEFT_MUST_USE static inline int weft_test_run(weft_scenario *scenario,
                                              const weft_test_options *options)
{
    return weft_test_(WEFT_TEST_PLAIN_, scenario, options, sizeof *options);
}

/**
 * As weft_test_run, but for each seed it cancels the scenario before its first step, then before
 * its second, and so on, until a run ends first. A cancelled run may fail with -ECANCELED.
 *
 * Errors: as weft_test_run.
 */
WEFT_MUST_USE static inline int weft_test_cancellation(weft_scenario *scenario,
                                                       const weft_test_options *options)
{
    return weft_test_(WEFT_TEST_CANCELLATION_, scenario, options, sizeof *options);
}

/**
 * As weft_test_run, but for each seed it fails the first allocation, then the second, and so on,
 * until a run ends first. Those are Weft's and weft_alloc's, and not malloc's. A run in which one
 * failed may fail with -ENOMEM.
 *
 * Errors: as weft_test_run.
 */
WEFT_MUST_USE static inline int weft_test_allocation(weft_scenario *scenario,
                                                     const weft_test_options *options)
{
    return weft_test_(WEFT_TEST_ALLOCATION_, scenario, options, sizeof *options);
}

/**
 * bool weft_expect(bool condition)
 *
 * Gives the condition. If that is false, it logs it with its location, and the run will fail.
 *
 * Threads: only one that is running a scenario or its check; on any other, it aborts.
 */
#define weft_expect(...) weft_expect_(__VA_ARGS__, WEFT_HERE_ ": expected " #__VA_ARGS__)

WEFT_API bool weft_expect_(bool condition, const char *message);

#endif
