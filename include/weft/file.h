/*
 * Files. An open one is a weft_stream, so stream.h has the rest of its operations.
 *
 * Whatever may block runs on a pool that files have to themselves, except the last write of a
 * buffer by weft_stream_close. Reads and writes share one position, whether or not they are
 * buffered, and run one at a time.
 *
 * Errors of a future: the system's, or as weft_run_blocking.
 * Ownership of a future: borrows its arguments.
 * Cancellation: an operation that has not started does nothing; one that has is waited for, and
 * delivers its result. A wait for a FIFO or a terminal ends at once.
 * Threads: any.
 */
#ifndef WEFT_FILE_H
#define WEFT_FILE_H

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <weft/stream.h>

/**
 * Opens a file, with the flags of open(2), and close-on-exec. `mode` is for a new one, such as
 * 0666. A read of cached data does not leave the worker, and a write that has ended has reached the
 * kernel.
 *
 * Opening a FIFO for writing waits for a reader, or with O_NONBLOCK fails with -ENXIO. Opening one
 * for reading does not wait, but its first read waits for a writer. With O_DIRECT, a transfer that
 * is not aligned goes through the page cache.
 *
 * Ownership: borrows the path. The caller closes the stream.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(weft_stream *)
weft_open(const char *path, int flags, mode_t mode);

/**
 * Flushes, moves the position as lseek(2) does, and gives the new one. SEEK_CUR counts from the
 * last byte that the program read or wrote.
 *
 * Errors: also -ESPIPE if the descriptor is not a file; -ENOTSUP on a stream that has none; -EBUSY
 * while weft_copy is reading the file; -EBADF once it is closed.
 * Ownership: keeps the stream valid.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(uint64_t) weft_seek(weft_stream *file,
                                                                        int64_t offset, int whence);

/*
 * Any number of the next four may run at once, and none moves the file's position. Each first
 * flushes buffered writes.
 *
 * Errors: also -ENOTSUP on a stream that has no descriptor, and -EBADF once it is closed.
 * Ownership: borrows any memory that it is given, and keeps the stream valid.
 */

/**
 * Reads `size` bytes from `offset`, or fewer if the file ends, and gives their number.
 *
 * Errors: also -EINVAL for a range that ends past INT64_MAX.
 * Cancellation: waits for a read that has started. It may fail with part of the buffer filled.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(size_t)
weft_read_at(weft_stream *file, void *buffer, size_t size, uint64_t offset);

/**
 * Writes all the bytes at `offset`, even with O_APPEND. After an error, some may have been written.
 *
 * Errors: also -EINVAL for a range that ends past INT64_MAX; -ENOTSUP with O_APPEND before Linux
 * 6.9.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(void)
weft_write_at(weft_stream *file, const void *data, size_t size, uint64_t offset);

/** Waits until the file is on its disk: fsync(2). */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(void) weft_sync(weft_stream *file);

/** Describes an open file: fstat(2). */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(struct stat) weft_fstat(weft_stream *file);

/* ---- By path ---- */

/** Describes a file, and follows a symbolic link. */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(struct stat) weft_stat(const char *path);

/** Describes a file, or a symbolic link itself. */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(struct stat) weft_lstat(const char *path);

/**
 * Gives the whole file.
 *
 * Errors: also -EMSGSIZE if it has more than `max` bytes.
 * Ownership: borrows the path. The caller gives the result to weft_contents_free.
 * Cancellation: also, what it has read from a FIFO is lost. weft_open and weft_read_to_end keep it.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(weft_contents) weft_read_file(const char *path,
                                                                                  size_t max);

/**
 * Creates the file, with mode 0666, or empties it, and writes the bytes.
 *
 * Cancellation: also, a FIFO may have received some of the bytes.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(void)
weft_write_file(const char *path, const void *data, size_t size);

/** Renames a file, and replaces `to` if that exists. */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1, 2) weft_future(void) weft_rename(const char *from,
                                                                         const char *to);

/** Removes a file, a link or an empty directory. */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(void) weft_remove(const char *path);

/** Makes one directory, whose parent must exist: mkdir(2). */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(void) weft_make_directory(const char *path,
                                                                              mode_t mode);

/** One name in a directory. */
typedef struct weft_entry {
    char *name;
    /** DT_REG, DT_DIR, DT_LNK and so on; DT_UNKNOWN only if it could not be examined. */
    unsigned char type;
} weft_entry;

/** The entries of a directory. It owns them, and their names. */
typedef struct weft_listing {
    weft_entry *entries;
    size_t count;
} weft_listing;

/**
 * Gives the entries other than "." and "..", in the byte order of their names.
 *
 * Ownership: borrows the path. The caller gives the result to weft_listing_free.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(weft_listing)
weft_list_directory(const char *path);

/**
 * Frees a listing, and zeroes it.
 *
 * Ownership: consumes the entries and their names, but not the struct.
 */
WEFT_API WEFT_NONNULL_(1) void weft_listing_free(weft_listing *listing);

/* ---- The standard streams ---- */

/**
 * Makes a stream over a duplicate of a descriptor that others use too, such as STDIN_FILENO or
 * STDOUT_FILENO. Unlike weft_stream_adopt, it leaves it blocking. Its waits can be cancelled all
 * the same, and a write of up to PIPE_BUF bytes to a pipe is atomic.
 *
 * It reopens a pipe or a terminal. If that is impossible, and the kernel lacks RWF_NOWAIT for it, a
 * call can block when another reader or writer gets in first, or the terminal is stalled.
 *
 * Errors: -EBADF, -EMFILE or -ENOMEM, with `*stream` NULL.
 * Ownership: `fd` stays the caller's. The caller closes the stream.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) int weft_stream_share(weft_stream **stream, int fd);

#endif
