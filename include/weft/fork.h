/*
 * Fork-join for plain C functions, on a runtime's compute pool. docs/parallel.md explains it by
 * example. It is for C only.
 *
 * Off the pool, a fork is a plain call.
 *
 * Errors: none.
 * Threads: any.
 */
#ifndef WEFT_FORK_H
#define WEFT_FORK_H
#ifndef __cplusplus

#include <weft/detail/fork.h>

/**
 * WEFT_FORKABLE(T, function, (parameters));
 *
 * Declares `T function(parameters)`, and lets it be forked and computed. The parameters are up to
 * 12 of (type, name). Put it in a header, or put `static` before it; `static inline` lets gcc
 * unroll a recursion.
 *
 * Ownership: the parameters and the result have no destructors.
 * Threads: none: it is a declaration, at file scope.
 */
#define WEFT_FORKABLE(T, function, parameters) WEFT_FORKABLE_(T, function, parameters)

/**
 * WEFT_FORK(name, function, [arguments...]);
 *
 * Declares a local fork, which calls the function some time between now and its join, on any thread
 * of the pool. It allocates nothing.
 *
 * A fork that is not joined is joined at the end of its block, on every way out but longjmp.
 *
 * Ownership: copies the arguments, which may point to the caller's locals.
 */
#define WEFT_FORK(name, ...)                                                                       \
    WEFT_CALL_(WEFT_FORK_, name, WEFT_FIRST_(__VA_ARGS__), WEFT_AFTER_FIRST_(__VA_ARGS__))

/**
 * WEFT_FORKS(name, function, count);
 *
 * Declares a local array of forks, for WEFT_FORK_AT to start.
 *
 * Ownership: those that are not joined are joined at the end of its block.
 */
#define WEFT_FORKS(name, function, count) WEFT_FORKS_(name, function, count)

/**
 * WEFT_FORK_AT(name, index, [arguments...]);
 *
 * As WEFT_FORK, for any fork of an array. It may be started again once it is joined. Aborts before
 * that, or on an index past the end.
 *
 * Ownership: as WEFT_FORK.
 * Threads: the one that declared the array.
 */
#define WEFT_FORK_AT(name, ...) WEFT_FORK_AT_(name, __VA_ARGS__)

/**
 * T WEFT_JOIN(name, [index])
 *
 * Gives a fork's result, once. If no other thread has taken the call, it makes it here; if one has,
 * it helps that thread meanwhile. Any order works, and the reverse of the forks' is fastest. Aborts
 * on a fork that was not started, or has been joined.
 *
 * Ownership: the result is the caller's.
 * Threads: the one that forked.
 */
#define WEFT_JOIN(...) WEFT_BY_COUNT_(WEFT_JOIN_FORK_, __VA_ARGS__)(__VA_ARGS__)

/**
 * weft_future(T) weft_compute(function, [arguments...])
 *
 * At its first poll, queues a call of a forkable function on the compute pool of the context's
 * runtime. On that pool, it makes the call at once.
 *
 * Errors: -ENXIO with no runtime; -ESHUTDOWN; -EAGAIN if the pool can start no thread.
 * Ownership: copies the arguments, which may point into the caller's frame.
 * Cancellation: a queued call is dropped. A running one is waited for, and should ask
 * weft_is_cancelled. If that has told it to stop, the future fails with -ECANCELED, so the result
 * must be plain data.
 */
#define weft_compute(...)                                                                          \
    WEFT_PASTE_(WEFT_FIRST_(__VA_ARGS__), _compute_)(WEFT_AFTER_FIRST_(__VA_ARGS__))

#endif
#endif
