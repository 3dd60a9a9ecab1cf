/* Each item is taken exactly once, and its writes are visible. The inline buffer has two slots. */
#include "model.h"

#include "executor/scheduler/deque.h"

constexpr int ITEM_COUNT = 6;
enum item_state { ITEM_UNUSED, ITEM_PUSHED, ITEM_TAKEN };

static enum item_state items[ITEM_COUNT];
static int pushed_count;
static struct deque deque;
static reclaim_domain domain;
static reclaimer owner;

static void push_items(int count)
{
    while (count--) {
        items[pushed_count] = ITEM_PUSHED;
        CHECK(deque_push(&deque, &items[pushed_count++]));
    }
}

static bool mark_taken(enum item_state *item)
{
    if (item) {
        CHECK(*item == ITEM_PUSHED);
        *item = ITEM_TAKEN;
    }
    return item;
}

static void steal_batch(int64_t limit)
{
    reclaimer thief;
    void *batch[2];
    weft__reclaim_register(&domain, &thief);
    weft__reclaim_pin(&thief);
    struct deque_range range = weft__deque_peek(&deque, batch, limit);
    int64_t count = weft__deque_claim(&deque, range);
    weft__reclaim_unpin(&thief);
    for (int64_t i = range.count - count; i < range.count; i++)
        CHECK(mark_taken(batch[i]));
}

static void steal_one(void)
{
    steal_batch(1);
}

static void steal_twice(void)
{
    steal_batch(1);
    steal_batch(1);
}

static void steal_batches(void)
{
    steal_batch(2);
    steal_batch(2);
}

static void set_up(void)
{
    weft__reclaim_init(&domain);
    weft__reclaim_register(&domain, &owner);
    weft__deque_init(&deque, &owner, true);
}

static void tear_down(void)
{
    while (mark_taken(deque_take_oldest(&deque))) {
    }
    for (int i = 0; i < pushed_count; i++)
        CHECK(items[i] == ITEM_TAKEN);
    weft__deque_shrink(&deque);
    CHECK(weft__reclaim_collect(&owner));
}

static void take_newest(void)
{
    mark_taken(deque_take_newest(&deque));
}

static void take_oldest(void)
{
    mark_taken(deque_take_oldest(&deque));
}

MODEL(deque_last_items, .runs = 10000, .preemptions = 3)
{
    set_up();
    push_items(2);
    IN_PARALLEL(take_newest, steal_one, steal_one);
    tear_down();
}

static void push_and_pop(void)
{
    push_items(2);
    take_newest();
    push_items(1);
    take_newest();
}

MODEL(deque_pushes_and_pops, .runs = 20000, .preemptions = 1)
{
    set_up();
    IN_PARALLEL(push_and_pop, steal_twice, steal_one);
    tear_down();
}

static void grow_twice(void)
{
    push_items(5);
    take_newest();
}

MODEL(deque_growth, .runs = 5000, .preemptions = 2)
{
    set_up();
    IN_PARALLEL(grow_twice, steal_twice);
    tear_down();
}

static void wrap_shrink_and_refill(void)
{
    push_items(3);
    take_oldest();
    take_oldest();
    weft__deque_shrink(&deque);
    push_items(2);
    take_oldest();
    push_items(1);
}

MODEL(deque_batches_and_shrinking, .runs = 10000, .preemptions = 1)
{
    set_up();
    IN_PARALLEL(wrap_shrink_and_refill, steal_batches, steal_one);
    tear_down();
}
