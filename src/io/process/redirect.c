#include "io/process/redirect.h"

#include "io/fd/fd_stream.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Returns the child's end of a new pipe, and opens `*parent_stream` over the other end. */
static int open_pipe(int target_fd, weft_stream **parent_stream)
{
    int ends[] = {-1, -1};
    struct fd_stream *stream = weft__fd_stream_alloc();
    int status = stream ? open_cloexec_pipe(ends, 0) : -ENOMEM;
    if (!stream || status < 0) {
        weft__fd_stream_free(stream);
        return status;
    }
    int parent_fd = ends[target_fd == STDIN_FILENO];
    fcntl(parent_fd, F_SETFL, O_NONBLOCK);
    *parent_stream = weft__fd_stream_open(stream, parent_fd, FD_KIND_OTHER);
    return ends[target_fd != STDIN_FILENO];
}

static int duplicate_fd(int fd)
{
    return (int)to_result(duplicate_above_stderr(fd));
}

static int open_path(const char *path, int flags)
{
    return (int)to_result(avoid_standard_fd(open(path, flags | O_CLOEXEC)));
}

/* Returns a descriptor for the user's `fd`. A non-blocking pipe is reopened where procfs allows, so
 * that making the child's copy blocking does not affect the user's. */
static int open_user_fd(int fd)
{
    int flags = fcntl(fd, F_GETFL);
    if (flags < 0)
        return -errno;
    if (!(flags & O_NONBLOCK))
        return duplicate_fd(fd);
    struct stat metadata;
    if (fstat(fd, &metadata) < 0)
        return -errno;
    if (!S_ISFIFO(metadata.st_mode))
        return duplicate_fd(fd);
    char path[sizeof "/proc/self/fd/-2147483648"];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    int reopened = open_path(path, (flags & O_ACCMODE) | O_NONBLOCK);
    bool is_unavailable = reopened == -ENOENT || reopened == -EACCES || reopened == -ENXIO;
    return is_unavailable ? duplicate_fd(fd) : reopened;
}

/* Returns a new descriptor for the child to duplicate to `target_fd`. It is at least STDIO_COUNT,
 * so that no earlier duplication overwrites it. */
static int open_child_fd(weft_stdio mode, int target_fd, weft_stream **parent_stream)
{
    return mode == WEFT_STDIO_PIPE   ? open_pipe(target_fd, parent_stream)
           : mode == WEFT_STDIO_NULL ? open_path("/dev/null", O_RDWR)
                                     : open_user_fd(mode & ~WEFT_STDIO_FD_FLAG_);
}

/* Programs expect blocking standard streams. Returns whether `fd` was non-blocking. */
static bool clear_nonblocking(int fd)
{
    return fcntl(fd, F_GETFL) & O_NONBLOCK && ioctl(fd, FIONBIO, &(int){0}) == 0;
}

int weft__exec_redirected(weft_process *process, const weft_command *command,
                          struct exec_cancellation *cancellation, struct exec_result *result)
{
    const weft_stdio modes[] = {command->in, command->out,
                                command->merges_err ? WEFT_STDIO_INHERIT : command->err};
    weft_stream **streams[] = {&process->in, &process->out, &process->err};
    struct exec_request request = {command, {-1, -1, -1}, cancellation};
    int *child_fds = request.stdio_fds;
    int status = 0;
    for (int target_fd = 0; target_fd < STDIO_COUNT && status >= 0; target_fd++) {
        if (modes[target_fd] != WEFT_STDIO_INHERIT)
            status = child_fds[target_fd] =
                open_child_fd(modes[target_fd], target_fd, streams[target_fd]);
    }
    bool was_nonblocking[STDIO_COUNT] = {};
    if (status >= 0) {
        for (int target_fd = 0; target_fd < STDIO_COUNT; target_fd++)
            was_nonblocking[target_fd] =
                child_fds[target_fd] >= 0 && clear_nonblocking(child_fds[target_fd]);
        status = weft__exec_child(&request, result);
    }
    for (int target_fd = 0; target_fd < STDIO_COUNT; target_fd++) {
        if (status < 0 && was_nonblocking[target_fd])
            ioctl(child_fds[target_fd], FIONBIO, &(int){1});
        if (child_fds[target_fd] >= 0)
            close(child_fds[target_fd]);
    }
    return status;
}
