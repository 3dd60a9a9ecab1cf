/*
 * A scenario uses the library normally and checks its own results. A sweep runs it repeatedly,
 * failing each of its calls in turn. Every run must terminate, with success or an injected error,
 * and leak nothing.
 */
#ifndef STRESS_SWEEP_H
#define STRESS_SWEEP_H

#include "expect.h"

/* Exactly one of `future` and `function` is set. */
struct scenario {
    const char *name;
    /* Runs on a runtime that was created without faults. */
    weft_future(void) (*future)(void);
    /* Creates its own runtime from `config`. */
    int (*function)(weft_config config);
    /* Errors that an injected error may cause, for example at a peer. */
    int secondary_errors[4];
    /* If set, the only call at which injection starts. */
    const char *only_call;
};

void run_sweep(const struct scenario *scenario, unsigned workers);

/* Each sweeps with a single-threaded runtime, and with two workers. */
#define SWEEP(function_name, ...) SWEEP_(function_name, .future = function_name, __VA_ARGS__)
#define SWEEP_FUNCTION(function_name, ...)                                                         \
    SWEEP_(function_name, .function = function_name, __VA_ARGS__)
#define SWEEP_(function_name, ...)                                                                 \
    TEST_ROUNDS(sweep_##function_name, 2)                                                          \
    {                                                                                              \
        static const struct scenario scenario = {.name = #function_name, __VA_ARGS__};             \
        run_sweep(&scenario, 2 * (unsigned)round);                                                 \
    }

#define NO_SECONDARY_ERRORS .secondary_errors = {0}
#define SECONDARY_ERRORS(...) .secondary_errors = {__VA_ARGS__}

/* Runs `future()` on a new runtime. If a single fault fails it, a second `future()` must succeed on
 * the same runtime. */
int run_on_new_runtime(weft_config config, weft_future(void) (*future)(void));

/* Returns whether the error `status` was injected in the current run. */
bool was_injected(int status);

/* Checks that `status` is allowed. If it is an error, suspends injection and returns true, so that
 * the scenario can continue and verify that no data was lost. */
bool recover_from_error(int status);

/* Retries the await after an error, which must have had no side effect. The frame needs a field
 * `status`. */
#define AWAIT_WITH_RETRY(...)                                                                      \
    do                                                                                             \
        WEFT_AWAIT(my->status, __VA_ARGS__);                                                       \
    while (recover_from_error(my->status))

/* Exclude a scenario's setup from injection. */
void suspend_faults(void);
void resume_faults(void);

/* Returns the number of runs, in all test processes, that started injection at `call`. */
long get_failure_count(enum fallible call);

#endif
