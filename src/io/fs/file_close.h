/* The `close` and `finalize` members of a file's struct file_vtable. */
#ifndef WEFT_IO_FS_FILE_CLOSE_H
#define WEFT_IO_FS_FILE_CLOSE_H

#include "io/stream/stream.h"

WEFT_MUST_USE weft_future(void) weft__file_close(struct stream *file);
[[gnu::nonnull]] void weft__file_finalize(struct stream *file);

#endif
