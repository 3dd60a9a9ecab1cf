/* One run of a scenario, on a single-threaded runtime whose clock and choice of task are its own.
 */
#ifndef WEFT_TESTING_SIMULATION_H
#define WEFT_TESTING_SIMULATION_H

#include <weft/memory.h>
#include <weft/test.h>

struct run {
    weft_scenario *scenario;
    const weft_test_options *options; /* with their defaults filled in */
    uint64_t seed;
    uint64_t cancel_step; /* the step, from 1, before which the scenario is cancelled; or 0 */
    const weft_allocator *allocator;

    /* Its results. */
    int status;
    bool was_cancelled;
};

/* Returns 0 if all its tasks ended. Otherwise it has listed them in the log, and returns -EDEADLK
 * or -ETIME; or it returns the error of building a runtime. */
int weft__simulate(struct run *run);

#endif
