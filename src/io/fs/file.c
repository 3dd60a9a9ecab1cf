/* Operations on an open file: positional reads and writes, seek, sync and stat. */
#include "io/fs/file_pool.h"
#include "io/fs/file_stream.h"
#include "io/stream/budget.h"
#include "io/stream/position.h"

#include <stdckdint.h>
#include <unistd.h>
#include <weft/file.h>

static int check_file_range(struct stream *file, uint64_t offset, size_t size)
{
    if (!is_fd_stream(file))
        return -ENOTSUP;
    int64_t end_offset;
    return ckd_add(&end_offset, offset, size) ? -EINVAL : stream_check_open(file);
}

/* In an async body with a `file` parameter: validates the range, and flushes buffered writes. */
#define BEGIN_FILE_OPERATION(offset, size)                                                         \
    do {                                                                                           \
        WEFT_CHECK(check_file_range(my->file, offset, size));                                      \
        if (unlikely(stream_has_write_buffer(my->file)))                                           \
            WEFT_TRY(weft_flush((weft_stream *)my->file));                                         \
    } while (0)

static WEFT_ASYNC(size_t, file_read_at,
                  (STREAM_REFERENCE(file), (char *, buffer), (size_t, size), (uint64_t, offset)),
                  size_t done, count;)
{
    BEGIN_FILE_OPERATION(my->offset, my->size);
    for (my->count = 1; my->count && my->done < my->size; my->done += my->count) {
        WEFT_TRY(my->count,
                 weft__file_read_once((weft_stream *)my->file, my->buffer + my->done,
                                      my->size - my->done, (off_t)(my->offset + my->done)));
        charge_transfer(my->count);
    }
    WEFT_RETURN(my->done);
}
WEFT_END

weft_future(size_t) weft_read_at(weft_stream *file, void *buffer, size_t size, uint64_t offset)
{
    return file_read_at(stream_retain(file), buffer, size, offset);
}

static WEFT_ASYNC(void, write_at_job,
                  ((int, fd), (const void *, data), (size_t, size), (off_t, offset)))
{
    WEFT_CHECK(
        weft__write_all_blocking(my->fd, &(struct iovec){(void *)my->data, my->size}, my->offset));
}
WEFT_END

/* Makes the read-ahead agree with the file, after a write of `data` that ended with `status`. */
static WEFT_ASYNC(void, reconcile_read_ahead,
                  ((struct stream *, stream), (const void *, data), (size_t, size),
                   (off_t, offset), (int, status)),
                  (WRITE_GUARD))
{
    LOCK_WRITE_MUTEX();
    if (!my->stream->may_have_read_ahead)
        WEFT_RETURN();
    if (my->status == 0)
        weft__file_update_read_ahead(my->stream, my->data, my->size, my->offset);
    else
        weft__file_rewind_read_ahead(my->stream);
}
WEFT_END

static WEFT_ASYNC(void, file_write_at,
                  (STREAM_REFERENCE(file), (const void *, data), (size_t, size),
                   (uint64_t, offset)),
                  bool may_have_written; int status;)
{
    BEGIN_FILE_OPERATION(my->offset, my->size);
    my->may_have_written = my->file->is_file;
    WEFT_TRY(RUN_ON_FILE_POOL(
        write_at_job(fd_stream_get_fd(my->file), my->data, my->size, (off_t)my->offset)));
}
WEFT_FINALLY
{
    if (my->may_have_written) {
        WEFT_AWAIT(my->status, reconcile_read_ahead(my->file, my->data, my->size, (off_t)my->offset,
                                                    WEFT_EXIT_STATUS));
        WEFT_REPORT(my->status);
    }
}
WEFT_END

weft_future(void) weft_write_at(weft_stream *file, const void *data, size_t size, uint64_t offset)
{
    return file_write_at(stream_retain(file), data, size, offset);
}

static WEFT_ASYNC(uint64_t, seek_job, ((int, fd), (int64_t, offset), (int, whence)))
{
    off_t position = lseek(my->fd, my->offset, my->whence);
    WEFT_CHECK(weft_status_of(position));
    WEFT_RETURN((uint64_t)position);
}
WEFT_END

static WEFT_ASYNC(uint64_t, file_seek, (STREAM_REFERENCE(stream), (int64_t, offset), (int, whence)),
                  (WRITE_GUARD), uint64_t position; bool is_copying;)
{
    if (!my->stream->is_file)
        WEFT_FAIL(is_fd_stream(my->stream) ? -ESPIPE : -ENOTSUP);
    WEFT_TRY(weft__file_prepare_read(my->stream, &my->write_guard));
    lock_acquire(&my->stream->read_lock);
    my->is_copying = stream_has_active_reader(my->stream);
    lock_release(&my->stream->read_lock);
    WEFT_CHECK(my->is_copying ? -EBUSY : 0);
    weft__file_rewind_read_ahead(my->stream);
    WEFT_TRY(my->position,
             RUN_ON_FILE_POOL(seek_job(fd_stream_get_fd(my->stream), my->offset, my->whence)));
    WEFT_RETURN(my->position);
}
WEFT_END

weft_future(uint64_t) weft_seek(weft_stream *file, int64_t offset, int whence)
{
    return file_seek(stream_retain(file), offset, whence);
}

static WEFT_ASYNC(void, sync_job, ((int, fd)))
{
    WEFT_CHECK(weft_status_of(TEMP_FAILURE_RETRY(fsync(my->fd))));
}
WEFT_END

static WEFT_ASYNC(void, file_sync, (STREAM_REFERENCE(file)))
{
    BEGIN_FILE_OPERATION(0, 0);
    WEFT_TRY(RUN_ON_FILE_POOL(sync_job(fd_stream_get_fd(my->file))));
}
WEFT_END

weft_future(void) weft_sync(weft_stream *file)
{
    return file_sync(stream_retain(file));
}

static WEFT_ASYNC(void, fstat_job, ((int, fd), (struct stat *, metadata)))
{
    WEFT_CHECK(weft_status_of(fstat(my->fd, my->metadata)));
}
WEFT_END

static WEFT_ASYNC(struct stat, file_stat, (STREAM_REFERENCE(file)), struct stat metadata;)
{
    BEGIN_FILE_OPERATION(0, 0);
    WEFT_TRY(RUN_ON_FILE_POOL(fstat_job(fd_stream_get_fd(my->file), &my->metadata)));
    WEFT_RETURN(my->metadata);
}
WEFT_END

weft_future(struct stat) weft_fstat(weft_stream *file)
{
    return file_stat(stream_retain(file));
}
