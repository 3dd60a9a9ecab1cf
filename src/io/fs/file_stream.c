#include "io/fs/file_stream.h"

#include "base/clock.h"
#include "io/fs/file_close.h"
#include "io/fs/file_pool.h"
#include "io/stream/position.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* On Linux 5.9 and 5.10, a read with RWF_NOWAIT can return 0 before EOF. */
static bool is_at_eof(int fd, off_t offset)
{
    struct stat metadata;
    return fstat(fd, &metadata) == 0 &&
           (offset == CURRENT_POSITION ? lseek(fd, 0, SEEK_CUR) : offset) >= metadata.st_size;
}

/* Returns -EAGAIN if the read must run on the pool, which then also reports any error. */
static ssize_t try_read_cached(const struct polled_fd *file, void *buffer, size_t size,
                               off_t offset)
{
    int fd = file->source.fd;
    struct iovec part = {buffer, MIN(size, MAX_WORKER_TRANSFER_SIZE)};
    if (unlikely(is_clock_virtual()))
        return -EAGAIN; /* a simulation must not depend on the page cache */
    if (file->kind == FD_KIND_MEMORY_FILE)
        return to_result(preadv2(fd, &part, 1, offset, 0));
    ssize_t count = file->kind == FD_KIND_FILE ? preadv2(fd, &part, 1, offset, RWF_NOWAIT) : -1;
    return count > 0 || (count == 0 && is_at_eof(fd, offset)) ? count : -EAGAIN;
}

static WEFT_ASYNC(size_t, read_job, ((int, fd), (void *, buffer), (size_t, size), (off_t, offset)))
{
    ssize_t count = weft__read_blocking(my->fd, my->buffer, my->size, my->offset);
    WEFT_CHECK((int)MIN(count, 0));
    WEFT_RETURN((size_t)count);
}
WEFT_END

WEFT_ASYNC(size_t, weft__file_read_once,
           ((weft_stream *, self), (void *, buffer), (size_t, size), (off_t, offset)),
           ssize_t result;)
{
    my->result = try_read_cached(&to_fd_stream(my->self)->polled, my->buffer, my->size, my->offset);
    if (my->result != -EAGAIN) {
        WEFT_CHECK((int)MIN(my->result, 0));
        WEFT_RETURN((size_t)my->result);
    }
    WEFT_TRY(my->size, RUN_ON_FILE_POOL(
                           read_job(fd_stream_get_fd(my->self), my->buffer, my->size, my->offset)));
    WEFT_RETURN(my->size);
}
WEFT_END

static weft_future(size_t) file_read(weft_stream *self, void *buffer, size_t size)
{
    return weft__file_read_once(self, buffer, size, CURRENT_POSITION);
}

static WEFT_ASYNC(size_t, write_job, ((int, fd), (const struct iovec *, parts), (size_t, count)))
{
    ssize_t written = weft__write_blocking(my->fd, my->parts, my->count, CURRENT_POSITION);
    WEFT_CHECK((int)MIN(written, 0));
    WEFT_RETURN((size_t)written);
}
WEFT_END

static weft_future(size_t) file_write(weft_stream *self, const struct iovec *parts, size_t count)
{
    return RUN_ON_FILE_POOL(write_job(fd_stream_get_fd(self), parts, count));
}

#define FILE_VTABLE(read_size)                                                                     \
    {.base = {.read = file_read, .write = file_write, .destroy = weft__fd_stream_destroy},         \
     .min_read_size = (read_size),                                                                 \
     .close = weft__file_close,                                                                    \
     .finalize = weft__file_finalize}

/* If the file system is unknown, a large read is the safe choice. */
static bool may_be_in_procfs(int fd)
{
    struct statfs file_system;
    return fstatfs(fd, &file_system) < 0 || file_system.f_type == PROC_SUPER_MAGIC;
}

weft_stream *weft__open_stream_of_kind(struct fd_stream *stream, int fd, enum fd_kind kind)
{
    static const struct file_vtable default_vtable = FILE_VTABLE(0);
    static const struct file_vtable procfs_vtable = FILE_VTABLE(PROCFS_READ_SIZE);
    if (!is_file_kind(kind))
        return weft__fd_stream_open(stream, fd, kind);
    const struct file_vtable *vtable = may_be_in_procfs(fd) ? &procfs_vtable : &default_vtable;
    weft_stream *file = weft__fd_stream_open_with(stream, fd, kind, &vtable->base);
    to_stream(file)->is_file = true;
    return file;
}
