/* The workloads that exercise timers. */
#include "workloads.h"

constexpr int TIMEOUT_TASK_COUNT = 200;

static WEFT_ASYNC(uint64_t, guarded_yielder, ((uint64_t, times)), uint64_t done;)
{
    for (; my->done < my->times; my->done++)
        WEFT_TRY(weft_timeout(weft_yield(), WEFT_SECONDS(10)));
    WEFT_RETURN(my->done);
}
WEFT_END

static weft_future(uint64_t) create_yielder(uint64_t i, uint64_t size)
{
    return guarded_yielder((size + i) / TIMEOUT_TASK_COUNT);
}

weft_future(uint64_t) bench_timeout(uint64_t size)
{
    return sum_of_tasks(TIMEOUT_TASK_COUNT, create_yielder, size);
}

WEFT_ASYNC(uint64_t, bench_nap, ((uint64_t, size)), uint64_t done;)
{
    for (; my->done < my->size; my->done++)
        WEFT_TRY(weft_sleep(WEFT_MICROSECONDS(100)));
    WEFT_RETURN(my->done);
}
WEFT_END

weft_future(uint64_t) bench_nap_saturated(uint64_t size)
{
    return while_saturated(bench_nap(size));
}

static WEFT_ASYNC(uint64_t, sleeper, ((uint64_t, i)))
{
    WEFT_TRY(weft_sleep(WEFT_SECONDS(1)));
    WEFT_RETURN(my->i);
}
WEFT_END

static weft_future(uint64_t) make_sleeper(uint64_t i, uint64_t)
{
    return sleeper(i);
}

weft_future(uint64_t) bench_sleepers(uint64_t size)
{
    return sum_of_tasks(size, make_sleeper, size);
}
