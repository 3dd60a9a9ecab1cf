#include "future/future.h"

struct yield {
    weft_future_header header;
    bool has_yielded;
};

static int yield_poll(void *self, weft_context *cx, void *)
{
    struct yield *yield = self;
    if (yield->has_yielded)
        return leaf_succeed(yield, sizeof *yield);
    yield->has_yielded = true;
    weft_waker_wake_by_ref(cx->waker);
    return WEFT_PENDING;
}

weft_future(void) weft_yield(void)
{
    static const weft_future_vtable vtable = {
        .poll = yield_poll,
        .self = WEFT_TYPE(struct yield, nullptr),
        .name = "weft_yield",
    };
    return WEFT_TYPED_(void, leaf_new(&vtable));
}
