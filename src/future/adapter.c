#include "future/adapter.h"

#include "future/driver.h"

constexpr int MAX_UNWRAP_DEPTH = 8;

/* The size and the result type vary, so each adapter embeds its own vtable. The result follows the
 * struct, and any name from weft_named follows the result. */
struct adapter {
    weft_frame_ frame;
    weft_future_header *inner;
    struct adapter_launch launch;
    const char *static_name;
    weft_function_ function;
};

static weft_step_ run_adapter_body(weft_frame_ *frame, int status, void *value, bool)
{
    struct adapter *adapter = (struct adapter *)frame;
    const weft_type *type = &adapter->function.vtable.result;
    if (!frame_has_started(frame)) {
        weft_future_header *inner = adapter->inner;
        DEBUG_ASSERT(inner);
        adapter->inner = nullptr;
        frame->resume = 1 | WEFT_RESUME_FLAGS_(type->size, type->align);
        return (weft_step_){
            adapter->launch.start ? adapter->launch.start(inner, adapter->launch.site) : inner};
    }
    frame->status = status;
    if (status == 0)
        result_copy(get_frame_result(frame), value, type->size);
    return (weft_step_){&frame->header};
}

static void adapter_destroy(void *self)
{
    weft_discard_(((struct adapter *)self)->inner);
}

bool weft__is_adapter(const weft_frame_ *frame)
{
    return get_frame_function(frame)->body == run_adapter_body;
}

static const char *get_static_name(const weft_future_header *future)
{
    const weft_frame_ *frame = (const weft_frame_ *)future;
    return future_is_frame(future) && weft__is_adapter(frame)
               ? ((const struct adapter *)frame)->static_name
               : get_future_name(future);
}

const char *weft__get_static_name(const weft_frame_ *frame)
{
    return get_static_name(&frame->header);
}

/* Skips wrappers such as timeouts: the function inside them is the more useful task name. */
static const weft_future_header *unwrap_future(const weft_future_header *future)
{
    for (int depth = 0; depth < MAX_UNWRAP_DEPTH && !future_is_frame(future); depth++) {
        const weft_future_header *inner = nullptr;
        FOR_EACH_ARGUMENT (argument, future) {
            if (!inner && argument->kind == WEFT_ARGUMENT_FUTURE)
                inner = get_pointer_argument(future, argument);
        }
        if (!inner)
            break;
        future = inner;
    }
    return future;
}

static weft_frame_ *adapter_new(weft_future_header *future, struct adapter_launch launch,
                                const char *custom_name)
{
    static const weft_argument arguments[] = {
        {"future", offsetof(struct adapter, inner), WEFT_ARGUMENT_FUTURE},
        {0},
    };
    const weft_future_header *unwrapped = unwrap_future(future);
    const char *name = get_static_name(unwrapped);
    if (!custom_name && get_future_name(unwrapped) != name)
        custom_name = get_future_name(unwrapped);
    size_t name_size = custom_name ? strlen(custom_name) + 1 : 0;
    weft_type result = get_future_result_type(future);
    size_t align = MAX(result.align, alignof(struct adapter));
    size_t result_offset = round_up(sizeof(struct adapter), align);
    size_t size = result_offset + result.size + name_size;

    struct adapter *adapter = block_alloc(size, align);
    if (!adapter) {
        weft_discard_(future);
        return nullptr;
    }
    *adapter = (struct adapter){
        .frame.header.vtable = &adapter->function.vtable,
        .inner = future,
        .launch = launch,
        .static_name = name,
        .function =
            {
                .vtable = {.self = {size, align, adapter_destroy},
                           .result = result,
                           .name = custom_name ? memcpy((char *)adapter + size - name_size,
                                                        custom_name, name_size)
                                               : name,
                           .arguments = arguments},
                .body = run_adapter_body,
                .result_offset = result_offset,
                .starts_cancelled = !launch.start,
            },
    };
    return &adapter->frame;
}

weft_frame_ *weft__adapter_new(weft_future_header *future)
{
    return adapter_new(future, (struct adapter_launch){0}, nullptr);
}

/* Cancellation of a queued job tests only the shield flag of its outermost frame. */
static weft_frame_ *adapter_new_inheriting_shield(weft_frame_ *frame, struct adapter_launch launch,
                                                  const char *custom_name)
{
    weft_frame_ *adapter = adapter_new(&frame->header, launch, custom_name);
    if (adapter)
        adapter->flags |= frame->flags & WEFT_FRAME_SHIELDED_;
    return adapter;
}

weft_frame_ *weft__adapter_new_launching(weft_frame_ *future, struct adapter_launch launch)
{
    return adapter_new_inheriting_shield(future, launch, nullptr);
}

weft_frame_ *weft__adapter_new_named(weft_frame_ *future, const char *name)
{
    return adapter_new_inheriting_shield(future, (struct adapter_launch){0}, name);
}

weft_future_header *weft_shield_(weft_future_header *future)
{
    disown(future);
    weft_frame_ *frame = future_into_frame(future, "weft_shield");
    if (!frame)
        return nullptr;
    frame->flags |= WEFT_FRAME_SHIELDED_;
    return &frame->header;
}
