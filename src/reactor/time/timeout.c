#include "future/driver.h"
#include "future/nesting.h"
#include "reactor/time/timer.h"

#include <weft/timer.h>

struct timeout {
    struct owner owner;
    weft_future_header *inner; /* null once it has ended */
    weft_type result;
    bool *expired;
    struct timer timer;
    int cancel_status; /* replaces -ECANCELED, once it has begun to cancel the inner future */
    bool is_relative;  /* the timer holds a duration until the first poll */
    bool has_started;
};

static ALWAYS_INLINE int poll_inner(struct timeout *timeout, weft_context *cx, void *result)
{
    int status = unlikely(timeout->cancel_status) ? weft__cancel_nested(timeout->inner, cx, result)
                                                  : poll_nested(timeout->inner, cx, result);
    if (status == WEFT_PENDING)
        return status;

    timeout->inner = nullptr;
    if (likely(status != -ECANCELED || !timeout->cancel_status))
        return status;
    if (timeout->expired)
        *timeout->expired = timeout->cancel_status == -ETIMEDOUT;
    return timeout->cancel_status;
}

static NOINLINE int cancel_inner(struct timeout *timeout, int timer_status, weft_context *cx,
                                 void *result)
{
    timer_cancel(&timeout->timer);
    timeout->cancel_status = timer_status < 0 ? timer_status : -ETIMEDOUT;
    return poll_inner(timeout, cx, result);
}

static int poll_timeout(void *self, weft_context *cx, void *result)
{
    struct timeout *timeout = self;
    bool has_time_left = false; /* as far as is known without reading the clock again */
    if (!timeout->has_started) {
        if (unlikely(is_at_nesting_limit(cx)))
            return -ELOOP;
        timeout->has_started = true;
        if (timeout->is_relative) {
            has_time_left = timeout->timer.deadline > 0;
            timeout->timer.deadline = weft_after(timeout->timer.deadline).nanoseconds;
        }
    }

    int status = poll_inner(timeout, cx, result);
    if (status != WEFT_PENDING || timeout->cancel_status || cx->private_.cancellation)
        return status;
    status = has_time_left ? weft__timer_arm(&timeout->timer, cx)
                           : weft__timer_poll(&timeout->timer, cx);
    return likely(status == WEFT_PENDING) ? status : cancel_inner(timeout, status, cx, result);
}

static void free_timeout(struct owner *self)
{
    weft_discard_(((struct timeout *)self)->inner);
    block_free(self, sizeof(struct timeout), alignof(struct timeout));
}

static void destroy_timeout(void *self)
{
    struct timeout *timeout = self;
    timer_cancel(&timeout->timer);
    if (unlikely(timeout->inner))
        weft__destroy_with_bounded_depth(self, free_timeout);
    else
        block_free(timeout, sizeof *timeout, alignof(struct timeout));
}

static weft_type get_result_type(const void *self)
{
    return ((const struct timeout *)self)->result;
}

static ALWAYS_INLINE weft_future_header *create_timeout(weft_future_header *future, int64_t time,
                                                        bool is_relative, bool *expired)
{
    static const weft_argument arguments[] = {
        {"future", offsetof(struct timeout, inner), WEFT_ARGUMENT_FUTURE},
        {"expired", offsetof(struct timeout, expired), WEFT_ARGUMENT_POINTER},
        {0},
    };
    static const weft_future_vtable vtable = {
        .poll = poll_timeout,
        .cancel = poll_timeout,
        .self.destroy = destroy_timeout,
        .result_of = get_result_type,
        .name = "weft_timeout",
        .arguments = arguments,
    };
    if (expired)
        *expired = false;
    disown(future);
    check_unstarted(future, vtable.name);
    struct timeout *timeout =
        likely(future) ? block_alloc(sizeof *timeout, alignof(struct timeout)) : nullptr;
    if (unlikely(!timeout)) {
        weft_discard_(future);
        return nullptr;
    }
    timeout->owner.header.vtable = &vtable;
    timeout->inner = future;
    timeout->result = get_future_result_type(future);
    timeout->expired = expired;
    timeout->timer.deadline = time;
    shared_init(&timeout->timer.state, TIMER_IDLE);
    timeout->cancel_status = 0;
    timeout->is_relative = is_relative;
    timeout->has_started = false;
    return check_new_future(&timeout->owner.header, weft_is_near_stack_(expired));
}

weft_future_header *weft_timeout_(weft_future_header *future, weft_duration duration, bool *expired)
{
    return create_timeout(future, duration, true, expired);
}

weft_future_header *weft_timeout_at_(weft_future_header *future, weft_instant deadline,
                                     bool *expired)
{
    return create_timeout(future, deadline.nanoseconds, false, expired);
}
