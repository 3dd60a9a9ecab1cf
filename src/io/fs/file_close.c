/*
 * Closing a file. A plain close writes the write buffer on the calling thread, since nothing else
 * could order it before a read by another library or process. Only a close(2) that is likely to be
 * slow is left to the pool.
 */
#include "io/fs/file_close.h"

#include "io/fd/spawn_gate.h"
#include "io/fs/file_pool.h"
#include "io/fs/file_stream.h"
#include "io/stream/finalize.h"
#include "io/stream/position.h"
#include "io/stream/write_buffer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <weft/task.h>

/* From this allocated size, the write-back or deallocation that close(2) starts takes milliseconds.
 */
constexpr off_t SLOW_CLOSE_SIZE = 8 << 20;

static bool owns_fd(struct stream *file)
{
    return !to_fd_stream(file)->polled.is_borrowed;
}

/* Other descriptors may share the offset. In a forked child, the read-ahead is the parent's. */
static void restore_position(struct stream *file)
{
    if (buffer_get_size(file->read_buffer) && !has_inherited_writes(file))
        weft__file_rewind_read_ahead(file);
}

static int close_fd(struct stream *file)
{
    DEBUG_ASSERT(owns_fd(file));
    to_fd_stream(file)->polled.is_borrowed = true; /* so that its destruction does not close it */
    /* Linux has released the descriptor even after EINTR. */
    int status = close(fd_stream_get_fd(file)) == 0 || errno == EINTR ? 0 : -errno;
    weft__wait_for_spawn_gate(); /* so that the file can be executed, or locked */
    return status;
}

static WEFT_ASYNC(void, close_job, ((struct stream *, file)))
{
    restore_position(my->file);
    WEFT_CHECK(close_fd(my->file));
}
WEFT_END

weft_future(void) weft__file_close(struct stream *file)
{
    return RUN_ON_FILE_POOL(close_job(file));
}

static bool is_writable(struct stream *file)
{
    return (fcntl(fd_stream_get_fd(file), F_GETFL) & O_ACCMODE) != O_RDONLY;
}

static bool is_close_slow(struct stream *file)
{
    struct stat metadata;
    if (fstat(fd_stream_get_fd(file), &metadata) < 0)
        return false;
    bool is_large = S_ISBLK(metadata.st_mode) || metadata.st_blocks >= SLOW_CLOSE_SIZE / S_BLKSIZE;
    return is_large && (!metadata.st_nlink || is_writable(file));
}

static void close_and_finish(struct pending_close *pending)
{
    bool may_lose_writes = is_writable(pending->stream);
    int status = close_fd(pending->stream);
    if (may_lose_writes && pending->status == 0)
        pending->status = status;
    weft__finish_close(pending);
}

/* The destructor does the work, so a job that is rejected or cancelled still closes the file. */
static WEFT_ASYNC(void, deferred_close, ((struct pending_close, pending, close_and_finish)))
{
}
WEFT_END

static int write_buffered_bytes(struct stream *file)
{
    size_t size = buffer_get_size(file->write_buffer);
    if (!size)
        return 0;
    struct iovec remainder = {buffer_get_head(file->write_buffer), size};
    int status = weft__write_all_blocking(fd_stream_get_fd(file), &remainder, CURRENT_POSITION);
    buffer_consume(file->write_buffer, size - remainder.iov_len);
    return status;
}

void weft__file_finalize(struct stream *file)
{
    if (!owns_fd(file)) {
        weft__stream_destroy(file);
        return;
    }
    restore_position(file);
    drop_inherited_writes(file);
    struct pending_close pending = {file, weft__get_closing_runtime(),
                                    file->is_discarded ? 0 : write_buffered_bytes(file)};
    if (pending.runtime && is_close_slow(file))
        weft_task_detach_(weft__spawn_job(POOL_FILES, WEFT_HEADER_(deferred_close(pending))));
    else
        close_and_finish(&pending);
}
