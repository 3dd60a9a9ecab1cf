/*
 * Async functions. docs/async.md explains them by example.
 *
 * C++ can hold, poll and spawn their futures, but cannot define them.
 *
 * Threads: any, in the body of an async function, but not in WEFT_FINALLY.
 */
#ifndef WEFT_ASYNC_H
#define WEFT_ASYNC_H
#ifndef __cplusplus

#include <weft/detail/define.h>

/**
 * WEFT_ASYNC(result, name, (parameters), [(owned fields),] [fields]) { body } WEFT_END
 *
 * Defines `weft_future(T) name(parameters)`. Put `static` before it, or a prototype in a header.
 *
 * `result` is T or (T, destructor). Each parameter and owned field, up to 12 of each, is (type,
 * name) or (type, name, destructor). `fields` are struct member declarations. The body reaches them
 * all through `my`, and the fields start zeroed. No C local may span an await.
 *
 * A destructor is a function that takes the value or a pointer to it. It runs once: after the
 * function ends, when the future is discarded or cancelled unstarted, or when allocation fails. It
 * is skipped for NULL, for a value that was moved on, and for a field that is still zero. A future
 * needs no destructor, and passing it on moves it. Futures are destroyed first, and then the rest
 * from last to first.
 *
 * Errors: the future fails with whichever error the body leaves with.
 * Ownership: the function consumes each argument that is a future or has a destructor, and borrows
 * what the others point to.
 * Cancellation: the pending await is cancelled, and the body leaves through WEFT_FINALLY. If that
 * await delivers a result all the same, the body goes on, and its next await is cancelled.
 * Threads: any may call the function and poll its future. A task may change threads at each await.
 */
#define WEFT_ASYNC(result, name, ...)                                                              \
    WEFT_ASYNC_(result, name, WEFT_FIRST_(__VA_ARGS__), WEFT_AFTER_FIRST_(__VA_ARGS__))            \
    WEFT_BODY_BEGIN_(name)

/**
 * Starts an optional block, after the body, that runs once on every way out of a body that
 * started. It may await, and cancellation does not reach it until the deadline of a shutdown.
 */
#define WEFT_FINALLY WEFT_FINALLY_

/** Ends the definition of an async function. */
#define WEFT_END WEFT_BODY_END_

/**
 * WEFT_TRY([T destination,] weft_future(T) future);
 *
 * Awaits the future. On success the result goes to `destination`, or is destroyed if there is none.
 *
 * Errors: leaves with the future's.
 * Ownership: consumes the future. A result in `destination` is this function's.
 * Cancellation: cancels the future, and waits for it to end.
 */
#define WEFT_TRY(...) WEFT_BY_COUNT_(WEFT_TRY_, __VA_ARGS__)(__VA_ARGS__)

/**
 * WEFT_AWAIT(int status, [T destination,] weft_future(T) future);
 * WEFT_AWAIT(weft_future(T) future);
 *
 * As WEFT_TRY, but stores the status, or in the second form ignores it, and goes on. An
 * int result needs a destination, or weft_ignore, since it could be taken for the status.
 *
 * Errors: the future's goes to `status`, and zeroes `destination`.
 * Ownership: consumes the future. A result in `destination` is this function's.
 * Cancellation: as WEFT_TRY. It leaves only when the await ends because this function is being
 * cancelled.
 * Threads: any, in the body of an async function or in WEFT_FINALLY.
 */
#define WEFT_AWAIT(...) WEFT_BY_COUNT_(WEFT_AWAIT_, __VA_ARGS__)(__VA_ARGS__)

/**
 * WEFT_RETURN([T value]);
 *
 * Leaves with success.
 *
 * Errors: none.
 * Ownership: the value passes to whoever awaits. Use weft_take on a field that has a destructor.
 */
#define WEFT_RETURN(...) WEFT_RETURN_(__VA_ARGS__)

/**
 * WEFT_FAIL(int error);
 *
 * Leaves with a negative errno. Aborts if `error` is not one.
 *
 * Errors: leaves with `error`.
 * Ownership: nothing to own.
 */
#define WEFT_FAIL(error) WEFT_LEAVE_ON_ERROR_("WEFT_FAIL", -1, error)

/**
 * WEFT_CHECK(int status);
 *
 * Takes 0 or a negative errno from a plain call, and leaves if it is an error. Aborts if it is
 * positive.
 *
 * Errors: leaves with `status`.
 * Ownership: nothing to own.
 */
#define WEFT_CHECK(status) WEFT_LEAVE_ON_ERROR_("WEFT_CHECK", 0, status)

/** In WEFT_FINALLY, the status that the function is leaving with. */
#define WEFT_EXIT_STATUS                                                                           \
    (__extension__({                                                                               \
        WEFT_ONLY_IN_FINALLY_("WEFT_EXIT_STATUS");                                                 \
        my->weft_.status;                                                                          \
    }))

/**
 * WEFT_REPORT(int status);
 *
 * Reports how a clean-up step went.
 *
 * Errors: an error replaces success or -ECANCELED. An earlier real error stands, and 0 changes
 * nothing.
 * Ownership: destroys the result of a success that it replaces.
 * Threads: any, in WEFT_FINALLY.
 */
#define WEFT_REPORT(status) WEFT_REPORT_(status)

/**
 * WEFT_DEFINE_TYPE(name, T, [destructor]);
 *
 * Defines `static const weft_type name`, for a channel's items or a hand-written future's result,
 * from a destructor of the form that WEFT_ASYNC takes.
 *
 * Errors: none.
 * Ownership: nothing to own.
 * Threads: none: it is a definition, at file scope.
 */
#define WEFT_DEFINE_TYPE(name, ...)                                                                \
    WEFT_DEFINE_DESTROY_(name, __VA_ARGS__)                                                        \
    static const weft_type name = WEFT_TYPE(WEFT_FIRST_(__VA_ARGS__), name##_destroy_)

/**
 * T weft_take(T source)
 *
 * Moves the value out of a parameter or field: gives it, and zeroes `source`.
 *
 * Errors: none.
 * Ownership: the value is the caller's, and the destructor of `source` is skipped.
 * Threads: any.
 */
#define weft_take(source)                                                                          \
    (__extension__({                                                                               \
        __auto_type weft_source_ = &(source);                                                      \
        __auto_type weft_taken_ = *weft_source_;                                                   \
        if (!WEFT_IS_POINTER_(weft_taken_) && weft_is_zero_(weft_source_, sizeof *weft_source_))   \
            weft_disown_zero_(weft_source_);                                                       \
        __builtin_memset(weft_source_, 0, sizeof *weft_source_);                                   \
        weft_taken_;                                                                               \
    }))

#endif
#endif
