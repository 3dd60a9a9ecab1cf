/* The workloads that exercise combinators, cancellation and other control flow. */
#include "workloads.h"

constexpr int JOIN_WIDTH = 1000;
constexpr int TINY_LOOP = 64;

static WEFT_ASYNC(uint64_t, after_yield, ((uint64_t, value)))
{
    WEFT_TRY(weft_yield());
    WEFT_RETURN(my->value);
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_join, ((uint64_t, size)),
           weft_slot(uint64_t) first, second; uint64_t i, sum;)
{
    for (; my->i < my->size; my->i++) {
        WEFT_TRY(weft_join(weft_into(&my->first, after_yield(my->i)),
                           weft_into(&my->second, after_yield(0))));
        my->sum += my->first.value + my->second.value;
    }
    WEFT_RETURN(my->sum);
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_join_all, ((uint64_t, size)),
           weft_future(uint64_t) arms[JOIN_WIDTH]; uint64_t results[JOIN_WIDTH], first, count, sum;)
{
    for (; my->first < my->size; my->first += my->count) {
        for (my->count = 0; my->count < JOIN_WIDTH && my->first + my->count < my->size; my->count++)
            my->arms[my->count] = after_yield(my->first + my->count);
        WEFT_TRY(weft_try_join_all(my->arms, my->count, my->results));
        for (uint64_t i = 0; i < my->count; i++)
            my->sum += my->results[i];
    }
    WEFT_RETURN(my->sum);
}
WEFT_END

static WEFT_ASYNC(void, announce_and_wait, ((weft_notify *, has_started)))
{
    weft_notify_one(my->has_started);
    WEFT_TRY(weft_pending(void));
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_cancel, ((uint64_t, size)),
           ((weft_future(void), task)),
           uint64_t i, cancelled; int status;)
{
    static weft_notify has_started;
    for (; my->i < my->size; my->i++) {
        my->task = weft_spawn(announce_and_wait(&has_started));
        WEFT_TRY(weft_notify_wait(&has_started));
        weft_task_cancel(my->task);
        WEFT_AWAIT(my->status, my->task);
        my->cancelled += my->status == -ECANCELED;
    }
    WEFT_RETURN(my->cancelled);
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_token, ((uint64_t, size)),
           ((weft_token *, parent, weft_token_close), (weft_token *, child, weft_token_close)),
           uint64_t done;)
{
    WEFT_CHECK(weft_token_new(&my->parent, nullptr));
    for (; my->done < my->size; my->done++) {
        WEFT_CHECK(weft_token_new(&my->child, my->parent));
        weft_token_cancel(my->child);
        WEFT_TRY(weft_token_wait(my->child));
        weft_token_close(weft_take(my->child));
    }
    WEFT_RETURN(my->done);
}
WEFT_END

static weft_local(uint64_t) request;

static WEFT_ASYNC(uint64_t, read_local, ())
{
    WEFT_TRY(weft_yield());
    WEFT_RETURN(*weft_local_get(&request));
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_local, ((uint64_t, size)), uint64_t i, value, sum;)
{
    for (; my->i < my->size; my->i++) {
        WEFT_TRY(my->value, weft_with_local(&request, my->i, read_local()));
        my->sum += my->value;
    }
    WEFT_RETURN(my->sum);
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_completion, ((uint64_t, size)),
           weft_future(uint64_t) future; uint64_t i, value, sum;)
{
    for (; my->i < my->size; my->i++) {
        {
            weft_completion(uint64_t) completion;
            WEFT_CHECK(weft_completion_new(&completion, &my->future, nullptr));
            weft_complete(completion, &(uint64_t){my->i});
        }
        WEFT_TRY(my->value, my->future);
        my->sum += my->value;
    }
    WEFT_RETURN(my->sum);
}
WEFT_END

static int count_indices(void *total, size_t begin, size_t end)
{
    __atomic_fetch_add((uint64_t *)total, end - begin, __ATOMIC_RELAXED);
    return 0;
}

WEFT_ASYNC(uint64_t, bench_tiny_loop, ((uint64_t, size)), uint64_t i, total;)
{
    for (; my->i < my->size; my->i++)
        WEFT_TRY(weft_parallel_for(0, TINY_LOOP, count_indices, &my->total));
    WEFT_RETURN(my->total / TINY_LOOP);
}
WEFT_END
