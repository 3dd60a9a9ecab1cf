#include "io/fd/sigpipe.h"

#include <errno.h>
#include <unistd.h>

static sigset_t make_sigpipe_set(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGPIPE);
    return set;
}

void weft__sigpipe_block(struct sigpipe_guard *guard)
{
    sigset_t set = make_sigpipe_set(), pending;
    pthread_sigmask(SIG_BLOCK, &set, &guard->previous_mask);
    guard->was_pending = sigismember(&guard->previous_mask, SIGPIPE) && sigpending(&pending) == 0 &&
                         sigismember(&pending, SIGPIPE);
}

void weft__sigpipe_restore(const struct sigpipe_guard *guard, bool may_have_raised)
{
    sigset_t set = make_sigpipe_set();
    if (may_have_raised && !guard->was_pending)
        TEMP_FAILURE_RETRY(sigtimedwait(&set, nullptr, &(struct timespec){0}));
    pthread_sigmask(SIG_SETMASK, &guard->previous_mask, nullptr);
}
