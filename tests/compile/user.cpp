// C++ can write a future by hand, and hold, poll and spawn any.
#include <stdio.h>
#include <weft/weft.h>

namespace
{

struct constant {
    weft_future_header header;
    int value;
};

int poll_constant(void *self, weft_context * /*cx*/, void *result)
{
    *static_cast<int *>(result) = static_cast<constant *>(self)->value;
    return 0;
}

weft_future(int) make_constant(int value)
{
    static const weft_future_vtable vtable = {
        poll_constant, nullptr, WEFT_TYPE(constant, nullptr), WEFT_TYPE(int, nullptr), nullptr,
        "constant",    nullptr};
    constant *self = static_cast<constant *>(weft_future_new(&vtable));
    if (self)
        self->value = value;
    return weft_as_future(int, self);
}

} // namespace

int main()
{
    weft_context cx = {};
    weft_runtime *runtime;
    int polled = 0;
    int joined = 0;
    if (weft_poll(make_constant(1), &cx, &polled) != 0 ||
        weft_runtime_new(&runtime, nullptr) != 0 ||
        weft_wait(weft_spawn_on(runtime, weft_shield(make_constant(2))), &joined) != 0 ||
        weft_block_on(runtime, weft_yield(), nullptr) != 0)
        return 1;
    printf("polled %d, joined %d\n", polled, joined);
    return weft_runtime_destroy(runtime);
}
