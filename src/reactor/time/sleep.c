#include "future/future.h"
#include "reactor/time/timer.h"

#include <weft/timer.h>

/* It just fills a 64-byte chunk of malloc's, which is most of a sleeping task's cost. */
struct sleep {
    weft_future_header header;
    struct timer timer;
};

static int poll_sleep(void *self, weft_context *cx, void *)
{
    return weft__timer_poll(&((struct sleep *)self)->timer, cx);
}

static void destroy_sleep(void *self)
{
    timer_cancel(&((struct sleep *)self)->timer);
}

static const weft_future_vtable sleep_vtable = {
    .poll = poll_sleep,
    .self = WEFT_TYPE(struct sleep, destroy_sleep),
    .name = "weft_sleep",
};

/* The timer holds a duration until this first poll. */
static int start_relative_sleep(void *self, weft_context *cx, void *)
{
    struct sleep *sleep = self;
    if (sleep->timer.deadline <= 0)
        return 0;
    sleep->header.vtable = &sleep_vtable;
    sleep->timer.deadline = weft_after(sleep->timer.deadline).nanoseconds;
    return weft__timer_arm(&sleep->timer, cx);
}

static weft_future(void) create_sleep(const weft_future_vtable *vtable, int64_t time)
{
    struct sleep *sleep = leaf_new(vtable);
    if (likely(sleep))
        sleep->timer.deadline = time;
    return WEFT_TYPED_(void, sleep);
}

weft_future(void) weft_sleep(weft_duration duration)
{
    static const weft_future_vtable vtable = {
        .poll = start_relative_sleep,
        .self = WEFT_TYPE(struct sleep, nullptr),
        .name = "weft_sleep",
    };
    return create_sleep(&vtable, duration);
}

weft_future(void) weft_sleep_until(weft_instant deadline)
{
    return create_sleep(&sleep_vtable, deadline.nanoseconds);
}
