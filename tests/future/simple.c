/* Ready, failed, pending and poll-function futures. */
#include "harness.h"

static weft_context noop_context;

struct point {
    long x, y, z;
};

static int count_to_three(void *count, weft_context *cx, void *result)
{
    weft_waker_wake_by_ref(cx->waker);
    *(int *)result = ++*(int *)count;
    return *(int *)count < 3 ? WEFT_PENDING : 0;
}

TEST(simple_futures_return_their_documented_status)
{
    struct point point;
    ASSERT_OK(weft_poll(weft_ready(struct point, (struct point){1, 2, 3}), &noop_context, &point));
    ck_assert(point.x == 1 && point.z == 3);
    ASSERT_OK(weft_poll(weft_ready(void), &noop_context, nullptr));
    ASSERT_STATUS(weft_poll(weft_failed(struct point, -EIO), &noop_context, &point), -EIO);
    ASSERT_STATUS(weft_cancel(weft_ready(int, 1), &noop_context, nullptr), -ECANCELED);

    weft_future(int) pending = weft_pending(int);
    ASSERT_PENDING(weft_poll(pending, &noop_context, nullptr));
    ASSERT_STATUS(weft_cancel(pending, &noop_context, nullptr), -ECANCELED);

    int count = 0, value;
    ASSERT_OK(weft_wait(weft_poll_fn(int, count_to_three, &count), &value));
    ck_assert_int_eq(value, 3);
}
