/*
 * Cancellation tokens, for a soft stop: unlike cancelling a task, this only tells those who ask,
 * and they finish in their own way.
 *
 * Ownership: borrows the token.
 * Threads: any.
 */
#ifndef WEFT_TOKEN_H
#define WEFT_TOKEN_H

#include <weft/future.h>

/** A flag that is raised once, and is used through owned references. */
typedef struct weft_token weft_token;

/**
 * Makes a token that is cancelled with `parent`, which may be NULL, but does not cancel it.
 *
 * Errors: -ENOMEM, with `*made` NULL.
 * Ownership: the caller closes the token, before or after its parent.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) int weft_token_new(weft_token **made, weft_token *parent);

/**
 * Returns another reference to the same token.
 *
 * Errors: none.
 * Ownership: each reference must be closed.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_token *weft_token_clone(weft_token *token);

/**
 * Releases a reference, or NULL. Its descendants still follow its ancestors.
 *
 * Ownership: consumes the reference.
 */
WEFT_API void weft_token_close(weft_token *token);

/** Cancels the token and all its descendants, present and future. */
WEFT_API WEFT_NONNULL_(1) void weft_token_cancel(weft_token *token);

/** Whether the token, or one of its ancestors, has been cancelled. */
WEFT_API WEFT_NONNULL_(1) bool weft_token_is_cancelled(weft_token *token);

/**
 * Succeeds once the token is cancelled.
 *
 * Errors: none of its own.
 * Cancellation: ends at once.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(void) weft_token_wait(weft_token *token);

#endif
