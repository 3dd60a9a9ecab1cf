/* Creating a child, and executing its program. */
#ifndef WEFT_IO_PROCESS_EXEC_H
#define WEFT_IO_PROCESS_EXEC_H

#include "base/atomic.h"

#include <pthread.h>
#include <weft/process.h>

constexpr int STDIO_COUNT = 3;

/* Lets another thread interrupt weft__exec_child, by killing a child whose exec is blocked. */
struct exec_cancellation {
    pthread_mutex_t lock; /* held across the kill, so that the child is not reaped first */
    SHARED(pid_t) state;  /* 0, then the child's pid or a negative constant; it publishes nothing */
};

#define EXEC_CANCELLATION_INITIALIZER {.lock = PTHREAD_MUTEX_INITIALIZER}

struct exec_request {
    const weft_command *command;
    int stdio_fds[STDIO_COUNT]; /* each at least STDIO_COUNT, or -1 to inherit */
    struct exec_cancellation *cancellation;
};

struct exec_result {
    pid_t pid;
    int fd;        /* non-negative, and owned by the caller */
    bool is_pidfd; /* otherwise pidfds are unavailable, and `fd` is an unarmed timerfd */
};

/* Blocks until the child has executed its program. On failure, no child remains. */
[[nodiscard, gnu::nonnull]] int weft__exec_child(const struct exec_request *request,
                                                 struct exec_result *result);

/* Makes weft__exec_child fail with -ECANCELED, unless it has finished. */
[[gnu::nonnull]] void weft__cancel_exec(struct exec_cancellation *cancellation);

#endif
