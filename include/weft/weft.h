/*
 * Weft: async/await and a work-stealing runtime for C. weft.h includes all the other headers.
 *
 * What holds everywhere, unless an entry says otherwise:
 *
 * - A status is 0 or a negative errno. The errors of a function that returns a future are that
 *   future's. Any future can also fail with -ENOMEM and, if it is cancelled, with -ECANCELED.
 * - A future must be consumed once. A function that consumes one does so even if it fails.
 * - A function that returns a future borrows until that has ended, and any other until it returns.
 * - A future that succeeds, or has a real error, while it is cancelled delivers that status.
 * - A pointer must not be NULL, unless it is a future or Weft only passes it on.
 * - nullptr can be passed wherever NULL can.
 * - An argument in [brackets] may be left out.
 * - The everyday operations are bare verbs, such as weft_read; the rest start with their noun.
 * - What is made or acted on comes first, and options last.
 * - A name that ends in an underscore is private.
 */
#ifndef WEFT_WEFT_H
#define WEFT_WEFT_H

#include <weft/address.h>
#include <weft/async.h>
#include <weft/blocking.h>
#include <weft/channel.h>
#include <weft/combine.h>
#include <weft/completion.h>
#include <weft/context.h>
#include <weft/dns.h>
#include <weft/embed.h>
#include <weft/event.h>
#include <weft/file.h>
#include <weft/fork.h>
#include <weft/future.h>
#include <weft/inspect.h>
#include <weft/local.h>
#include <weft/lock.h>
#include <weft/memory.h>
#include <weft/once.h>
#include <weft/parallel.h>
#include <weft/process.h>
#include <weft/readiness.h>
#include <weft/retry.h>
#include <weft/runtime.h>
#include <weft/scope.h>
#include <weft/signal.h>
#include <weft/simple.h>
#include <weft/socket.h>
#include <weft/status.h>
#include <weft/stream.h>
#include <weft/task.h>
#include <weft/test.h>
#include <weft/time.h>
#include <weft/timer.h>
#include <weft/token.h>
#include <weft/waker.h>

#endif
