/* The status that a loop's threads share. Accesses are relaxed: the joins order all other data. */
#ifndef WEFT_PARALLEL_STATUS_H
#define WEFT_PARALLEL_STATUS_H

#include "base/atomic.h"
#include "base/panic.h"

#include <weft/async.h>
#include <weft/fork.h>
#include <weft/parallel.h>
#include <weft/task.h>

/* 0, or the first error other than -ECANCELED, or else -ECANCELED. */
typedef SHARED(int) loop_status;

/* Records the `status` that a callback returned, and returns whether it is 0. */
static inline bool record_status(loop_status *shared, int status, const char *caller)
{
    if (likely(weft_check_status_(status, 0, caller) == 0))
        return true;
    int current = shared_load(shared, relaxed);
    while ((!current || current == -ECANCELED) &&
           !shared_cas(shared, &current, status, relaxed, relaxed)) {
    }
    return false;
}

static inline bool should_stop(loop_status *shared)
{
    return shared_load(shared, relaxed) || weft_is_cancelled();
}

#endif
