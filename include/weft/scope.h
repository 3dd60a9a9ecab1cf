/* Scopes: tasks that belong to an async function, and so may borrow its frame. */
#ifndef WEFT_SCOPE_H
#define WEFT_SCOPE_H

#include <weft/async.h>
#include <weft/future.h>

/** A field of an async function, which opens it with WEFT_SCOPE. */
typedef struct weft_scope {
    WEFT_OPAQUE_(36);
} weft_scope;

/** Zero means the default in every field, and new fields go at the end. */
typedef struct weft_scope_options {
    /**
     * Let children fail on their own. By default the first error cancels the other children and the
     * owner's awaits, and the owner fails with it, unless weft_scope_join has handed it over.
     */
    bool supervise;
    /** Keep each child's result for weft_scope_next. By default results are destroyed at once. */
    bool keep_results;
    /** How many children may run at once; the rest wait unstarted. The default is any number. */
    size_t limit;
    /** Called with each child's error, on the thread that it ended on. */
    void (*on_error)(void *user, int error);
    void *user;
} weft_scope_options;

/**
 * WEFT_SCOPE(weft_scope *scope, [options...]);
 *
 * Opens a scope that is a field of this function, with the designated initialisers of a
 * weft_scope_options, if any. Unless the scope supervises, each await of the owner counts towards
 * WEFT_MAX_NESTING.
 *
 * Errors: none of its own. Unless the scope supervises, the owner fails with a child's.
 * Ownership: the function owns the scope. On every way out of the body, and before WEFT_FINALLY,
 * its children are cancelled and awaited. Several scopes close in reverse order.
 * Cancellation: reaches the children through their owner. So does a shutdown, until its deadline.
 * Threads: any, in the body of an async function, but not in WEFT_FINALLY.
 */
#define WEFT_SCOPE(...)                                                                            \
    do {                                                                                           \
        WEFT_ONLY_IN_BODY_("WEFT_SCOPE");                                                          \
        __extension__ const weft_scope_options weft_options_ = {WEFT_AFTER_FIRST_(__VA_ARGS__)};   \
        weft_scope_open_(WEFT_FIRST_(__VA_ARGS__), &my->weft_, &weft_options_,                     \
                         sizeof weft_options_);                                                    \
    } while (0)

/*
 * The rest abort on a scope that is not open.
 *
 * Ownership: borrows the scope.
 * Threads: any, from the owner, its children and whatever they await.
 */

/**
 * int weft_scope_spawn(weft_scope *scope, weft_future(T) future)
 *
 * Starts an unstarted future as a child, on any worker.
 *
 * Errors: -ENOMEM, -ESHUTDOWN or -ENXIO, as weft_spawn. That counts as the child's error too, so
 * the status may be ignored.
 * Ownership: consumes the future. It may point into the frame of the scope's owner, but not into
 * that of another spawner.
 * Cancellation: the child is cancelled with its scope.
 */
#define weft_scope_spawn(scope, future) weft_scope_spawn_(scope, WEFT_ERASE_(future), WEFT_HERE_)

/**
 * Waits until no child is left, and makes the scope ready for more.
 *
 * Errors: the first of the children's, unless the scope supervises.
 * Cancellation: leaves the children alone. Once a child has failed the scope, it waits on, to hand
 * that error over.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(void) weft_scope_join(weft_scope *scope);

/**
 * weft_future(T) weft_scope_next(T, weft_scope *scope)
 *
 * Gives the result of the next child to end. Aborts on one that is not the size of T.
 *
 * Errors: that child's; -ECHILD when none is left; -EINVAL without `keep_results`.
 * Ownership: borrows the scope. The result is the caller's. All must be owned alike: one destructor
 * serves for all.
 * Cancellation: takes nothing.
 */
#define weft_scope_next(T, scope)                                                                  \
    WEFT_TYPED_(T, weft_scope_next_(scope, WEFT_SIZE_OF_(T), __alignof__(WEFT_STORAGE_(T))))

/**
 * Waits until a new child would start at once. Await it before each spawn, and a scope with a limit
 * pushes back rather than queueing.
 *
 * Errors: none of its own.
 * Cancellation: ends at once.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(void) weft_scope_room(weft_scope *scope);

/** Cancels the children, and any that are spawned before a join ends. That is not an error. */
WEFT_API WEFT_NONNULL_(1) void weft_scope_cancel(weft_scope *scope);

/* ---- Behind the macros ---- */

struct weft_frame_;
WEFT_API void weft_scope_open_(weft_scope *scope, struct weft_frame_ *owner,
                               const weft_scope_options *options, size_t options_size);
WEFT_API int weft_scope_spawn_(weft_scope *scope, weft_future_header *future, const char *site);
WEFT_API WEFT_MUST_USE weft_future_header *weft_scope_next_(weft_scope *scope, size_t size,
                                                            size_t align);

#endif
