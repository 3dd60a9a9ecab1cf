#include "reactor/time/timer.h"

#include "base/clock.h"
#include "future/runtime_handle.h"

int weft__timer_arm(struct timer *timer, const weft_context *cx)
{
    if (unlikely(!cx->runtime))
        return -ENXIO;
    struct time_reactor *reactor = cx->runtime->time_reactor;
    /* A context may have been copied from a worker of another runtime. */
    struct wheel *wheel = cx->private_.wheel;
    bool is_own =
        (uintptr_t)wheel - (uintptr_t)reactor->wheels < reactor->wheel_count * sizeof *wheel;

    timer->waker = weft_waker_clone(cx->waker);
    enum wheel_add_result result = weft__wheel_add(likely(is_own) ? wheel : reactor->wheels, timer);
    if (unlikely(result == TIMER_NOT_ADDED)) {
        weft_waker_drop(timer->waker);
        return -ESHUTDOWN;
    }
    /* A worker polls its own wheel, and hands it over as it parks. */
    if (unlikely(!is_own) && result == TIMER_ADDED_AS_EARLIEST)
        weft__wakeup_lower_deadline(&reactor->wakeup, wheel_get_earliest(reactor->wheels));
    return WEFT_PENDING;
}

int weft__timer_poll(struct timer *timer, const weft_context *cx)
{
    uintptr_t state = timer_get_state(timer);
    if (state == TIMER_FIRED || has_passed((weft_instant){timer->deadline}))
        return 0;
    if (state == TIMER_SHUT_DOWN)
        return -ESHUTDOWN;
    if (state != TIMER_IDLE && weft_waker_will_wake(timer->waker, cx->waker))
        return WEFT_PENDING;
    timer_cancel(timer);
    return weft__timer_arm(timer, cx);
}
