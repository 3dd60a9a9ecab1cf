/* What a runtime's own threads have in common: a stack size, a name, and the user's hooks. */
#ifndef WEFT_EXECUTOR_SCHEDULER_THREAD_H
#define WEFT_EXECUTOR_SCHEDULER_THREAD_H

#include "executor/scheduler/context.h"

#include <pthread.h>

/* With a suffix of five characters, that fills the kernel's limit. */
constexpr int MAX_THREAD_NAME_PREFIX = 10;

/* Returns 0 or a negative errno. */
[[nodiscard]] int weft__thread_start(const struct scheduler *scheduler, pthread_t *thread,
                                     void *(*run)(void *argument), void *argument);

/* The new thread's first and last calls. A worker is named by its index, and any other thread by
 * `role`, of up to four characters. */
void weft__thread_begin(struct scheduler_context *context, const char *role);
void weft__thread_end(struct scheduler_context *context);

#endif
