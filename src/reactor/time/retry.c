#include "reactor/time/retry.h"

#include "base/random.h"

#include <weft/timer.h>

constexpr unsigned DEFAULT_ATTEMPTS = 5;
constexpr weft_duration DEFAULT_FIRST_DELAY = WEFT_MILLISECONDS(100);
constexpr weft_duration DEFAULT_MAX_DELAY = WEFT_SECONDS(10);

weft_duration weft__draw_retry_delay(const weft_retry *retry)
{
    weft_duration first_delay = retry->first_delay ? retry->first_delay : DEFAULT_FIRST_DELAY;
    weft_duration max_delay =
        retry->max_delay ? retry->max_delay : MAX(DEFAULT_MAX_DELAY, first_delay);
    unsigned doublings = MIN(retry->failures - 1, 63);
    weft_duration delay =
        first_delay > max_delay >> doublings ? max_delay : first_delay << doublings;
    return delay - (weft_duration)random_below((uint64_t)delay / 2 + 1);
}

WEFT_ASYNC(void, weft_back_off, ((weft_retry *, retry), (int, error)))
{
    if (my->error >= 0 || my->retry->first_delay < 0 || my->retry->max_delay < 0)
        WEFT_FAIL(-EINVAL);
    if (++my->retry->failures >= (my->retry->attempts ? my->retry->attempts : DEFAULT_ATTEMPTS) ||
        my->error == -ECANCELED ||
        (my->retry->should_retry && !my->retry->should_retry(my->retry->user, my->error)))
        WEFT_FAIL(my->error);
    WEFT_TRY(weft_sleep(weft__draw_retry_delay(my->retry)));
}
WEFT_END
