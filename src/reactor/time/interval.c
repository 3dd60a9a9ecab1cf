#include <weft/async.h>
#include <weft/timer.h>

static weft_instant get_next_tick(const weft_interval *interval, weft_instant now)
{
    weft_duration lateness = weft_between(interval->next, now);
    if (lateness < interval->period || interval->missed == WEFT_TICKS_BURST)
        return weft_later(interval->next, interval->period);
    if (interval->missed == WEFT_TICKS_DELAY)
        return weft_later(now, interval->period);
    return weft_later(now, interval->period - lateness % interval->period);
}

WEFT_ASYNC(weft_instant, weft_interval_tick, ((weft_interval *, interval)), weft_instant due;)
{
    if (my->interval->period <= 0)
        WEFT_FAIL(-EINVAL);
    if (!my->interval->next.nanoseconds)
        my->interval->next = weft_after(my->interval->period);
    my->due = my->interval->next;
    WEFT_TRY(weft_sleep_until(my->due));
    my->interval->next = get_next_tick(my->interval, weft_now());
    WEFT_RETURN(my->due);
}
WEFT_END
