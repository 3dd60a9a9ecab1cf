/* Ready, failed, pending and poll-function futures. */
#include "future/driver.h"

#include <weft/simple.h>

struct simple {
    weft_future_header header;
    weft_type type;
    weft_poll_function *poll; /* if null, every poll returns `status` */
    void *state;
    int status;
    char value[]; /* accessed only by memcpy, so it needs no alignment */
};

static size_t get_allocation_size(int status, size_t value_size)
{
    return sizeof(struct simple) + (status == 0 ? value_size : 0);
}

static int simple_poll(void *self, weft_context *cx, void *result)
{
    struct simple *simple = self;
    if (simple->poll)
        return simple->poll(simple->state, cx, result);
    if (simple->status == 0)
        result_copy(result, simple->value, simple->type.size);
    return simple->status;
}

static void simple_destroy(void *self)
{
    struct simple *simple = self;
    block_free(simple, get_allocation_size(simple->status, simple->type.size),
               alignof(struct simple));
}

static weft_type simple_get_result_type(const void *self)
{
    return ((const struct simple *)self)->type;
}

static struct simple *simple_new(size_t size, size_t align, int status)
{
    static const weft_argument arguments[] = {
        {"state", offsetof(struct simple, state), WEFT_ARGUMENT_POINTER},
        {0},
    };
    static const weft_future_vtable vtable = {
        .poll = simple_poll,
        .self.destroy = simple_destroy,
        .result_of = simple_get_result_type,
        .name = "weft_poll_fn",
        .arguments = arguments,
    };
    struct simple *simple = block_alloc(get_allocation_size(status, size), alignof(struct simple));
    if (simple)
        *simple =
            (struct simple){.header = {&vtable}, .type = {size, align, nullptr}, .status = status};
    return simple;
}

weft_future_header *weft_ready_(size_t size, size_t align, const void *value)
{
    struct simple *simple = simple_new(size, align, 0);
    if (simple)
        result_copy(simple->value, value, size);
    return (weft_future_header *)simple;
}

weft_future_header *weft_failed_(size_t size, size_t align, int error)
{
    return (weft_future_header *)simple_new(size, align,
                                            weft_check_status_(error, -1, "weft_failed"));
}

weft_future_header *weft_poll_fn_(size_t size, size_t align, weft_poll_function *poll, void *state)
{
    struct simple *simple = simple_new(size, align, WEFT_PENDING);
    if (!simple)
        return nullptr;
    simple->poll = poll;
    simple->state = state;
    weft_adopt_arguments_(&simple->header);
    return &simple->header;
}
