#include "io/stream/position.h"

#include "io/stream/write_buffer.h"

#include <unistd.h>

WEFT_ASYNC(void, weft__file_prepare_read, ((struct stream *, stream), (weft_guard *, guard)),
           (WRITE_GUARD), int status;)
{
    LOCK_WRITE_MUTEX();
    WEFT_CHECK(stream_check_open(my->stream));
    drop_inherited_writes(my->stream);
    my->stream->may_have_read_ahead = true;
    if (buffer_get_size(my->stream->write_buffer)) {
        WEFT_AWAIT(my->status, weft__stream_flush(my->stream));
        WEFT_CHECK(record_write_status(my->stream, my->status));
    }
    *my->guard = weft_take(my->write_guard);
}
WEFT_END

/* Returns 0 while a copy is the active reader. */
static size_t get_read_ahead_size(struct stream *file)
{
    return stream_has_active_reader(file) ? 0 : buffer_get_size(file->read_buffer);
}

void weft__file_rewind_read_ahead(struct stream *file)
{
    int fd = weft_stream_fd((weft_stream *)file);
    if (lseek(fd, 0, SEEK_CUR) < 0)
        return; /* it has no position, so its reads and writes are independent */
    lock_acquire(&file->read_lock);
    size_t size = get_read_ahead_size(file);
    if (size)
        buffer_consume(file->read_buffer, size);
    lock_release(&file->read_lock);
    if (size)
        lseek(fd, -(off_t)size, SEEK_CUR);
}

void weft__file_update_read_ahead(struct stream *file, const char *data, size_t size, off_t offset)
{
    off_t buffer_end = lseek(weft_stream_fd((weft_stream *)file), 0, SEEK_CUR);
    lock_acquire(&file->read_lock);
    off_t buffer_start = buffer_end - (off_t)get_read_ahead_size(file);
    off_t start = MAX(offset, buffer_start);
    off_t end = MIN(offset + (off_t)size, buffer_end);
    bool overlaps = start < end, is_short = end - start <= (off_t)MAX_LOCKED_COPY_SIZE;
    if (overlaps && is_short) {
        memmove(buffer_get_head(file->read_buffer) + (start - buffer_start),
                data + (start - offset), (size_t)(end - start));
        buffer_forget_search(file->read_buffer);
    }
    lock_release(&file->read_lock);
    if (!is_short)
        weft__file_rewind_read_ahead(file);
}
