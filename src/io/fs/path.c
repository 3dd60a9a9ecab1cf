/* Operations that take a path. Each runs as one job on the file pool, unless the path names a FIFO
 * or a device, whose waits must be cancellable. */
#include "io/fd/spawn_gate.h"
#include "io/fs/file_pool.h"
#include "io/fs/file_stream.h"

#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <weft/file.h>
#include <weft/timer.h>

/* No event reports that a FIFO has gained a reader, so an open for writing is retried. */
constexpr weft_duration MIN_FIFO_RETRY_DELAY = WEFT_MILLISECONDS(1);
constexpr weft_duration MAX_FIFO_RETRY_DELAY = WEFT_MILLISECONDS(50);

static int open_cloexec(const char *path, int flags, mode_t mode)
{
    return (int)to_result(
        avoid_standard_fd((int)TEMP_FAILURE_RETRY(open(path, flags | O_CLOEXEC | O_NOCTTY, mode))));
}

/* O_NONBLOCK prevents opening a FIFO from blocking a thread until its other end is opened. */
static int open_nonblocking(const char *path, int flags, mode_t mode)
{
    int fd = open_cloexec(path, flags | O_NONBLOCK, mode);
    /* It also fails for a file that another process has leased, so wait for the lease to break. */
    return fd == -EAGAIN ? open_cloexec(path, flags, mode) : fd;
}

/* ENXIO also means a socket, or a missing device. If fstatat fails, a retry finds out. */
static bool may_be_fifo(const char *path)
{
    struct stat metadata;
    return fstatat(AT_FDCWD, path, &metadata, 0) < 0 || S_ISFIFO(metadata.st_mode);
}

/* Runs on the pool with the descriptor of a file, and must close it. */
typedef int file_action(int fd, void *argument);

struct open_request {
    const char *path;
    int flags;
    mode_t mode;
    file_action *action; /* if it is not null, a file is passed to it, and gets no stream */
    void *argument;
};

/* Returns 0, a negative errno, or 1 if it has to wait for the reader of a FIFO. */
static int open_path(const struct open_request *request, weft_stream **opened)
{
    struct fd_stream *stream = weft__fd_stream_alloc();
    int fd = stream ? open_nonblocking(request->path, request->flags, request->mode) : -ENOMEM;
    int kind = fd < 0 ? fd : weft__get_fd_kind(fd);
    if (kind < 0) {
        if (fd >= 0)
            close(fd);
        weft__fd_stream_free(stream);
        return fd == -ENXIO && !(request->flags & O_NONBLOCK) && may_be_fifo(request->path) ? 1
                                                                                            : kind;
    }
    if (request->action && is_file_kind((enum fd_kind)kind)) {
        weft__fd_stream_free(stream);
        return request->action(fd, request->argument);
    }
    *opened = weft__open_stream_of_kind(stream, fd, (enum fd_kind)kind);
    /* Before its first writer opens it, a FIFO reads as EOF, but does not poll as readable. */
    stream->needs_probe = kind == FD_KIND_OTHER && (request->flags & O_ACCMODE) == O_RDONLY;
    return 0;
}

/* Gives whether it has to be retried. */
static WEFT_ASYNC(bool, open_job, ((const struct open_request *, request), (weft_stream **, stream)))
{
    int result = open_path(my->request, my->stream);
    WEFT_CHECK(MIN(result, 0));
    WEFT_RETURN(result > 0);
}
WEFT_END

/* Gives null if the request's action has run. */
static WEFT_ASYNC((weft_stream *, weft_stream_close), open_when_ready,
                  ((struct open_request, request)), ((weft_stream *, stream, weft_stream_close)),
                  weft_duration delay; bool should_retry;)
{
    for (my->delay = MIN_FIFO_RETRY_DELAY;; my->delay = MIN(2 * my->delay, MAX_FIFO_RETRY_DELAY)) {
        WEFT_TRY(my->should_retry, RUN_ON_FILE_POOL(open_job(&my->request, &my->stream)));
        if (!my->should_retry)
            WEFT_RETURN(weft_take(my->stream));
        WEFT_TRY(weft_sleep(my->delay));
    }
}
WEFT_END

WEFT_ASYNC((weft_stream *, weft_stream_close), weft_open,
                  ((const char *, path), (int, flags), (mode_t, mode)), weft_stream *stream;)
{
    WEFT_TRY(my->stream, open_when_ready((struct open_request){
                             .path = my->path, .flags = my->flags, .mode = my->mode}));
    WEFT_RETURN(my->stream);
}
WEFT_END

static WEFT_ASYNC(struct stat, stat_job, ((const char *, path), (int, flags)))
{
    struct stat metadata;
    WEFT_CHECK(weft_status_of(fstatat(AT_FDCWD, my->path, &metadata, my->flags)));
    WEFT_RETURN(metadata);
}
WEFT_END

weft_future(struct stat) weft_stat(const char *path)
{
    return RUN_ON_FILE_POOL(stat_job(path, 0));
}

weft_future(struct stat) weft_lstat(const char *path)
{
    return RUN_ON_FILE_POOL(stat_job(path, AT_SYMLINK_NOFOLLOW));
}

/* st_size is only a hint: a file may grow, and files in /proc report 0. */
static int read_to_end(int fd, size_t max, weft_contents *contents)
{
    struct stat metadata;
    if (fstat(fd, &metadata) < 0)
        return -errno;
    if (S_ISREG(metadata.st_mode) && metadata.st_blocks && (uint64_t)metadata.st_size > max)
        return -EMSGSIZE;
    size_t initial_size = metadata.st_size ? (size_t)metadata.st_size : PROCFS_READ_SIZE;
    for (size_t capacity = 0;;) {
        if (contents->size == capacity) {
            size_t estimate = capacity ? 2 * capacity : initial_size;
            if (ckd_add(&capacity, MIN(estimate, max), 1)) /* for the NUL */
                return -ENOMEM;
            if (capacity == contents->size) /* it has read max + 1 bytes */
                return -EMSGSIZE;
            char *resized = realloc(contents->data, capacity);
            if (!resized)
                return -ENOMEM;
            contents->data = resized;
        }
        ssize_t count = TEMP_FAILURE_RETRY(
            read(fd, contents->data + contents->size, capacity - contents->size));
        if (count <= 0) {
            contents->data[contents->size] = '\0';
            return weft_status_of(count);
        }
        contents->size += (size_t)count;
    }
}

struct read_request {
    size_t max;
    weft_contents *contents;
};

static int read_and_close(int fd, void *argument)
{
    struct read_request *request = argument;
    int status = read_to_end(fd, request->max, request->contents);
    close(fd);
    /* Returns the unused capacity. If that fails, the larger block is still valid. */
    char *trimmed = status == 0 && request->contents->size < PROCFS_READ_SIZE
                        ? realloc(request->contents->data, request->contents->size + 1)
                        : nullptr;
    if (trimmed)
        request->contents->data = trimmed;
    return status;
}

WEFT_ASYNC((weft_contents, weft_contents_free), weft_read_file,
           ((const char *, path), (size_t, max)),
           ((weft_stream *, stream, weft_stream_close), (weft_contents, contents, weft_contents_free)),
           struct read_request request;)
{
    my->request = (struct read_request){my->max, &my->contents};
    WEFT_TRY(my->stream, open_when_ready((struct open_request){my->path, O_RDONLY, 0,
                                                               read_and_close, &my->request}));
    if (my->stream)
        WEFT_TRY(my->contents, weft_read_to_end(my->stream, my->max));
    WEFT_RETURN(weft_take(my->contents));
}
WEFT_END

static int write_and_close(int fd, void *remainder)
{
    int write_status = weft__write_all_blocking(fd, remainder, CURRENT_POSITION);
    int close_status = weft_status_of(close(fd)); /* NFS reports ENOSPC here */
    weft__wait_for_spawn_gate();                  /* so that the file can be executed */
    return write_status ? write_status : close_status;
}

WEFT_ASYNC(void, weft_write_file, ((const char *, path), (const void *, data), (size_t, size)),
           ((weft_stream *, stream, weft_stream_close)), struct iovec remainder;)
{
    my->remainder = (struct iovec){(void *)my->data, my->size};
    WEFT_TRY(my->stream,
             open_when_ready((struct open_request){my->path, O_WRONLY | O_CREAT | O_TRUNC, 0666,
                                                   write_and_close, &my->remainder}));
    if (my->stream)
        WEFT_TRY(weft_write_all(my->stream, my->data, my->size));
}
WEFT_END

static WEFT_ASYNC(void, rename_job, ((const char *, from), (const char *, to)))
{
    WEFT_CHECK(weft_status_of(rename(my->from, my->to)));
}
WEFT_END

weft_future(void) weft_rename(const char *from, const char *to)
{
    return RUN_ON_FILE_POOL(rename_job(from, to));
}

static WEFT_ASYNC(void, remove_job, ((const char *, path)))
{
    WEFT_CHECK(weft_status_of(remove(my->path)));
}
WEFT_END

weft_future(void) weft_remove(const char *path)
{
    return RUN_ON_FILE_POOL(remove_job(path));
}

static WEFT_ASYNC(void, mkdir_job, ((const char *, path), (mode_t, mode)))
{
    WEFT_CHECK(weft_status_of(mkdir(my->path, my->mode)));
}
WEFT_END

weft_future(void) weft_make_directory(const char *path, mode_t mode)
{
    return RUN_ON_FILE_POOL(mkdir_job(path, mode));
}
