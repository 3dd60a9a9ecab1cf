/* The workloads that exercise locks and events. */
#include "workloads.h"

#include <stdlib.h>

typedef weft_once(uint64_t) cell;

/* What the tasks of one workload contend for. */
struct arena {
    uint64_t tasks;
    weft_mutex mutex;
    weft_rwlock rwlock;
    weft_semaphore semaphore;
    weft_barrier barrier;
    weft_cond cond;
    cell *cells;
    uint64_t shared;
    uint64_t value; /* is added to the check */
};

/* Does its share of the operations, and gives its part of the check value. */
typedef weft_future(uint64_t) contender(struct arena *arena, uint64_t times);

static WEFT_ASYNC(uint64_t, contend,
                  ((uint64_t, size), (uint64_t, tasks), (contender *, task), (cell *, cells, free)),
                  struct arena arena; weft_scope scope; uint64_t joined, value, sum;)
{
    my->arena = (struct arena){.tasks = my->tasks, .cells = my->cells};
    WEFT_CHECK(weft_semaphore_add(&my->arena.semaphore, 4));
    WEFT_CHECK(weft_barrier_init(&my->arena.barrier, my->tasks));
    WEFT_SCOPE(&my->scope, .keep_results = true);
    for (uint64_t i = 0; i < my->tasks; i++)
        weft_scope_spawn(&my->scope, my->task(&my->arena, (my->size + i) / my->tasks));
    for (; my->joined < my->tasks; my->joined++) {
        WEFT_TRY(my->value, weft_scope_next(uint64_t, &my->scope));
        my->sum += my->value;
    }
    WEFT_RETURN(my->sum + my->arena.value);
}
WEFT_END

#define DEFINE_CONTENTION_WORKLOADS(name, task)                                                    \
    weft_future(uint64_t) bench_##name(uint64_t size)                                              \
    {                                                                                              \
        return contend(size, CONTENDER_COUNT, task, nullptr);                                      \
    }                                                                                              \
    weft_future(uint64_t) bench_##name##_solo(uint64_t size)                                       \
    {                                                                                              \
        return contend(size, 1, task, nullptr);                                                    \
    }

static WEFT_ASYNC(uint64_t, increment, ((struct arena *, arena), (uint64_t, times)),
                  ((weft_guard, guard, weft_guard_release)))
{
    while (my->times--) {
        WEFT_TRY(weft_lock(&my->arena->mutex, &my->guard));
        my->arena->value++;
        weft_guard_release(&my->guard);
    }
    WEFT_RETURN(0);
}
WEFT_END

DEFINE_CONTENTION_WORKLOADS(mutex, increment)

static WEFT_ASYNC(uint64_t, mostly_read, ((struct arena *, arena), (uint64_t, times)),
                  ((weft_guard, guard, weft_guard_release)),
                  uint64_t i, sum;)
{
    for (; my->i < my->times; my->i++) {
        if (my->i % 8 == 0) {
            WEFT_TRY(weft_write_lock(&my->arena->rwlock, &my->guard));
            my->arena->shared = 1;
        } else {
            WEFT_TRY(weft_read_lock(&my->arena->rwlock, &my->guard));
        }
        my->sum += my->arena->shared;
        weft_guard_release(&my->guard);
    }
    WEFT_RETURN(my->sum);
}
WEFT_END

DEFINE_CONTENTION_WORKLOADS(rwlock, mostly_read)

static WEFT_ASYNC(uint64_t, hold_permit, ((struct arena *, arena), (uint64_t, times)),
                  ((weft_guard, guard, weft_guard_release)),
                  uint64_t done;)
{
    for (; my->done < my->times; my->done++) {
        WEFT_TRY(weft_acquire(&my->arena->semaphore, 1, &my->guard));
        if (my->arena->tasks > 1)
            WEFT_TRY(weft_yield());
        weft_guard_release(&my->guard);
    }
    WEFT_RETURN(my->done);
}
WEFT_END

DEFINE_CONTENTION_WORKLOADS(semaphore, hold_permit)

static WEFT_ASYNC(uint64_t, wait_at_barrier, ((struct arena *, arena), (uint64_t, times)),
                  bool is_last; uint64_t leader_count;)
{
    while (my->times--) {
        WEFT_TRY(my->is_last, weft_barrier_wait(&my->arena->barrier));
        my->leader_count += my->is_last;
    }
    WEFT_RETURN(my->leader_count);
}
WEFT_END

weft_future(uint64_t) bench_barrier(uint64_t size)
{
    return contend(size - size % CONTENDER_COUNT, CONTENDER_COUNT, wait_at_barrier, nullptr);
}

weft_future(uint64_t) bench_barrier_solo(uint64_t size)
{
    return contend(size, 1, wait_at_barrier, nullptr);
}

/* ---- cond: two tasks alternate ---- */

static WEFT_ASYNC(uint64_t, alternate_on_cond, ((struct arena *, arena), (uint64_t, times)),
                  ((weft_guard, guard, weft_guard_release)),
                  uint64_t parity;)
{
    WEFT_TRY(weft_lock(&my->arena->mutex, &my->guard));
    my->parity = my->arena->shared++;
    while (my->times--) {
        while (my->arena->value % 2 != my->parity)
            WEFT_TRY(weft_cond_wait(&my->arena->cond, &my->guard));
        my->arena->value++;
        weft_cond_notify_one(&my->arena->cond);
    }
    WEFT_RETURN(0);
}
WEFT_END

weft_future(uint64_t) bench_cond(uint64_t size)
{
    return contend(size - size % 2, 2, alternate_on_cond, nullptr);
}

/* ---- once and once_solo ---- */

static WEFT_ASYNC(uint64_t, make, ((uint64_t, value), (bool, is_slow)))
{
    if (my->is_slow)
        WEFT_TRY(weft_yield());
    WEFT_RETURN(my->value);
}
WEFT_END

static WEFT_ASYNC(uint64_t, visit_cells, ((struct arena *, arena), (uint64_t, times)),
                  uint64_t i, *value, sum;)
{
    for (; my->i < my->times; my->i++) {
        WEFT_TRY(my->value, weft_once_get_or_make(&my->arena->cells[my->i], make(my->i, true)));
        my->sum += *my->value;
    }
    WEFT_RETURN(my->sum);
}
WEFT_END

weft_future(uint64_t) bench_once(uint64_t size)
{
    cell *cells = calloc(size / CONTENDER_COUNT + 1, sizeof *cells);
    return cells ? contend(size - size % CONTENDER_COUNT, CONTENDER_COUNT, visit_cells, cells)
                 : nullptr;
}

WEFT_ASYNC(uint64_t, bench_once_solo, ((uint64_t, size)), cell cell; uint64_t i, *value, sum;)
{
    for (; my->i < my->size; my->i++) {
        my->cell = (cell){0};
        WEFT_TRY(my->value, weft_once_get_or_make(&my->cell, make(my->i, false)));
        my->sum += *my->value;
    }
    WEFT_RETURN(my->sum);
}
WEFT_END

/* ---- notify and notify_solo ---- */

static WEFT_ASYNC(void, answer, ((weft_notify *, ping), (weft_notify *, pong)))
{
    for (;;) {
        WEFT_TRY(weft_notify_wait(my->ping));
        weft_notify_one(my->pong);
    }
}
WEFT_END

static WEFT_ASYNC(uint64_t, send_notifications,
                  ((weft_notify *, ping), (weft_notify *, pong), (uint64_t, size)),
                  uint64_t done;)
{
    for (; my->done < my->size; my->done++) {
        weft_notify_one(my->ping);
        WEFT_TRY(weft_notify_wait(my->pong));
    }
    WEFT_RETURN(my->done);
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_notify, ((uint64_t, size)),
           weft_notify ping, pong; weft_scope scope; uint64_t done;)
{
    WEFT_SCOPE(&my->scope);
    weft_scope_spawn(&my->scope, answer(&my->ping, &my->pong));
    WEFT_TRY(my->done, send_notifications(&my->ping, &my->pong, my->size));
    WEFT_RETURN(my->done);
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_notify_solo, ((uint64_t, size)), weft_notify notify; uint64_t done;)
{
    WEFT_TRY(my->done, send_notifications(&my->notify, &my->notify, my->size));
    WEFT_RETURN(my->done);
}
WEFT_END

/* ---- wait_group ---- */

static WEFT_ASYNC(void, mark_done, ((weft_wait_group *, group, weft_wait_group_done)))
{
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_wait_group, ((uint64_t, size)),
           weft_wait_group group; weft_scope scope; uint64_t done;)
{
    WEFT_SCOPE(&my->scope);
    while (my->done < my->size) {
        for (int i = 0; i < CONTENDER_COUNT && my->done < my->size; i++, my->done++) {
            WEFT_CHECK(weft_wait_group_add(&my->group, 1));
            weft_scope_spawn(&my->scope, mark_done(&my->group));
        }
        WEFT_TRY(weft_wait_group_wait(&my->group));
    }
    WEFT_RETURN(my->done);
}
WEFT_END
