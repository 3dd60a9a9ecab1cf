#ifndef WEFT_EXECUTOR_INSTRUMENT_TASK_INFO_H
#define WEFT_EXECUTOR_INSTRUMENT_TASK_INFO_H

#include "executor/scheduler/scheduler.h"

#include <weft/inspect.h>

/* All but the name and the awaits, for a task that cannot end or be registered meanwhile. Its state
 * is READY, WAITING or, until it is registered, NEW. */
weft_task_info weft__describe_task(struct scheduler *scheduler, struct task *task, int64_t now);

#endif
