/* A range is halved until it fits the grain. Each thread adapts its grain by timing its ranges. */
#include "base/thread_context.h"
#include "parallel/grain.h"
#include "parallel/status.h"

#include <weft/time.h>

/* A range should amortize a fork and a clock read, yet allow prompt stealing and cancellation. */
constexpr weft_duration MIN_RANGE_DURATION = WEFT_MICROSECONDS(2);
constexpr weft_duration MAX_RANGE_DURATION = WEFT_MICROSECONDS(20);
/* While ranges of `max_grain` take less than MIN_RANGE_DURATION, one in this many is timed. */
constexpr unsigned TIMING_INTERVAL = 8;

struct loop {
    weft_range_function *body;
    void *user;
    size_t max_grain;
    loop_status status;
};

/* Only the thread that created it may access it. */
struct grain_tuner {
    const void *thread;
    size_t grain;
    unsigned untimed_remaining;
};

static void run_body(struct loop *loop, size_t begin, size_t end, struct grain_tuner *tuner)
{
    DEBUG_ASSERT(begin < end && end - begin <= loop->max_grain);
    bool is_timed = !tuner->untimed_remaining && loop->max_grain > 1;
    weft_instant start = is_timed ? weft_now() : weft_never();
    record_status(&loop->status, loop->body(loop->user, begin, end), "weft_parallel_for");
    if (!is_timed) {
        tuner->untimed_remaining -= tuner->untimed_remaining != 0;
        return;
    }
    weft_duration elapsed = weft_between(start, weft_now());
    if (elapsed > MAX_RANGE_DURATION)
        tuner->grain = MAX((end - begin) * MAX_RANGE_DURATION / 2 / (size_t)elapsed, 1);
    else if (elapsed < MIN_RANGE_DURATION && tuner->grain < loop->max_grain)
        tuner->grain = MIN(2 * tuner->grain, loop->max_grain);
    else if (elapsed < MIN_RANGE_DURATION)
        tuner->untimed_remaining = TIMING_INTERVAL - 1;
}

static WEFT_FORKABLE(void, run_range,
                     ((struct loop *, loop), (size_t, begin), (size_t, end),
                      (struct grain_tuner *, tuner)));

static void run_range(struct loop *loop, size_t begin, size_t end, struct grain_tuner *tuner)
{
    struct grain_tuner local_tuner = {.thread = get_thread_context()->forks, .grain = 1};
    if (!tuner || tuner->thread != local_tuner.thread)
        tuner = &local_tuner;
    if (should_stop(&loop->status))
        return;
    if (end - begin <= tuner->grain) {
        run_body(loop, begin, end, tuner);
        return;
    }
    size_t middle = begin + (end - begin) / 2;
    WEFT_FORK(right, run_range, loop, middle, end, tuner);
    run_range(loop, begin, middle, tuner);
    WEFT_JOIN(right);
}

/* The cost per index may rise abruptly, so a range is limited to a small fraction of the loop. */
constexpr struct grain_limits limits = {
    .default_size = 512, .min_range_count = 16, .max_range_count = 256, .max_size = 8192};

WEFT_ASYNC(void, weft_parallel_for,
           ((size_t, begin), (size_t, end), (weft_range_function *, body), (void *, user)),
           struct loop loop;)
{
    if (my->end <= my->begin) {
        WEFT_CHECK(my->end < my->begin ? -EINVAL : 0);
        WEFT_RETURN();
    }
    my->loop.body = my->body;
    my->loop.user = my->user;
    my->loop.max_grain = choose_grain(limits, my->end - my->begin);
    WEFT_TRY(weft_compute(run_range, &my->loop, my->begin, my->end, nullptr));
}
WEFT_FINALLY
{
    WEFT_REPORT(shared_load(&my->loop.status, relaxed));
}
WEFT_END
