/* A weft_timer arms nothing itself. A wait sleeps until the deadline that it last saw, and then
 * reads it again. */
#include "base/clock.h"
#include "sync/wait_queue.h"

#include <weft/async.h>
#include <weft/event.h>
#include <weft/timer.h>

struct resettable_timer {
    /* FOREVER less the deadline, so that zero is never. A reset's release pairs with a wait's
     * acquire. */
    SHARED(int64_t) inverted_deadline;
    weft_notify deadline_lowered;
};
ASSERT_OPAQUE_SIZE(weft_timer, struct resettable_timer);

static weft_instant get_deadline(struct resettable_timer *timer)
{
    return (weft_instant){FOREVER - shared_load(&timer->inverted_deadline, acquire)};
}

void weft_timer_reset(weft_timer *timer, weft_instant deadline)
{
    struct resettable_timer *self = (struct resettable_timer *)timer;
    int64_t inverted_deadline = FOREVER - MAX(deadline.nanoseconds, 0);
    if (shared_swap(&self->inverted_deadline, inverted_deadline, release) < inverted_deadline)
        weft_notify_all(&self->deadline_lowered);
}

/* The wait is made before the deadline is read, so that it cannot miss a reset. */
static weft_future(void) wait_for_deadline_or_reset(struct resettable_timer *timer)
{
    weft_future(void) reset = weft_notify_wait(&timer->deadline_lowered);
    return weft_timeout_at(reset, get_deadline(timer));
}

WEFT_ASYNC(void, weft_timer_wait, ((weft_timer *, timer)), int status;)
{
    while (!has_passed(get_deadline((struct resettable_timer *)my->timer))) {
        WEFT_AWAIT(my->status, wait_for_deadline_or_reset((struct resettable_timer *)my->timer));
        WEFT_CHECK(my->status == -ETIMEDOUT ? 0 : my->status);
    }
}
WEFT_END
