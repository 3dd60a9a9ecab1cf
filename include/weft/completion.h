/* Completions, which turn a callback into a future. Threads: any, in any runtime or none. */
#ifndef WEFT_COMPLETION_H
#define WEFT_COMPLETION_H

#include <weft/future.h>

/**
 * An owned pointer, which can pass through a callback's `void *`. It must be resolved once, by
 * weft_complete or weft_complete_with_error.
 */
#define weft_completion(T) __typeof__(__typeof__(T)(**)(struct weft_completion_ *))

/**
 * int weft_completion_new(weft_completion(T) *completion, weft_future(T) *future,
 *                         const weft_type *type)
 *
 * Makes a completion, and the future that it resolves. `type` is as for a channel: it destroys a
 * value that nobody receives.
 *
 * Errors: -ENOMEM, or -EINVAL for a `type` of another size than T. Both are then NULL.
 * Ownership: the caller resolves the completion and consumes the future, in either order.
 * Cancellation: the future ends at once, and the completion stays valid. To lend the other side
 * memory of the caller's, first put the future under weft_shield, and check that it is not NULL. A
 * shutdown's deadline gets through a shield, so stop that side before it.
 */
#define weft_completion_new(completion, future, type)                                              \
    weft_completion_new_((void *)(completion),                                                     \
                         WEFT_POINTER_TO_(weft_future(WEFT_COMPLETED_(*(completion))), future),    \
                         WEFT_SIZE_OF_(WEFT_COMPLETED_(*(completion))), type)

/**
 * void weft_complete(weft_completion(T) completion, T *value)
 *
 * Has the completion's future succeed with `*value`. For void, pass NULL.
 *
 * Ownership: consumes the completion. It moves `*value` out, and zeroes it.
 */
#define weft_complete(completion, value)                                                           \
    weft_complete_(completion, 0, WEFT_POINTER_TO_(WEFT_COMPLETED_(completion), value))

/**
 * void weft_complete_with_error(weft_completion(T) completion, int error)
 *
 * Has the completion's future fail with a negative errno. Aborts if `error` is not one.
 *
 * Ownership: consumes the completion.
 */
#define weft_complete_with_error(completion, error)                                                \
    weft_complete_with_error_(((void)sizeof(WEFT_COMPLETED_(completion) *), (completion)), error)

/**
 * Whether its future has gone, so that the work is no longer needed. It must still be resolved.
 *
 * Ownership: borrows the completion.
 */
WEFT_API WEFT_NONNULL_(1) bool weft_completion_is_abandoned(const void *completion);

/* ---- Behind the macros ---- */

struct weft_completion_;
#define WEFT_COMPLETED_(completion) __typeof__((*(completion))((struct weft_completion_ *)0))

WEFT_API WEFT_MUST_USE int weft_completion_new_(void *completion, void *future, size_t size,
                                                const weft_type *type);
WEFT_API void weft_complete_with_error_(void *completion, int error);
WEFT_API void weft_complete_(void *completion, int status, void *value);

#endif
