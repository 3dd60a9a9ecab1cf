/* Opening a stream over the user's file descriptor, which may be of any kind, including a file. */
#include "io/fs/file_stream.h"

#include <limits.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <weft/file.h>

static int open_nonblocking(const char *path, int flags)
{
    return avoid_standard_fd((int)TEMP_FAILURE_RETRY(
        open(path, (flags & O_ACCMODE) | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)));
}

static int reopen_terminal(int fd, int flags)
{
    if (ioctl(fd, TIOCGPTN, &(unsigned){0}) == 0)
        return -1; /* the path of a pty master opens a new pty */
    char path[PATH_MAX];
    int reopened = ttyname_r(fd, path, sizeof path) == 0 ? open_nonblocking(path, flags) : -1;
    /* After su, the controlling terminal's own path belongs to another user. */
    if (reopened < 0 && ioctl(fd, TIOCGSID, &(pid_t){0}) == 0)
        return open_nonblocking("/dev/tty", flags);
    return reopened;
}

static int reopen_pipe(int fd, int flags)
{
    struct stat metadata;
    /* O_DIRECT is packet mode, which a new description would lack. */
    if (flags & O_DIRECT || fstat(fd, &metadata) < 0 || !S_ISFIFO(metadata.st_mode))
        return -1;
    char path[sizeof "/proc/thread-self/fd/-2147483648"];
    snprintf(path, sizeof path, "/proc/thread-self/fd/%d", fd);
    int reopened = open_nonblocking(path, flags);
    /* A FIFO that is opened after its last writer has closed does not report the hang-up. */
    if (reopened >= 0 && weft__probe_readiness(fd, INTEREST_HANGUP) != 0) {
        close(reopened);
        return -1;
    }
    return reopened;
}

/* A call on a blocking pipe or terminal can block even after poll(2) reports it ready, and setting
 * O_NONBLOCK would affect its other users. So this opens a new, non-blocking file description.
 * Returns -1 if that is unnecessary or impossible. */
static int reopen_nonblocking(int fd, enum fd_kind kind, int flags)
{
    if (is_socket_kind(kind) || is_file_kind(kind))
        return -1;
    return kind == FD_KIND_TERMINAL ? reopen_terminal(fd, flags) : reopen_pipe(fd, flags);
}

static int open_stream(weft_stream **stream, int fd, bool is_adopted)
{
    *stream = nullptr;
    int flags = fcntl(fd, F_GETFL);
    int result = flags < 0 || flags & O_PATH ? -EBADF : weft__get_fd_kind(fd);
    if (result < 0)
        return result;
    enum fd_kind kind = (enum fd_kind)result;
    struct fd_stream *allocated = weft__fd_stream_alloc();
    if (!allocated)
        return -ENOMEM;

    /* The parent and the children use a standard stream, even one that is adopted. */
    bool is_shared = !is_adopted || is_standard_fd(fd);
    int reopened = is_shared ? reopen_nonblocking(fd, kind, flags) : -1;
    int owned_fd = reopened >= 0 ? reopened
                   : is_adopted  ? fd
                                 : (int)to_result(duplicate_above_stderr(fd));
    int status = is_shared ? MIN(owned_fd, 0) : weft__set_nonblocking_cloexec(fd);
    if (status < 0) {
        weft__fd_stream_free(allocated);
        return status;
    }
    *stream = weft__open_stream_of_kind(allocated, owned_fd, kind);
    allocated->needs_probe = is_shared && reopened < 0;
    if (is_adopted && reopened >= 0)
        allocated->standard_fd = (int16_t)fd;
    /* The caller may keep using the number. Allowing for that adds no call to a TCP read. */
    if (is_shared || kind == FD_KIND_TCP)
        fd_stream_mark_exposed(allocated);
    return 0;
}

int weft_stream_share(weft_stream **stream, int fd)
{
    return open_stream(stream, fd, false);
}

int weft_stream_adopt(weft_stream **stream, int fd)
{
    return open_stream(stream, fd, true);
}
