/* The steps of a shutdown, for a caller that runs the worker itself. */
#ifndef WEFT_EXECUTOR_RUNTIME_SHUTDOWN_H
#define WEFT_EXECUTOR_RUNTIME_SHUTDOWN_H

#include "executor/runtime/runtime.h"

/* Refuses new work, and cancels all existing work at `level`. */
void weft__runtime_cancel_all(struct runtime *runtime, enum cancellation level);

/* Whether any task, job or computation is left. */
bool weft__runtime_has_work(struct runtime *runtime);

/* weft_runtime_shutdown for a process that is about to exit. `deadline` is extended while standard
 * output or standard error is being flushed, and a look-up that is blocked in the user's resolver
 * is left behind. With -EIO, `*close_error` is the cause. */
[[gnu::nonnull]] int weft__runtime_shut_down_for_exit(weft_runtime *runtime, weft_instant deadline,
                                                      int *close_error);

/* Whether that has left a look-up behind, which destroying the runtime would wait for. */
bool weft__runtime_has_lookups(struct runtime *runtime);

#endif
