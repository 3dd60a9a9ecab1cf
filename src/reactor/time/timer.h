/* A timer as part of a future: a poll arms it, on the wheel that the context names. */
#ifndef WEFT_REACTOR_TIME_TIMER_H
#define WEFT_REACTOR_TIME_TIMER_H

#include "reactor/time/time_reactor.h"

#include <weft/future.h>

static inline uintptr_t timer_get_state(struct timer *timer)
{
    return shared_load(&timer->state, acquire); /* pairs with the release in wheel.c's fire_batch */
}

/* Leaves it idle. */
static inline void timer_cancel(struct timer *timer)
{
    uintptr_t state = timer_get_state(timer);
    if (state >= TIMER_ARMED && weft__wheel_remove((struct wheel *)state, timer))
        weft_waker_drop(timer->waker);
    shared_store(&timer->state, TIMER_IDLE, relaxed); /* no other thread can see it */
}

/* For an unarmed timer whose deadline is set. Returns WEFT_PENDING, -ENXIO or -ESHUTDOWN. */
int weft__timer_arm(struct timer *timer, const weft_context *cx);

/* Returns 0 once the deadline has passed. Until then it keeps the timer armed, as above. */
int weft__timer_poll(struct timer *timer, const weft_context *cx);

#endif
