/* Streams over files. A file always polls as ready, so calls that may block run on a pool. */
#ifndef WEFT_IO_FS_FILE_STREAM_H
#define WEFT_IO_FS_FILE_STREAM_H

#include "io/fd/fd_stream.h"
#include "io/fs/blocking_io.h"

/* A sysctl file gives its value only to a read at offset 0, which must have space for all of it. */
constexpr size_t PROCFS_READ_SIZE = 128 << 10;

/* weft__fd_stream_open, for a descriptor of any kind, including a file. */
[[gnu::nonnull, gnu::returns_nonnull]] weft_stream *
weft__open_stream_of_kind(struct fd_stream *stream, int fd, enum fd_kind kind);

/* One read of the fd_stream `self`: from the page cache if possible, and otherwise on the pool. */
WEFT_MUST_USE weft_future(size_t) weft__file_read_once(weft_stream *self, void *buffer, size_t size,
                                                       off_t offset);

#endif
