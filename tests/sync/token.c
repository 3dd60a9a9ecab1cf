/* Cancellation tokens. */
#include "harness.h"

TEST(cancellation_propagates_to_descendants_only)
{
    weft_token *root = new_cancel_token(nullptr);
    weft_token *branch = new_cancel_token(root), *sibling = new_cancel_token(root);
    weft_token *leaf = new_cancel_token(branch), *leaf_clone = weft_token_clone(leaf);
    struct probe on_leaf, on_sibling;
    ASSERT_PENDING(PROBE(&on_leaf, weft_token_wait(leaf_clone), nullptr));
    ASSERT_PENDING(PROBE(&on_sibling, weft_token_wait(sibling), nullptr));
    assert_swaps_wakers(&on_leaf, nullptr);
    weft_token_close(leaf);

    weft_token_cancel(branch);
    ASSERT_WOKEN(&on_leaf, nullptr, 0);
    ck_assert(!weft_token_is_cancelled(root) && !probe_is_woken(&on_sibling));
    ASSERT_STATUS(probe_cancel(&on_sibling, nullptr), -ECANCELED);
    weft_token *late_child = new_cancel_token(leaf_clone);
    ASSERT_OK(weft_wait(weft_token_wait(late_child), nullptr));

    weft_token *all[] = {root, branch, sibling, leaf_clone, late_child, nullptr};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        weft_token_close(all[i]);
}

constexpr int CHAIN_LENGTH = 100000;
static weft_token *chain[CHAIN_LENGTH];

static void use_long_chains(void)
{
    for (int i = 0; i < CHAIN_LENGTH; i++)
        chain[i] = new_cancel_token(i ? chain[i - 1] : nullptr);
    weft_token_cancel(chain[1]);
    ck_assert(weft_token_is_cancelled(chain[CHAIN_LENGTH - 1]));
    for (int i = 2; i < CHAIN_LENGTH; i++)
        weft_token_close(chain[i]);

    long baseline_blocks = get_live_block_count();
    weft_token *last = new_cancel_token(chain[0]);
    for (int i = 0; i < CHAIN_LENGTH; i++) {
        weft_token *next = new_cancel_token(last);
        weft_token_close(last);
        last = next;
    }
    ck_assert_int_le(get_live_block_count(), baseline_blocks + 2);
    ck_assert(!weft_token_is_cancelled(last));
    weft_token_cancel(chain[0]);
    ck_assert(weft_token_is_cancelled(last));
    weft_token_close(chain[0]);
    weft_token_close(chain[1]);
    weft_token_close(last);
}

TEST(a_long_chain_uses_bounded_stack_and_frees_closed_tokens)
{
    run_on_small_stack(use_long_chains);
}

TEST_ROUNDS(a_random_tree_agrees_with_a_model, 20)
{
    constexpr int NODE_COUNT = 300;
    uint64_t seed = (uint64_t)round;
    weft_token *tokens[NODE_COUNT] = {new_cancel_token(nullptr)};
    int parents[NODE_COUNT] = {0};
    bool cancelled[NODE_COUNT] = {false};
    for (int count = 1, steps = 0; count < NODE_COUNT && steps < 100000; steps++) {
        int index = (int)(next_random(&seed) % (uint32_t)count);
        uint32_t action = next_random(&seed) % 40;
        if (!tokens[index])
            continue;
        if (action == 0 && index) {
            weft_token_cancel(tokens[index]);
            cancelled[index] = true;
        } else if (action < 15 && count > 10) {
            weft_token_close(weft_take(tokens[index]));
        } else {
            parents[count] = index;
            tokens[count++] = new_cancel_token(tokens[index]);
        }
    }
    for (int i = 0; i < NODE_COUNT; i++) {
        cancelled[i] |= cancelled[parents[i]];
        ck_assert(!tokens[i] || weft_token_is_cancelled(tokens[i]) == cancelled[i]);
        weft_token_close(tokens[i]);
    }
}

static WEFT_ASYNC(void, spawn_tree_and_wait, ((weft_token *, stop, weft_token_close), (int, depth)),
                  weft_scope scope;)
{
    WEFT_SCOPE(&my->scope);
    for (int i = 0; i < 3 && my->depth; i++) {
        weft_token *middle = new_cancel_token(my->stop);
        weft_scope_spawn(&my->scope, spawn_tree_and_wait(new_cancel_token(middle), my->depth - 1));
        weft_token_close(middle);
    }
    WEFT_TRY(weft_token_wait(my->stop));
    WEFT_TRY(weft_scope_join(&my->scope));
}
WEFT_END

TEST_THREADED(cancellation_reaches_a_tree_that_is_still_growing)
{
    for (unsigned i = 0; i < 100; i++) {
        weft_token *stop = new_cancel_token(nullptr);
        weft_future(void) root_task =
            weft_spawn_on(runtime, spawn_tree_and_wait(weft_token_clone(stop), 5));
        usleep(i);
        weft_token_cancel(stop);
        weft_token_close(stop);
        ASSERT_OK(weft_wait(root_task, nullptr));
    }
}
