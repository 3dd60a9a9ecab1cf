/*
 * The state behind a weft_process.
 *
 * Where pidfds are unavailable, the descriptor is a timerfd, which makes a waiter poll
 * periodically, and the child is identified by its pid.
 */
#ifndef WEFT_IO_PROCESS_CHILD_H
#define WEFT_IO_PROCESS_CHILD_H

#include "io/fd/descriptor.h"
#include "io/process/exec.h"

struct child {
    struct descriptor descriptor;
    bool has_pidfd;
    pid_t parent_pid;
    weft_process public;

    pthread_mutex_t lock; /* guards the fields below, and the library's uses of `public.in` */
    int status;           /* -EAGAIN until the child is reaped, or passed to the reaper */
    weft_exit exit;
    bool has_input_ended;
};

static inline struct child *to_child(weft_process *process)
{
    return CONTAINER_OF(process, struct child, public);
}

/* weft_process_start, which `cancellation` can interrupt. */
[[nodiscard, gnu::nonnull]] int weft__start_child(weft_process **process,
                                                  const weft_command *command,
                                                  struct exec_cancellation *cancellation);

/* Requires the lock. Updates `status` and `exit` without blocking, and returns `status`. */
[[gnu::nonnull]] int weft__child_try_reap(struct child *child);

/* Declares the parameters of a future that takes a command. The pointers in `command` are also
 * parameters, since the argument check skips struct members. */
#define COMMAND_PARAMETERS                                                                         \
    (weft_command, command), (const char *const *, argv), (const char *const *, environment),      \
        (const char *, directory)
#define COMMAND_ARGUMENTS(command)                                                                 \
    command, (command).argv, (command).environment, (command).directory

#endif
