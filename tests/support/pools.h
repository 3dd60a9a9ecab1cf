#ifndef TESTS_POOLS_H
#define TESTS_POOLS_H

#include "harness.h"

static inline weft_runtime *new_pool(size_t threads)
{
    return new_runtime_with((weft_config){.workers = 1, .compute_threads = threads});
}

/* Runs with `runtime` having 1, 2 and 8 compute threads. */
#define TEST_POOLS(name)                                                                           \
    static void name##_on(weft_runtime *runtime);                                                  \
    TEST_ROUNDS(name, 3)                                                                           \
    {                                                                                              \
        weft_runtime *runtime = new_pool((size_t[]){1, 2, 8}[round]);                              \
        name##_on(runtime);                                                                        \
        ASSERT_OK(weft_runtime_destroy(runtime));                                                  \
    }                                                                                              \
    static void name##_on(weft_runtime *runtime)

#define COMPUTE(future, result) weft_wait_on(runtime, future, result)

#endif
