/*
 * Cancellation tokens. The root's `tree_lock` guards the structure of a tree, and the root lives as
 * long as any descendant. Each token's `lock` guards its waiters, and is acquired after
 * `tree_lock`.
 *
 * A closed token other than the root stays in the tree only while it has two or more children, so a
 * tree has at most twice as many nodes as open tokens.
 */
#include "sync/wait_queue.h"

#include <weft/token.h>

struct weft_token {
    SHARED(size_t) reference_count;
    weft_token *root;

    struct lock lock;          /* guards `is_cancelled` and `waiters` */
    SHARED(bool) is_cancelled; /* set under both locks, and also read under neither */
    struct wait_queue waiters;

    struct lock tree_lock; /* the root's guards the following fields of every token */
    bool is_closed;
    weft_token *parent;
    CK_LIST_HEAD(, weft_token) children;
    CK_LIST_ENTRY(weft_token) siblings;
};

struct token_wait {
    struct waiter waiter;
    weft_token *token;
};

static void add_child(weft_token *parent, weft_token *child)
{
    ASSERT_LOCK_HELD(&parent->root->tree_lock);
    child->parent = parent;
    CK_LIST_INSERT_HEAD(&parent->children, child, siblings);
}

int weft_token_new(weft_token **made, weft_token *parent)
{
    weft_token *token = *made = block_alloc(sizeof *token, alignof(weft_token));
    if (!token)
        return -ENOMEM;
    *token = (weft_token){.reference_count = 1, .root = parent ? parent->root : token};
    if (parent) {
        lock_acquire(&token->root->tree_lock);
        shared_init(&token->is_cancelled, weft_token_is_cancelled(parent));
        add_child(parent, token);
        lock_release(&token->root->tree_lock);
    }
    return 0;
}

weft_token *weft_token_clone(weft_token *token)
{
    /* Relaxed: the caller already holds a reference. */
    [[maybe_unused]] size_t previous = shared_add(&token->reference_count, 1, relaxed);
    DEBUG_ASSERT(previous > 0);
    return token;
}

/* Returns true if it removed `token` from the tree, in which case the caller must free it. */
static bool try_unlink(weft_token *token)
{
    ASSERT_LOCK_HELD(&token->root->tree_lock);
    weft_token *child = CK_LIST_FIRST(&token->children);
    if (!token->is_closed || (child && (!token->parent || CK_LIST_NEXT(child, siblings))))
        return false;
    if (child)
        add_child(token->parent, child);
    if (token->parent)
        CK_LIST_REMOVE(token, siblings);
    return true;
}

void weft_token_close(weft_token *token)
{
    if (!token)
        return;
    /* acq_rel pairs with itself: the last decrement acquires every earlier one. */
    size_t previous = shared_sub(&token->reference_count, 1, acq_rel);
    DEBUG_ASSERT(previous > 0);
    if (previous != 1)
        return;
    struct lock *tree_lock = &token->root->tree_lock;
    lock_acquire(tree_lock);
    token->is_closed = true;
    weft_token *first_retained = token;
    while (first_retained && try_unlink(first_retained))
        first_retained = first_retained->parent;
    lock_release(tree_lock);

    while (token != first_retained) {
        weft_token *parent = token->parent;
        block_free(token, sizeof *token, alignof(weft_token));
        token = parent;
    }
}

bool weft_token_is_cancelled(weft_token *token)
{
    return shared_load(&token->is_cancelled, acquire); /* pairs with mark_cancelled */
}

/* Returns false if `token`, and therefore every descendant, was already cancelled. */
static bool mark_cancelled(weft_token *token, struct wake_list *wakes)
{
    ASSERT_LOCK_HELD(&token->root->tree_lock);
    if (weft_token_is_cancelled(token))
        return false;
    lock_acquire(&token->lock);
    shared_store(&token->is_cancelled, true, release); /* pairs with weft_token_is_cancelled */
    wait_queue_wake_all(&token->waiters, WAITER_GRANTED, wakes);
    lock_release(&token->lock);
    return true;
}

void weft_token_cancel(weft_token *token)
{
    struct lock *tree_lock = &token->root->tree_lock;
    struct wake_list wakes;
    lock_with_wake_list(tree_lock, &wakes);
    /* An iterative preorder traversal, which skips subtrees that are already cancelled. */
    for (weft_token *current = token; current;) {
        weft_token *child =
            mark_cancelled(current, &wakes) ? CK_LIST_FIRST(&current->children) : nullptr;
        while (!child && current != token && !CK_LIST_NEXT(current, siblings))
            current = current->parent;
        current = child || current == token ? child : CK_LIST_NEXT(current, siblings);
    }
    unlock_and_wake(tree_lock, &wakes);
}

static int check_cancelled(struct waiter *waiter, void *, struct wake_list *)
{
    return weft_token_is_cancelled(((struct token_wait *)waiter)->token) ? 0 : WEFT_PENDING;
}

static int token_wait_poll(void *self, weft_context *cx, void *made)
{
    weft_token *token = ((struct token_wait *)self)->token;
    return waiter_poll(self, &token->lock, &token->waiters, check_cancelled, false, cx, made);
}

static void token_wait_destroy(void *self)
{
    weft_token *token = ((struct token_wait *)self)->token;
    waiter_deregister(self, &token->lock, &token->waiters, nullptr);
}

weft_future(void) weft_token_wait(weft_token *token)
{
    static const weft_future_vtable vtable = {
        .poll = token_wait_poll,
        .self = WEFT_TYPE(struct token_wait, token_wait_destroy),
        .name = "weft_token_wait",
    };
    return WEFT_TYPED_(void, waiter_new(&vtable, token));
}
