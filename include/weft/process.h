/*
 * Child processes. No shell is involved, and no child is left a zombie.
 *
 * Weft waits only for its own children. Before Linux 6.15, a host that reaps every child, or
 * ignores SIGCHLD, discards their exit statuses.
 *
 * Threads: any.
 */
#ifndef WEFT_PROCESS_H
#define WEFT_PROCESS_H

#include <sys/types.h>
#include <weft/stream.h>

/**
 * Where one of a child's standard streams leads: one of the constants below, or WEFT_STDIO_FD. A
 * plain descriptor above 0, such as STDERR_FILENO, means the same as its WEFT_STDIO_FD.
 */
typedef int weft_stdio;

/** The choices of a weft_stdio. */
enum {
    /** The caller's own stream. */
    WEFT_STDIO_INHERIT = 0,
    /** A pipe, whose other end is in the weft_process. */
    WEFT_STDIO_PIPE = (1 << 30) - 2,
    /** /dev/null. */
    WEFT_STDIO_NULL = (1 << 30) - 1,
    WEFT_STDIO_FD_FLAG_ = 1 << 30
};

/**
 * weft_stdio WEFT_STDIO_FD(int fd)
 *
 * A descriptor of the caller's. The child's copy is blocking. A non-blocking pipe is reopened
 * through /proc, so the caller's stays non-blocking; any other descriptor shares the child's mode.
 *
 * Errors: a negative `fd` makes the start fail with -EBADF.
 * Ownership: the caller keeps the descriptor.
 */
#define WEFT_STDIO_FD(fd) ((fd) | WEFT_STDIO_FD_FLAG_)

/**
 * What to run, and how. Only `argv` is required. Zero means the default in every other field, and
 * new fields go at the end.
 */
typedef struct weft_command {
    /** Ended by NULL. The first is the program, which is sought on the caller's PATH unless it has
     * a slash. */
    const char *const *argv;
    /** "NAME=value" strings, ended by NULL. The default is the caller's. */
    const char *const *environment;
    /** Where it starts, before its program is sought. The default is where the caller is. */
    const char *directory;
    weft_stdio in, out, err;
    /** Sends its errors wherever its output goes, in place of `err`. */
    bool merges_err;
} weft_command;

/** An owned handle to a child. */
typedef struct weft_process {
    pid_t pid;
    /** The piped streams, or NULL. Take any with weft_take; closing `in` ends the child's input. */
    weft_stream *in, *out, *err;
} weft_process;

/** How a child ended: with an exit code, or by a signal. The other is 0. */
typedef struct weft_exit {
    int code;
    int signal;
} weft_exit;

/** The `code` that weft_process_run gives for a child whose exit status was discarded. */
enum { WEFT_EXIT_UNKNOWN = -1 };

/**
 * weft_future(weft_process *) weft_process_spawn(const weft_command *command)
 *
 * Starts a child at its first poll, with no signal blocked or ignored, and gives its handle once it
 * has executed its program. The wait for that is on the pool for files.
 *
 * Errors: that of the exec or the change of directory, such as -ENOENT or -EACCES; -EINVAL or
 * -EBADF for a bad command; -E2BIG for a field that is newer than the library; -EAGAIN, -EMFILE or
 * -ENOMEM. Nothing is then left behind.
 * Ownership: copies the command, but borrows its strings and descriptors. The caller gives the
 * handle to weft_process_close or weft_process_detach.
 * Cancellation: kills the child, or gives the handle if the start has finished.
 */
#define weft_process_spawn(...) weft_process_spawn_(sizeof(weft_command), __VA_ARGS__)

/**
 * int weft_process_start(weft_process **process, const weft_command *command)
 *
 * The synchronous form of weft_process_spawn, for code outside a task. It needs no runtime, and
 * blocks the calling thread until the child has executed its program.
 *
 * Errors: as weft_process_spawn. `*process` is then NULL.
 * Ownership: borrows the command. The caller gives the handle to weft_process_close or
 * weft_process_detach.
 */
#define weft_process_start(process, ...)                                                           \
    weft_process_start_(process, __VA_ARGS__, sizeof(weft_command))

/**
 * Gives how the child ended, any number of times.
 *
 * If `in` is still in the handle, this flushes it and ends the child's input, as soon as it has no
 * other future or clone. Later writes to it fail with -EPIPE. To keep the input open, take `in`
 * with weft_take first.
 *
 * Errors: -ECHILD if the exit status was discarded, or as any future of stream.h.
 * Ownership: keeps the handle valid.
 * Cancellation: leaves the child running.
 * Threads: any, but no other thread may take `in` while the future is pending.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(weft_exit)
weft_process_wait(weft_process *process);

/**
 * Sends a signal to the child, and never to another process with its id.
 *
 * Errors: -ESRCH once it has been waited for; -EINVAL or -EPERM.
 * Ownership: borrows the handle.
 */
WEFT_API WEFT_NONNULL_(1) int weft_process_kill(weft_process *process, int signal);

/**
 * Releases the handle, or NULL, and its streams. A child that still runs is killed, and reaped.
 *
 * Ownership: consumes the handle, and the streams that are still in it.
 */
WEFT_API void weft_process_close(weft_process *process);

/**
 * As weft_process_close, but lets the child run on. The handle must not be NULL.
 *
 * Errors: -EAGAIN or -ENOMEM if the child cannot be passed to the thread that reaps it.
 * Ownership: consumes the handle and its streams, unless it fails.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) int weft_process_detach(weft_process *process);

/** How a child ended, and all that it wrote. */
typedef struct weft_output {
    weft_exit exit;
    weft_contents out, err;
} weft_output;

/**
 * weft_future(weft_output) weft_process_run(const weft_command *command, const void *input,
 *                                           size_t size, size_t max)
 *
 * Starts a child at its first poll, feeds it the input, collects both of its outputs, and waits for
 * it. It ignores the command's `in`, `out` and `err`. A child may leave input unread, and may fail,
 * without that being an error.
 *
 * Errors: as weft_process_spawn or any future of stream.h, or -EMSGSIZE if an output has more than
 * `max` bytes. On any error the child is killed.
 * Ownership: copies the command, but borrows its strings and the input. The caller gives the result
 * to weft_output_free.
 * Cancellation: kills the child.
 */
#define weft_process_run(...) weft_process_run_(sizeof(weft_command), __VA_ARGS__)

/** Frees both outputs, and zeroes them. Ownership: consumes the bytes, but not the struct. */
WEFT_API WEFT_NONNULL_(1) void weft_output_free(weft_output *output);

/* ---- Behind the macros ---- */

WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1, 2) int
weft_process_start_(weft_process **process, const weft_command *command, size_t command_size);
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(2) weft_future(weft_process *)
weft_process_spawn_(size_t command_size, const weft_command *command);
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(2) weft_future(weft_output)
weft_process_run_(size_t command_size, const weft_command *command, const void *input, size_t size,
                  size_t max);

#endif
