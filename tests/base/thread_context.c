/* Entering and leaving nested thread bindings. */
#include "base/thread_context.h"

#include "base/memory.h"
#include "harness.h"

/* Returns a binding with distinct pointers, none of which is dereferenced. */
static struct thread_binding make_binding(int index)
{
    static max_align_t targets[2][4];
    static struct block_cache caches[2];
    return (struct thread_binding){
        .cache = &caches[index],
        .drive = (void *)&targets[index][0],
        .scheduler = (void *)&targets[index][1],
        .runtime = (void *)&targets[index][2],
        .virtual_clock = (void *)&targets[index][3],
    };
}

static void assert_binding(struct thread_binding expected)
{
    const struct thread_context *thread = get_thread_context();
    ck_assert_ptr_eq(thread->cache, expected.cache);
    ck_assert_ptr_eq(thread->drive, expected.drive);
    ck_assert_ptr_eq(thread->scheduler, expected.scheduler);
    ck_assert_ptr_eq(thread->runtime, expected.runtime);
    ck_assert_ptr_eq(thread->virtual_clock, expected.virtual_clock);
}

TEST(leaving_a_nested_binding_restores_the_outer_one)
{
    const struct thread_binding initial = {.cache = get_thread_context()->cache};
    struct thread_binding saved_initial = weft__thread_enter(make_binding(0));
    assert_binding(make_binding(0));
    struct thread_binding saved_outer = weft__thread_enter(make_binding(1));
    assert_binding(make_binding(1));
    weft__thread_leave(saved_outer);
    assert_binding(make_binding(0));
    weft__thread_leave(saved_initial);
    assert_binding(initial);
}

TEST(an_empty_binding_clears_every_field_except_the_cache)
{
    struct thread_binding saved_initial = weft__thread_enter(make_binding(0));
    struct thread_binding saved_outer = weft__thread_enter((struct thread_binding){});
    assert_binding((struct thread_binding){.cache = make_binding(0).cache});
    weft__thread_leave(saved_outer);
    assert_binding(make_binding(0));
    weft__thread_leave(saved_initial);
}

TEST(a_cache_created_inside_a_binding_without_one_is_kept)
{
    struct block_cache *initial_cache = get_thread_context()->cache;
    struct thread_binding saved_initial = weft__thread_enter((struct thread_binding){});
    get_thread_context()->cache = make_binding(0).cache;
    weft__thread_leave(saved_initial);
    assert_binding((struct thread_binding){.cache = make_binding(0).cache});
    get_thread_context()->cache = initial_cache;
}
