/* Pinned tasks run in a runtime of one worker, which their own runtime creates on first use, and
 * shuts down with itself. */
#ifndef WEFT_EXECUTOR_RUNTIME_PINNED_H
#define WEFT_EXECUTOR_RUNTIME_PINNED_H

#include "executor/runtime/runtime.h"

/* Null if there is none. Once a shutdown has begun, that no longer changes. */
struct runtime *weft__get_pinned_runtime(struct runtime *runtime);

/* The calling thread's context for `runtime` or else for its pinned runtime, or null. */
struct scheduler_context *weft__find_runtime_context(struct runtime *runtime);

#endif
