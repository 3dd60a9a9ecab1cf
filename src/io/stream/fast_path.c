#include "io/stream/fast_path.h"

#include "future/nesting.h"

/* Replaces a fast path in its block, and delegates to the slow path. */
struct [[gnu::may_alias]] fallback {
    weft_future_header header;
    const struct fast_path_kind *kind;
    weft_future_header *slow_path;
};

static int fallback_poll(void *self, weft_context *cx, void *result)
{
    struct fallback *fallback = self;
    int status = poll_nested(fallback->slow_path, cx, result);
    if (status != WEFT_PENDING)
        fallback->slow_path = nullptr;
    return status;
}

static void fallback_destroy(void *self)
{
    weft_discard_(((struct fallback *)self)->slow_path);
}

static weft_type fallback_get_result_type(const void *self)
{
    return ((const struct fallback *)self)->kind->vtable.result;
}

int weft__fast_path_fall_back(struct fast_path *fast_path, weft_context *cx, void *result)
{
    static const weft_argument arguments[] = {
        {"future", offsetof(struct fallback, slow_path), WEFT_ARGUMENT_FUTURE},
        {0},
    };
    static const weft_future_vtable vtable = {
        .poll = fallback_poll,
        .cancel = fallback_poll,
        .self = WEFT_TYPE(struct fast_path, fallback_destroy),
        .result_of = fallback_get_result_type,
        .name = "a buffered read or write",
        .arguments = arguments,
    };
    const struct fast_path_kind *kind = (const struct fast_path_kind *)fast_path->header.vtable;
    /* Skips the argument check: fast_path_new ran it, and a manual poller may pass locals. */
    struct drive *drive = get_thread_context()->drive;
    get_thread_context()->drive = nullptr;
    weft_future_header *slow_path = kind->make_slow_path(&fast_path->request);
    get_thread_context()->drive = drive;
    *(struct fallback *)fast_path = (struct fallback){{&vtable}, kind, slow_path};
    return fallback_poll(fast_path, cx, result);
}
