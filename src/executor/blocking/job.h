/* Turning a future into a job of a blocking pool. */
#ifndef WEFT_EXECUTOR_BLOCKING_JOB_H
#define WEFT_EXECUTOR_BLOCKING_JOB_H

#include "executor/blocking/pool.h"

/* weft_spawn_blocking, on any of the current runtime's pools, for a caller that awaits or abandons
 * the job. A shutdown reaches the job through the calling task, so clean-up code can start one. */
weft_future_header *weft__spawn_job(enum pool_kind kind, weft_future_header *job);

/* weft_run_blocking, on the pool for files. */
weft_future_header *weft__run_file_job(weft_future_header *job);

#endif
