/*
 * Running a runtime from another event loop. Build it with `.embedded = true`, have the loop watch
 * its descriptor for reading, level-triggered, and take a step whenever that is ready.
 *
 * Ownership: borrows the runtime.
 * Threads: any.
 */
#ifndef WEFT_EMBED_H
#define WEFT_EMBED_H

#include <weft/context.h>
#include <weft/detail/api.h>
#include <weft/time.h>

/**
 * Lends a descriptor that is readable whenever a step has something to do: a task, a ready
 * descriptor or a due timer. Only poll it.
 *
 * Errors: -EINVAL unless the runtime is embedded.
 * Ownership: the descriptor stays the runtime's.
 */
WEFT_API WEFT_NONNULL_(1) int weft_runtime_fd(const weft_runtime *runtime);

/**
 * When to take the next step, for a loop that would rather keep the time itself: the past if tasks
 * are waiting, or else the earliest timer's, or else weft_never(). I/O shows only on the
 * descriptor. Threads: any.
 */
WEFT_API WEFT_NONNULL_(1) weft_instant weft_runtime_next_deadline(weft_runtime *runtime);

/**
 * Runs what is ready, on the calling thread, and never waits. It stops after about 250 µs, once the
 * present poll has returned.
 *
 * Errors: -EINVAL unless the runtime is embedded; -EDEADLK from one of its own tasks; -EBUSY while
 * another thread is running it; -ESHUTDOWN once it has shut down; -ECHILD in a forked child.
 * Threads: any, one at a time, outside the runtime's own tasks.
 */
WEFT_API WEFT_NONNULL_(1) int weft_runtime_step(weft_runtime *runtime);

#endif
