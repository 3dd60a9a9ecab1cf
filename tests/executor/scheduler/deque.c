#include "executor/scheduler/deque.h"

#include "harness.h"

#include <sched.h>

constexpr int THIEF_COUNT = 3;
constexpr int ITEM_COUNT = 1000000;

static reclaim_domain domain;
static reclaimer owner, thieves[THIEF_COUNT];
static struct deque deque;
static atomic_char take_counts[ITEM_COUNT];

static void set_up(bool has_thieves)
{
    weft__reclaim_init(&domain);
    weft__reclaim_register(&domain, &owner);
    for (int i = 0; i < THIEF_COUNT; i++)
        weft__reclaim_register(&domain, &thieves[i]);
    weft__deque_init(&deque, &owner, has_thieves);
}

static void tear_down(void)
{
    weft__deque_shrink(&deque);
    ck_assert(weft__reclaim_collect(&owner));
}

/* The deque never dereferences an item. */
static void *get_item(int i)
{
    return (void *)&take_counts[i];
}

static void push_range(int first, int end)
{
    for (int i = first; i < end; i++) {
        if (!deque_push(&deque, get_item(i)))
            ck_abort_msg("push %d failed", i);
    }
}

static bool record_take(void *taken)
{
    if (taken)
        atomic_fetch_add_explicit((atomic_char *)taken, 1, memory_order_relaxed);
    return taken;
}

static void assert_each_taken_once(int count)
{
    for (int i = 0; i < count; i++) {
        if (take_counts[i] != 1)
            ck_abort_msg("item %d was taken %d times", i, take_counts[i]);
    }
}

TEST_ROUNDS(both_ends_keep_their_order_across_growth, 2)
{
    set_up(round);
    push_range(0, 1000);
    for (int i = 0; i < 500; i++)
        ck_assert(deque_take_oldest(&deque) == get_item(i) &&
                  deque_take_newest(&deque) == get_item(999 - i));
    ck_assert(!deque_take_oldest(&deque) && !deque_take_newest(&deque));
    tear_down();
}

TEST(a_failed_growth_loses_nothing)
{
    set_up(true);
    push_range(0, DEQUE_INLINE_CAPACITY);
    limit_allocations(0);
    ck_assert(!deque_push(&deque, get_item(DEQUE_INLINE_CAPACITY)));
    while (record_take(deque_take_newest(&deque))) {
    }
    assert_each_taken_once(DEQUE_INLINE_CAPACITY);
}

TEST(a_stalled_thief_claims_nothing_stale_and_its_buffer_outlives_it)
{
    set_up(true);
    push_range(0, 300);
    void *batch;
    weft__reclaim_pin(&thieves[0]);
    struct deque_range range = weft__deque_peek(&deque, &batch, 1);
    ck_assert_ptr_eq(batch, get_item(0));
    long blocks = get_live_block_count();

    /* The owner wraps around, grows twice, empties, shrinks and refills. */
    for (int i = 300; i < 2000; i++) {
        record_take(deque_take_oldest(&deque));
        push_range(i, i + 1);
    }
    push_range(2000, 3500);
    while (record_take(deque_take_newest(&deque))) {
    }
    weft__deque_shrink(&deque);
    push_range(3500, 3600);
    for (int i = 0; i < 10; i++)
        ck_assert(!weft__reclaim_collect(&owner));
    ck_assert_int_eq(get_live_block_count(), blocks + 2);

    ck_assert_int_eq(weft__deque_claim(&deque, range), 0);
    weft__reclaim_unpin(&thieves[0]);
    while (record_take(deque_take_oldest(&deque))) {
    }
    assert_each_taken_once(3600);
    tear_down();
}

TEST(a_stalled_thief_claims_the_untaken_part_of_its_batch)
{
    set_up(true);
    push_range(0, 200);
    void *batch[10];
    struct deque_range range = weft__deque_peek(&deque, batch, 10);
    for (int i = 0; i < 3; i++)
        ck_assert_ptr_eq(deque_take_oldest(&deque), get_item(i));
    push_range(200, 1000);
    ck_assert_int_eq(weft__deque_claim(&deque, range), 7);
    ck_assert(batch[3] == get_item(3) && deque_take_oldest(&deque) == get_item(10));
    while (deque_take_oldest(&deque)) {
    }
    tear_down();
}

static atomic_bool owner_is_done;
static int64_t batch_limit;

static void *steal_until_done(void *self)
{
    while (!owner_is_done) {
        void *batch[16];
        weft__reclaim_pin(self);
        struct deque_range range = weft__deque_peek(&deque, batch, batch_limit);
        int64_t count = weft__deque_claim(&deque, range);
        weft__reclaim_unpin(self);
        for (int64_t i = range.count - count; i < range.count; i++)
            record_take(batch[i]);
    }
    return nullptr;
}

TEST_ROUNDS(each_item_is_taken_once_among_racing_thieves, 2)
{
    bool takes_newest = round;
    batch_limit = takes_newest ? 1 : 16;
    set_up(true);
    pthread_t threads[THIEF_COUNT];
    for (int i = 0; i < THIEF_COUNT; i++)
        threads[i] = start_thread(steal_until_done, &thieves[i]);

    uint64_t seed = 1;
    for (int next = 0; next < ITEM_COUNT;) {
        int burst = (int)(next_random(&seed) % (next_random(&seed) % 100 ? 4 : 3000));
        push_range(next, MIN(next + burst, ITEM_COUNT));
        next += burst;
        while (record_take(takes_newest ? deque_take_newest(&deque) : deque_take_oldest(&deque))) {
        }
        weft__deque_shrink(&deque);
    }
    owner_is_done = true;
    for (int i = 0; i < THIEF_COUNT; i++)
        pthread_join(threads[i], nullptr);
    assert_each_taken_once(ITEM_COUNT);
    tear_down();
}
