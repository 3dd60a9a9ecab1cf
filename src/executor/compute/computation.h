/* The future of weft_compute: the root call of a tree of forks. */
#ifndef WEFT_EXECUTOR_COMPUTE_COMPUTATION_H
#define WEFT_EXECUTOR_COMPUTE_COMPUTATION_H

#include "sync/latch.h"

#include <sys/queue.h>
#include <weft/future.h>

/* The library's view of a weft_computation_. */
struct [[gnu::may_alias]] computation {
    weft_future_header header;
    struct weft_call_ *call;
    void *result;

    struct compute_pool *pool; /* from its first poll until it has ended */
    bool is_foreign;           /* no task propagates a shutdown to it */
    SHARED(bool) is_cancelled; /* these two are signals, which order nothing */
    SHARED(bool) has_observed_cancel;

    bool is_queued; /* under the pool's lock, as is `link` */
    TAILQ_ENTRY(computation) link;
    struct latch done;
};

/* For a worker that is running it. Once this has returned true, it ends with -ECANCELED. */
bool weft__computation_should_stop(struct computation *computation);

/* For the worker that took it from the queue, which must not access it again. */
void weft__computation_finish(struct computation *computation);

#endif
