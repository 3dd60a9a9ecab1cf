/* Only send(2) has a flag that suppresses SIGPIPE. Any other write runs with SIGPIPE blocked, and
 * then consumes the signal if it raised one. */
#ifndef WEFT_IO_FD_SIGPIPE_H
#define WEFT_IO_FD_SIGPIPE_H

#include <signal.h>

struct sigpipe_guard {
    sigset_t previous_mask;
    bool was_pending;
};

[[gnu::nonnull]] void weft__sigpipe_block(struct sigpipe_guard *guard);
[[gnu::nonnull]] void weft__sigpipe_restore(const struct sigpipe_guard *guard,
                                            bool may_have_raised);

#endif
