/*
 * Streams of bytes: sockets, pipes, in-memory pairs, and your own.
 *
 * One task may read a stream while another writes. Writes are serialized, each whole. The system's
 * errors, such as -ECONNRESET and -EPIPE, come as they are, and never as a signal.
 *
 * A future keeps its stream valid: the stream may be closed first, and the future then fails.
 *
 * Errors of a future: the system's; -EBADF once the stream is closed; if it has to wait for a
 * descriptor, -ENXIO if its context names no runtime, and -ESHUTDOWN if that has shut down.
 * Ownership of a future: borrows any memory that it is given, and keeps its stream valid.
 * Threads: any.
 */
#ifndef WEFT_STREAM_H
#define WEFT_STREAM_H

#include <sys/uio.h>
#include <weft/detail/preprocessor.h>
#include <weft/future.h>

typedef struct weft_stream weft_stream;

/**
 * Returns another handle to the same stream, for another task to own.
 *
 * Errors: none.
 * Ownership: each handle must be closed.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_stream *weft_stream_clone(weft_stream *stream);

/**
 * Releases a handle, or NULL. The last one closes the stream: its futures fail, and its descriptor
 * is closed as soon as they have ended.
 *
 * Before that, the stream is flushed. A file's buffer is written on the calling thread. Any other
 * flush that has to wait runs in a task, or on the calling thread if that has no runtime or the
 * stream is stored in a frame. It fails once the peer has taken nothing for 30 seconds, except on
 * standard output or standard error.
 *
 * If the flush or close(2) fails, the runtime counts the loss, and its shutdown fails with -EIO.
 * With no runtime, the error is printed. Neither happens if the last write or flush returned one.
 *
 * Ownership: consumes the handle.
 */
WEFT_API void weft_stream_close(weft_stream *stream);

/**
 * Flushes, and releases the handle. If that was a file's last handle and it has no futures,
 * close(2) runs on a pool.
 *
 * Errors: those of the flush, in which case it ends as weft_stream_abort does, and of close(2).
 * Ownership: consumes the handle, however it ends.
 * Cancellation: ends as weft_stream_close does.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(void) weft_flush_and_close(weft_stream *stream);

/**
 * As weft_stream_close, but if this is the last handle, it discards buffered writes and does not
 * flush. A TCP connection that loses bytes is reset.
 *
 * Ownership: consumes the handle.
 */
WEFT_API void weft_stream_abort(weft_stream *stream);

/**
 * Makes a flush that fails after weft_stream_close count only in weft_runtime_get_lost_writes, and
 * not fail the shutdown. A stream from weft_accept starts so, since a client may leave at any time.
 *
 * Ownership: borrows the stream.
 */
WEFT_API WEFT_NONNULL_(1) void weft_stream_allow_lost_writes(weft_stream *stream);

/* ---- Reading ---- */

/**
 * Reads up to `size` bytes, and gives their number, which is 0 at the end.
 *
 * Errors: also -EBUSY if another read is pending.
 * Cancellation: takes nothing.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(size_t) weft_read(weft_stream *stream,
                                                                      void *buffer, size_t size);

/**
 * weft_future(void) weft_read_exact(weft_stream *stream, void *buffer, size_t size, [size_t *done])
 *
 * Fills the buffer. However it ends, `*done` is how many bytes it took.
 *
 * Errors: also -ENODATA if the stream ends first, and -EBUSY if another read is pending.
 * Cancellation: the bytes that it took are in the buffer, and counted in `*done`.
 */
#define weft_read_exact(stream, buffer, ...)                                                       \
    weft_read_exact_(stream, buffer, WEFT_LAST_OPTIONAL_(__VA_ARGS__))

/**
 * Succeeds once the peer has closed the stream, or its sending half, even if bytes are left to
 * read.
 *
 * Errors: also -ENOTSUP if the stream cannot tell.
 * Cancellation: ends at once.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(void) weft_hung_up(weft_stream *stream);

/* ---- Reading through the stream's buffer ---- */

/*
 * The first of these gives the stream a buffer, which every later read goes through. It grows and
 * shrinks with the traffic, from 512 bytes to 64 KiB, and further only for a long line or peek.
 *
 * Errors of a future: also -EBUSY if another read is pending.
 * Ownership of a future: keeps its stream valid, and lends the bytes until its next read or its
 * close.
 * Cancellation: what was read stays in the buffer.
 */

/** Bytes in a stream's buffer, which last until its next read or its close. The caller may change
 * them. */
typedef struct weft_bytes {
    char *data;
    size_t size;
} weft_bytes;

/**
 * Gives the next line without its LF or CR LF, and with a NUL after it. The last line needs no LF.
 *
 * Errors: also -ENODATA at the end, and -EMSGSIZE, taking nothing, if the line has more than `max`
 * bytes.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(weft_bytes) weft_read_line(weft_stream *stream,
                                                                               size_t max);

/**
 * Gives the bytes before the next delimiter, with a NUL after them, and skips the delimiter.
 *
 * Errors: also, taking nothing, -ENODATA if the stream ends first, -EMSGSIZE if more than `max`
 * bytes come first, and -EINVAL for an empty delimiter.
 * Ownership: also borrows the delimiter.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(weft_bytes)
weft_read_until(weft_stream *stream, const void *delimiter, size_t delimiter_size, size_t max);

/** Gives all that is buffered, and takes none of it. That is at least `least` bytes, unless the
 * stream has ended. */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(weft_bytes) weft_peek(weft_stream *stream,
                                                                          size_t least);

/** Bytes that the caller owns, with a NUL after them. */
typedef struct weft_contents {
    char *data;
    size_t size;
} weft_contents;

/** Frees the bytes, and zeroes the struct. Ownership: consumes the bytes, but not the struct. */
WEFT_API WEFT_NONNULL_(1) void weft_contents_free(weft_contents *contents);

/**
 * Gives all that is left, once the stream has ended.
 *
 * Errors: also -EMSGSIZE, taking nothing, if that is more than `max` bytes.
 * Ownership: keeps its stream valid. The caller gives the result to weft_contents_free.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(weft_contents)
weft_read_to_end(weft_stream *stream, size_t max);

/**
 * Takes bytes that a peek gave.
 *
 * Errors: -EINVAL if fewer are buffered; -EBUSY if a read is pending; -ENOTSUP if the stream cannot
 * be read.
 * Ownership: borrows the stream.
 */
WEFT_API WEFT_NONNULL_(1) int weft_stream_consume(weft_stream *stream, size_t size);

/* ---- Writing ---- */

/** Writes some of the bytes, and gives their number. Cancellation: writes nothing. */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(size_t)
weft_write(weft_stream *stream, const void *data, size_t size);

/**
 * As weft_write, from any number of parts. It borrows the array too.
 *
 * Cancellation: writes nothing.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) WEFT_ARRAY_(2, 3) weft_future(size_t)
weft_writev(weft_stream *stream, const struct iovec *parts, size_t count);

/**
 * weft_future(void) weft_write_all(weft_stream *stream, const void *data, size_t size,
 *                                  [size_t *done])
 *
 * Writes every byte. However it ends, `*done` is how many it wrote.
 *
 * Cancellation: some bytes may have been written, and are counted in `*done`.
 */
#define weft_write_all(stream, data, ...)                                                          \
    weft_write_all_(stream, data, WEFT_LAST_OPTIONAL_(__VA_ARGS__))

/**
 * As weft_write_all, for a string, without its NUL.
 *
 * Cancellation: some bytes may have been written.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1, 2) weft_future(void) weft_write_text(weft_stream *stream,
                                                                             const char *text);

/**
 * weft_future(void) weft_writev_all(weft_stream *stream, const struct iovec *parts, size_t count,
 *                                   [size_t *done])
 *
 * As weft_write_all, from any number of parts. It borrows the array too.
 *
 * Cancellation: as weft_write_all.
 */
#define weft_writev_all(stream, parts, ...)                                                        \
    weft_writev_all_(stream, parts, WEFT_LAST_OPTIONAL_(__VA_ARGS__))

/**
 * Has later writes gather in a buffer of `size` bytes, until it is full or flushed. Closing the
 * stream flushes it too. A file's buffer holds at most 1 MiB. A forked child starts with it empty.
 *
 * Errors: -ENOMEM; -EINVAL for a size of 0; -EBUSY if it has a buffer or is being written; -ENOTSUP
 * if it cannot be written.
 * Ownership: borrows the stream, which owns the buffer.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) int weft_stream_buffer_writes(weft_stream *stream,
                                                                      size_t size);

/** Passes on all that has been written. Cancellation: the rest stays in the buffer. */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(void) weft_flush(weft_stream *stream);

/**
 * Flushes, and closes the sending half, so that the peer reads the end. Reading goes on. It also
 * succeeds if that half is already closed, or the connection has been reset.
 *
 * Errors: also -ENOTSUP on a stream with no halves, such as a pipe.
 * Cancellation: as weft_flush.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(void) weft_half_close(weft_stream *stream);

/**
 * Ends a conversation: half-closes, and drops all input until the peer has ended too. A TCP stream
 * that is closed with input unread is reset, and the peer may then lose the last bytes. The peer
 * may take for ever, so put this under a timeout.
 *
 * Errors: those of weft_half_close and weft_peek, except that a reset counts as the peer's end.
 * Cancellation: as weft_flush. Input that it has dropped is gone.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(void) weft_linger(weft_stream *stream);

/* ---- Copying ---- */

/**
 * weft_future(void) weft_copy(weft_stream *from, weft_stream *to, [uint64_t *done])
 *
 * Copies until `from` ends, and flushes before each wait for more. However it ends, `*done` is how
 * many bytes it wrote, and those that it read and did not write stay in the buffer of `from`.
 *
 * While bulk flows from a TCP socket to another socket, it holds a pipe, and splices. It closes
 * the pipe when either side pauses for 50 ms. A process holds at most 16; other copies use buffers.
 *
 * Errors: also -EBUSY if another read of `from` is pending.
 * Ownership: borrows `done`, and keeps both streams valid. It closes neither.
 * Cancellation: loses no bytes: each is counted in `*done`, or can still be read from `from`.
 */
#define weft_copy(from, ...) weft_copy_(from, WEFT_LAST_OPTIONAL_(__VA_ARGS__))

/** How many bytes weft_copy_both wrote each way. */
typedef struct weft_copied {
    uint64_t a_to_b;
    uint64_t b_to_a;
} weft_copied;

/**
 * weft_future(void) weft_copy_both(weft_stream *a, weft_stream *b, [weft_copied *done])
 *
 * Copies both ways, as weft_copy does, and passes each end on as a half-close. It ends when both
 * ways have, or one fails.
 *
 * If a write fails because the peer has disconnected, the error is returned only once the bytes
 * from that peer have been delivered. If that takes over a second, the input that was bound for
 * that peer is discarded meanwhile, since its sender may not read until it has finished writing.
 *
 * Errors: as weft_copy and weft_half_close.
 * Ownership: as weft_copy.
 * Cancellation: as weft_copy, each way.
 */
#define weft_copy_both(a, ...) weft_copy_both_(a, WEFT_LAST_OPTIONAL_(__VA_ARGS__))

/* ---- Making a stream ---- */

/**
 * Connects two streams in memory, which need no runtime. Each way holds `capacity` bytes.
 *
 * Errors: -ENOMEM, or -EINVAL for a capacity of 0. Both are then NULL.
 * Ownership: the caller closes both streams.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1, 2) int weft_stream_pair(weft_stream **a, weft_stream **b,
                                                                size_t capacity);

/**
 * Takes over a descriptor, such as a socket, a pipe, a terminal or a file. It becomes close-on-exec
 * and, with its duplicates, non-blocking. Descriptors 0, 1 and 2 keep their flags, as with
 * weft_stream_share, so that children can inherit them.
 *
 * A datagram or SOCK_SEQPACKET socket reads as the concatenation of its messages.
 *
 * Errors: -EBADF or -ENOMEM, with `*stream` NULL.
 * Ownership: takes the descriptor, unless it fails. The caller closes the stream.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) int weft_stream_adopt(weft_stream **stream, int fd);

/**
 * Returns the stream's descriptor, open, and with its flags as they are.
 *
 * Errors: -EBUSY if it has another handle or a future; -ENOTEMPTY if bytes are buffered; -ENOTSUP
 * if it has no descriptor.
 * Ownership: consumes the stream, unless it fails. The descriptor is then the caller's.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) int weft_stream_take_fd(weft_stream *stream);

/**
 * The stream's descriptor, for setsockopt, recv with MSG_OOB and the like.
 *
 * Errors: -ENOTSUP if it has none.
 * Ownership: the descriptor stays the stream's.
 */
WEFT_API WEFT_NONNULL_(1) int weft_stream_fd(const weft_stream *stream);

/**
 * A kind of stream. Only `destroy` is required; without `read` or `write`, those fail with
 * -ENOTSUP.
 *
 * Weft runs at most one `read` at a time, and one of `write`, `flush` and `half_close`, never for 0
 * bytes. Each future must lose nothing when it is cancelled.
 */
typedef struct weft_stream_vtable {
    weft_future(size_t) (*read)(weft_stream *self, void *buffer, size_t size);
    /** Writes at least one byte. There are at most IOV_MAX parts, and the first is not empty. */
    weft_future(size_t) (*write)(weft_stream *self, const struct iovec *parts, size_t count);
    /** Also runs when the stream is closed, unless nothing was written since it last succeeded.
     * That may be after the close has returned, so the stream must own all that this and `destroy`
     * use. */
    weft_future(void) (*flush)(weft_stream *self);
    weft_future(void) (*half_close)(weft_stream *self);
    weft_future(void) (*hung_up)(weft_stream *self);
    /** Told true if the stream is closed while it has futures, to make their waits fail; and then
     * false, if buffered writes are left. Without it, the futures run on. */
    void (*set_interrupted)(weft_stream *self, bool is_interrupted);
    /** Frees the stream, once it is closed and has no futures. */
    void (*destroy)(weft_stream *self);
    void *reserved_[4];
} weft_stream_vtable;

/** A stream, which is used through owned handles. It is the first member of one of your own. */
struct weft_stream {
    const weft_stream_vtable *vtable;
    WEFT_OPAQUE_(16);
};

/**
 * Sets up a stream's first member, and returns it as the first handle. Aborts if the vtable has no
 * `destroy`.
 *
 * Errors: none.
 * Ownership: the caller closes the handle. The vtable must outlast the stream.
 */
WEFT_API WEFT_NONNULL_(1, 2) weft_stream *weft_stream_init(weft_stream *stream,
                                                           const weft_stream_vtable *vtable);

/* ---- Behind the macros ---- */

WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(void)
weft_read_exact_(weft_stream *stream, void *buffer, size_t size, size_t *done);
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(void)
weft_write_all_(weft_stream *stream, const void *data, size_t size, size_t *done);
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) WEFT_ARRAY_(2, 3) weft_future(void)
weft_writev_all_(weft_stream *stream, const struct iovec *parts, size_t count, size_t *done);
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1, 2) weft_future(void)
weft_copy_(weft_stream *from, weft_stream *to, uint64_t *done);
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1, 2) weft_future(void)
weft_copy_both_(weft_stream *a, weft_stream *b, weft_copied *done);

#endif
