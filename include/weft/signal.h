/*
 * Signals as futures.
 *
 * Weft handles a signal, on whichever thread takes it, for as long as it has a listener, and then
 * puts the earlier disposition back. It changes no thread's signal mask. A listener that is opened
 * on a thread that blocks any of its signals has a thread of its own, which leaves them unblocked.
 *
 * A forked child has the earlier dispositions, until it opens a listener or waits on an inherited
 * one.
 *
 * Threads: any.
 * Threads of a future: any, and any number of tasks may wait at once.
 */
#ifndef WEFT_SIGNAL_H
#define WEFT_SIGNAL_H

#include <signal.h>
#include <weft/future.h>

/** An owned listener for some signals. */
typedef struct weft_signals weft_signals;

/**
 * Starts to listen for `count` signals. Every listener hears each one that comes from now on.
 *
 * Errors: -EAGAIN, -EMFILE or -ENOMEM; -EINVAL for no signals, or one that cannot be caught or that
 * reports a fault, such as SIGSEGV. `*signals` is then NULL, and nothing has changed. Ownership:
 * copies the numbers. The caller closes the listener.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) WEFT_ARRAY_(2, 3) int
weft_signals_open(weft_signals **signals, const int *numbers, size_t count);

/** Stops listening. NULL does nothing. Ownership: consumes the listener. */
WEFT_API void weft_signals_close(weft_signals *signals);

/**
 * Gives the number of a signal that has come since this listener last gave it. Repeats may count as
 * one.
 *
 * Errors: as any future of stream.h, or in a forked child as weft_signals_open.
 * Ownership: keeps the listener valid.
 * Cancellation: takes nothing.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(int) weft_signals_next(weft_signals *signals);

#endif
