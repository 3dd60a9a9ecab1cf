/* Turning errno into a status, and keeping new descriptors off the standard numbers. */
#ifndef WEFT_BASE_SYSCALL_H
#define WEFT_BASE_SYSCALL_H

#include "base/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/types.h>
#include <unistd.h>
#include <weft/status.h>

/* What a system call has just returned, or its negative errno. */
static inline ssize_t to_result(ssize_t returned)
{
    return returned < 0 ? -errno : returned;
}

static inline bool is_standard_fd(int fd)
{
    return fd >= STDIN_FILENO && fd <= STDERR_FILENO;
}

/* Returns a close-on-exec duplicate above STDERR_FILENO, or -1 with errno set. */
static inline int duplicate_above_stderr(int fd)
{
    return fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

/*
 * If the process has closed a standard stream, the kernel gives its number to the next descriptor,
 * which printf or a child would then use. So this wraps each call that opens a descriptor. Returns
 * one above STDERR_FILENO, or -1 with errno set and nothing left open.
 */
static inline int avoid_standard_fd(int fd)
{
    if (likely(!is_standard_fd(fd)))
        return fd;
    int duplicate = duplicate_above_stderr(fd);
    close(fd);
    if (duplicate < 0)
        errno = EMFILE; /* fcntl gives EINVAL if RLIMIT_NOFILE is 3 or less */
    return duplicate;
}

/* pipe2, with both ends close-on-exec and above STDERR_FILENO. Returns 0 or a negative errno. */
static inline int open_cloexec_pipe(int ends[static 2], int flags)
{
    if (pipe2(ends, flags | O_CLOEXEC) < 0)
        return -errno;
    for (int i = 0; i < 2; i++) {
        if ((ends[i] = avoid_standard_fd(ends[i])) < 0) {
            close(ends[!i]);
            return -EMFILE;
        }
    }
    return 0;
}

#endif
