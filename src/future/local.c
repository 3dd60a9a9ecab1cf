#include "future/local.h"

#include "future/driver.h"
#include "future/nesting.h"

#include <weft/local.h>

/* The value follows the struct. */
struct with_local {
    struct owner owner;
    weft_future_header *inner;
    weft_type result;
    struct weft_binding_ binding;
    const void *borrowed; /* the value, if that is a pointer */
    size_t size;
    bool has_started;
};

static int with_local_poll(void *self, weft_context *cx, void *result)
{
    struct with_local *wrapper = self;
    if (!wrapper->has_started) {
        if (is_at_nesting_limit(cx))
            return -ELOOP;
        wrapper->has_started = true;
        if (!wrapper->binding.outer)
            wrapper->binding.outer = cx->private_.locals;
    }
    weft_context inner = make_nested_context(cx);
    inner.private_.locals = &wrapper->binding;
    int status = weft__future_poll(wrapper->inner, &inner, result);
    if (status != WEFT_PENDING)
        wrapper->inner = nullptr;
    return status;
}

static void free_wrapper(struct owner *self)
{
    struct with_local *wrapper = (struct with_local *)self;
    weft_discard_(wrapper->inner);
    block_free(wrapper, wrapper->size, alignof(struct with_local));
}

static void with_local_destroy(void *self)
{
    weft__destroy_with_bounded_depth(self, free_wrapper);
}

static weft_type with_local_get_result_type(const void *self)
{
    return ((const struct with_local *)self)->result;
}

static struct with_local *with_local_new(weft_future_header *future, size_t extra_size)
{
    static const weft_argument arguments[] = {
        {"future", offsetof(struct with_local, inner), WEFT_ARGUMENT_FUTURE},
        {"value", offsetof(struct with_local, borrowed), WEFT_ARGUMENT_POINTER},
        {0},
    };
    static const weft_future_vtable vtable = {
        .poll = with_local_poll,
        .cancel = with_local_poll,
        .self.destroy = with_local_destroy,
        .result_of = with_local_get_result_type,
        .name = "weft_with_local",
        .arguments = arguments,
    };
    check_unstarted(future, vtable.name);
    size_t size = sizeof(struct with_local) + extra_size;
    struct with_local *wrapper = future ? block_alloc(size, alignof(struct with_local)) : nullptr;
    if (wrapper)
        *wrapper = (struct with_local){.owner.header = {&vtable},
                                       .inner = future,
                                       .result = get_future_result_type(future),
                                       .size = size};
    else
        weft_discard_(future);
    return wrapper;
}

weft_future_header *weft_with_local_(const void *key, const void *value, size_t size, size_t align,
                                     bool is_pointer, weft_future_header *future)
{
    struct with_local *wrapper = with_local_new(future, size + align);
    if (!wrapper)
        return nullptr;
    wrapper->binding.key = key;
    wrapper->binding.value = memcpy(align_up(wrapper + 1, align), value, size);
    wrapper->borrowed = is_pointer ? weft_load_pointer_(value, size) : nullptr;
    weft_adopt_arguments_(&wrapper->owner.header);
    return &wrapper->owner.header;
}

weft_future_header *weft__inherit_locals(const struct weft_binding_ *locals,
                                         weft_future_header *future)
{
    struct with_local *wrapper = with_local_new(future, 0);
    if (wrapper)
        wrapper->binding.outer = locals;
    return (weft_future_header *)wrapper;
}

void *weft_local_get_(const void *key)
{
    struct drive *drive = get_thread_context()->drive;
    const struct weft_binding_ *binding = drive ? drive->cx->private_.locals : nullptr;
    while (binding && binding->key != key)
        binding = binding->outer;
    return binding ? binding->value : nullptr;
}
