/*
 * Waiting for a descriptor that you read and write yourself, such as an eventfd or another
 * library's socket.
 *
 * A wait succeeds when `poll` would: the call will not block, or has an end or an error to report.
 * So there is no need to drain the descriptor between waits.
 *
 * Errors of a future: as any future of stream.h.
 * Ownership of a future: keeps the readiness valid.
 * Cancellation: ends at once.
 * Threads: any.
 * Threads of a future: any, and any number of tasks may wait at once.
 */
#ifndef WEFT_READINESS_H
#define WEFT_READINESS_H

#include <weft/future.h>

/** An owned handle for waiting on a descriptor. */
typedef struct weft_readiness weft_readiness;

/**
 * Makes a readiness for a descriptor, which should be non-blocking, and changes nothing about that.
 *
 * It holds a duplicate, so the descriptor may be closed first. The readiness then still refers to
 * the same open file, and never to another that reuses the number. The peer sees the close once
 * both are closed.
 *
 * Errors: -EBADF, -EMFILE or -ENOMEM, with `*readiness` NULL.
 * Ownership: the caller closes the readiness. `fd` stays the caller's.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) int weft_readiness_open(weft_readiness **readiness, int fd);

/**
 * Releases it, or NULL, and leaves the descriptor open. The duplicate is closed at once, even if
 * waits have yet to fail.
 *
 * Ownership: consumes the readiness.
 */
WEFT_API void weft_readiness_close(weft_readiness *readiness);

/** Waits until a read would not block. */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(void) weft_readable(weft_readiness *readiness);

/** Waits until a write would not block. */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(void) weft_writable(weft_readiness *readiness);

#endif
