/* Items are not reused within a round, so a double release is detected without a sanitizer. */
#include "soak.h"

static item items[2 * STEPS_PER_ROUND * MAX_ITEMS_PER_STEP];
static atomic_long item_count;

item *item_new(size_t number)
{
    size_t index = (size_t)add_relaxed(&item_count, 1) - 1;
    EXPECT(index < COUNT_OF(items));
    items[index].number = number;
    return &items[index];
}

static void release_item(item *self, enum item_state state)
{
    self->number = SIZE_MAX;
    int previous_state = atomic_exchange_explicit(&self->state, (int)state, memory_order_relaxed);
    EXPECT_EQUAL(previous_state, ITEM_LIVE);
}

void item_receive(item *self)
{
    release_item(self, ITEM_RECEIVED);
}

void item_release_unsent(item *self)
{
    release_item(self, ITEM_UNSENT);
}

void item_destroy(item *self)
{
    release_item(self, ITEM_DESTROYED);
}

WEFT_DEFINE_TYPE(item_pointer, item *, item_destroy);
const weft_type *const item_type = &item_pointer;

void verify_items(void)
{
    for (long i = atomic_exchange(&item_count, 0); i-- > 0;)
        EXPECT(atomic_exchange(&items[i].state, ITEM_LIVE) != ITEM_LIVE);
}
