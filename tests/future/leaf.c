/* Leaf futures, with user-defined vtables. */
#include "harness.h"

static weft_context noop_context;

/* Succeeds at the second call of its `poll` or `cancel`. */
struct two_step {
    weft_future_header header;
    int call_count;
};

static int two_step_advance(struct two_step *self, const char *word, void *result)
{
    log_event(word);
    if (!self->call_count++)
        return WEFT_PENDING;
    *(token **)result = token_new(1);
    return 0;
}

static int two_step_poll(void *self, weft_context *, void *result)
{
    return two_step_advance(self, "poll", result);
}

static int two_step_cancel(void *self, weft_context *, void *result)
{
    return two_step_advance(self, "cancel", result);
}

static void two_step_destroy(void *)
{
    log_event("destroy");
}

static void destroy_token_result(void *value)
{
    token_free(*(token **)value);
}

static const weft_future_vtable two_step_vtable = {
    .poll = two_step_poll,
    .cancel = two_step_cancel,
    .self = WEFT_TYPE(struct two_step, two_step_destroy),
    .result = WEFT_TYPE(token *, destroy_token_result),
};

static weft_future(token *) two_step_new(const weft_future_vtable *vtable)
{
    return weft_as_future(token *, weft_future_new(vtable));
}

TEST(cancel_replaces_poll_and_may_still_succeed)
{
    weft_future(token *) future = two_step_new(&two_step_vtable);
    ASSERT_STATUS(weft_poll(future, &noop_context, nullptr), WEFT_PENDING);
    ASSERT_OK(weft_cancel(future, &noop_context, nullptr));
    ASSERT_EVENT_LOG("poll cancel destroy ~1");
}

TEST(without_cancel_a_leaf_is_destroyed_immediately)
{
    weft_future_vtable vtable = two_step_vtable;
    vtable.cancel = nullptr;
    weft_future(token *) future = two_step_new(&vtable);
    ASSERT_STATUS(weft_poll(future, &noop_context, nullptr), WEFT_PENDING);
    ASSERT_STATUS(weft_cancel(future, &noop_context, nullptr), -ECANCELED);
    weft_discard(two_step_new(&vtable));
    ASSERT_EVENT_LOG("poll destroy destroy");
}

TEST(a_leaf_may_use_caller_provided_storage)
{
    weft_future_vtable vtable = two_step_vtable;
    vtable.self.size = 0;
    struct two_step local = {{&vtable}, 1};
    ASSERT_OK(weft_poll(weft_as_future(token *, &local), &noop_context, nullptr));
    ASSERT_EVENT_LOG("poll destroy ~1");
}

/* Wraps a future of any type, and counts its polls. */
struct spy {
    weft_future_header header;
    weft_future(void) inner;
    int *poll_count;
};

static int spy_poll(void *self, weft_context *cx, void *result)
{
    struct spy *spy = self;
    ++*spy->poll_count;
    int status = weft_poll(spy->inner, cx, result);
    if (status != WEFT_PENDING)
        spy->inner = nullptr;
    return status;
}

static void spy_destroy(void *self)
{
    weft_discard(((struct spy *)self)->inner);
}

static weft_type spy_get_result_type(const void *self)
{
    return weft_result_type(((const struct spy *)self)->inner);
}

static weft_future(token *) spy_new(weft_future(token *) inner, int *poll_count)
{
    static const weft_future_vtable vtable = {
        .poll = spy_poll,
        .cancel = spy_poll,
        .self = WEFT_TYPE(struct spy, spy_destroy),
        .result_of = spy_get_result_type,
    };
    struct spy *spy = weft_future_new(&vtable);
    spy->inner = (weft_future(void))inner;
    spy->poll_count = poll_count;
    return weft_as_future(token *, spy);
}

TEST(a_wrapper_propagates_cancellation_and_the_result_type)
{
    int poll_count = 0;
    weft_future(token *) future = spy_new(two_step_new(&two_step_vtable), &poll_count);
    ASSERT_STATUS(weft_poll(future, &noop_context, nullptr), WEFT_PENDING);
    ASSERT_OK(weft_cancel(future, &noop_context, nullptr));
    ASSERT_EVENT_LOG("poll cancel destroy ~1");
    ck_assert_int_eq(poll_count, 2);
}

TEST_RUNTIMES(a_leaf_can_be_a_task)
{
    int poll_count = 0;
    token *result;
    ASSERT_OK(weft_block_on(runtime, spy_new(return_token(token_new(1)), &poll_count), &result));
    ASSERT_EVENT_LOG("");
    token_free(result);
    ASSERT_OK(weft_block_on(runtime, spy_new(return_token(token_new(2)), &poll_count), nullptr));
    ASSERT_EVENT_LOG("~1 ~2");
}

static WEFT_ASYNC((token *, token_free), recurse_through_wrappers, ((int, depth), (int *, poll_count)),
                  token *value;)
{
    WEFT_TRY(weft_yield());
    if (my->depth == 0)
        WEFT_RETURN(token_new(0));
    WEFT_TRY(my->value,
             spy_new(recurse_through_wrappers(my->depth - 1, my->poll_count), my->poll_count));
    WEFT_RETURN(my->value);
}
WEFT_END

TEST_RUNTIMES(more_pending_awaits_than_the_budget_still_make_progress)
{
    int poll_count = 0;
    ASSERT_OK(weft_block_on(runtime, recurse_through_wrappers(140, &poll_count), nullptr));
}

static int poll_checking_runtime(void *, weft_context *cx, void *)
{
    return weft_runtime_current() == cx->runtime ? 0 : -ENXIO;
}

TEST_RUNTIMES(the_current_runtime_of_a_leaf_is_its_contexts)
{
    weft_future_header leaf = {&(weft_future_vtable){.poll = poll_checking_runtime}};
    ASSERT_OK(weft_poll(weft_as_future(void, &leaf), &(weft_context){.runtime = runtime}, nullptr));
    ck_assert_ptr_null(weft_runtime_current());
}
