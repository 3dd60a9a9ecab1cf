/* Blocking reads and writes of a file. Each returns a negative errno on failure, and raises no
 * SIGXFSZ. On an O_DIRECT file, a transfer that is not aligned goes through the page cache. */
#ifndef WEFT_IO_FS_BLOCKING_IO_H
#define WEFT_IO_FS_BLOCKING_IO_H

#include "base/compiler.h"

#include <sys/uio.h>

/* An offset that selects the file's current position, as in preadv2. */
constexpr off_t CURRENT_POSITION = -1;

/* These two transfer once, and return the byte count. */
ssize_t weft__read_blocking(int fd, void *buffer, size_t size, off_t offset);
ssize_t weft__write_blocking(int fd, const struct iovec *parts, size_t count, off_t offset);

/* Writes all of `*remainder`, and advances it past each byte that it writes. Returns 0. */
[[gnu::nonnull]] int weft__write_all_blocking(int fd, struct iovec *remainder, off_t offset);

#endif
