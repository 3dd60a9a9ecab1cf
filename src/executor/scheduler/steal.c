#include "executor/scheduler/steal.h"

#include "executor/scheduler/worker.h"

constexpr int64_t MAX_BATCH_SIZE = 128;
constexpr int64_t MAX_BATCH_SIZE_WITHOUT_CREDIT = 4;
/* A worker's only queued task is left to it for this long. */
constexpr weft_duration SINGLE_TASK_GRACE_PERIOD = 500;
/* What a steal costs the two workers in cache misses. */
constexpr weft_duration COST_PER_TASK = 200;
constexpr weft_duration COST_PER_STEAL = 300;
/* A stolen task that contends with another worker for a lock slows both down. */
constexpr weft_duration COST_PER_COLLISION = WEFT_MICROSECONDS(5);
/* The bound on a thief's credit, in both directions. */
constexpr weft_duration CREDIT_LIMIT = WEFT_MICROSECONDS(4);

static bool is_top_unchanged(struct deque *deque)
{
    int64_t top = deque_get_top(deque);
    spin_for(SINGLE_TASK_GRACE_PERIOD);
    return deque_get_top(deque) == top;
}

/* Returns how many of the oldest tasks it put in `batch`, from `*first_index` on. */
static int64_t take_batch(struct deque *deque, enum run_queue queue, int64_t max_count,
                          void **batch, int64_t *first_index)
{
    if (queue == QUEUE_FIFO) {
        struct deque_range range = weft__deque_peek(deque, batch, max_count);
        int64_t count = weft__deque_claim(deque, range);
        *first_index = range.count - count;
        return count;
    }
    int64_t count = 0;
    while (count < max_count && weft__deque_claim(deque, weft__deque_peek(deque, &batch[count], 1)))
        count++;
    *first_index = 0;
    return count;
}

static bool steal_from(struct worker *thief, struct worker *victim, enum run_queue queue)
{
    struct deque *deque = &victim->queues[queue];
    int64_t size = deque_get_size(deque);
    if (!size || (worker_count_queued(victim) <= 1 && !is_top_unchanged(deque)))
        return false;

    int64_t limit = thief->steal.credit > 0 ? MAX_BATCH_SIZE : MAX_BATCH_SIZE_WITHOUT_CREDIT;
    void *batch[MAX_BATCH_SIZE];
    int64_t first_index;
    weft__reclaim_pin(&thief->reclaimer);
    int64_t count = take_batch(deque, queue, MIN((size + 1) / 2, limit), batch, &first_index);
    weft__reclaim_unpin(&thief->reclaimer);

    for (int64_t i = 0; i < count; i++)
        worker_push_without_unpark(thief, batch[first_index + i], queue);
    thief->steal.batch_size = count;
    return count > 0;
}

bool weft__steal_tasks(struct worker *thief)
{
    struct scheduler *scheduler = thief->context.scheduler;
    struct steal_state *state = &thief->steal;
    for (unsigned i = 0; i < scheduler->worker_count; i++) {
        struct worker *victim = &scheduler->workers[state->next_victim];
        state->next_victim =
            state->next_victim + 1 < scheduler->worker_count ? state->next_victim + 1 : 0;
        if (victim != thief &&
            (steal_from(thief, victim, QUEUE_FIFO) || steal_from(thief, victim, QUEUE_LIFO))) {
            state->batch_time = weft_now().nanoseconds;
            state->collisions_before_batch = get_thread_context()->lock_collision_count;
            increment_counter(&thief->steal_count, 1);
            increment_counter(&thief->stolen_task_count, (uint64_t)state->batch_size);
            return true;
        }
    }
    return false;
}

bool weft__is_stealing_profitable(struct steal_state *state, int64_t now)
{
    if (!state->batch_size)
        return true;
    unsigned collision_count =
        get_thread_context()->lock_collision_count - state->collisions_before_batch;
    weft_duration cost =
        COST_PER_STEAL + state->batch_size * COST_PER_TASK + collision_count * COST_PER_COLLISION;
    state->batch_size = 0;
    state->credit = MIN(state->credit + now - state->batch_time - cost, CREDIT_LIMIT);
    if (state->credit > -CREDIT_LIMIT)
        return true;
    state->credit = 0;
    return false;
}

bool weft__has_stealable_tasks(struct scheduler *scheduler)
{
    for (unsigned i = 0; i < scheduler->worker_count; i++) {
        if (worker_count_queued(&scheduler->workers[i]) > 1)
            return true;
    }
    return false;
}
