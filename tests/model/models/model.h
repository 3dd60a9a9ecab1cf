/* Helpers for models. A model is a small program that the checker runs many times. */
#ifndef WEFT_MODEL_MODEL_H
#define WEFT_MODEL_MODEL_H

#include "../checker/checker.h"

#include <weft/weft.h>

struct model {
    const char *name;
    void (*body)(void);
    unsigned runs;        /* the number of random schedules at the default effort */
    unsigned preemptions; /* the bound of an additional exhaustive search, or 0 */
    const char *fault;    /* the fault that the checker must report, if any */
};

/* MODEL(name, .runs = ...) { body }. The run ends when all its threads have, and must not leak. */
#define MODEL(function, ...)                                                                       \
    static void function(void);                                                                    \
    static const struct model function##_model                                                     \
        __attribute__((section("model_list"), used, aligned(8))) = {                               \
            .name = #function, .body = function, __VA_ARGS__};                                     \
    static void function(void)

#define STRINGIFY(line) #line
#define EXPAND_AND_STRINGIFY(line) STRINGIFY(line)
#define CHECK(condition)                                                                           \
    ((condition) ? (void)0                                                                         \
                 : model_fail(__FILE__ ":" EXPAND_AND_STRINGIFY(__LINE__) ": " #condition))

/* Runs each function on a thread of its own, and waits for them all. */
#define IN_PARALLEL(...) run_in_parallel((void (*const[])(void)){__VA_ARGS__, nullptr})
void run_in_parallel(void (*const *bodies)(void));

/* Yields a random number of times, so that other threads can get far ahead. */
void yield_randomly(void);

/* A heap value, so that the checker verifies its publication and its single destruction. */
typedef int *box;
extern const weft_type box_type;
box box_new(int value);
int box_take(box value_box);

/* A gate orders two events in time without creating a happens-before edge. */
constexpr int GATE_COUNT = 4;
void gate_open(unsigned gate);
void gate_wait(unsigned gate);

/* A context whose waker is the calling thread's. A wake happens before the sleep that it ends. */
weft_context get_model_context(weft_runtime *runtime);
void sleep_until_woken(void);

/* run_to_completion polls until the future completes. poll_then_cancel polls once, then cancels
 * until it completes. */
#define run_to_completion(future, result) run_to_completion_on(nullptr, future, result)
#define run_to_completion_on(runtime, future, result)                                              \
    run_to_completion_(runtime, WEFT_HEADER_(future), WEFT_RESULT_POINTER_(future, result),        \
                       weft_poll_)
#define poll_then_cancel(future, result)                                                           \
    run_to_completion_(nullptr, WEFT_HEADER_(future), WEFT_RESULT_POINTER_(future, result),        \
                       weft_cancel_)

int run_to_completion_(weft_runtime *runtime, weft_future_header *future, void *result,
                       int (*resume)(weft_future_header *future, weft_context *cx, void *result));

/* Runs the model, and checks that it has dropped every waker of a thread. */
void model_run(const struct model *model);

#endif
