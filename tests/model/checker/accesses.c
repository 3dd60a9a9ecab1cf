/* The hooks that TSan instrumentation calls, and the functions that TSan would intercept. */
#include "checker.h"

#include <string.h>

#define CALLER __builtin_return_address(0)

#define HOOK(name, size, is_write)                                                                 \
    void __tsan_##name(void *address)                                                              \
    {                                                                                              \
        model_access(address, size, is_write, CALLER);                                             \
    }

#define HOOKS(size)                                                                                \
    HOOK(read##size, size, false)                                                                  \
    HOOK(write##size, size, true)                                                                  \
    HOOK(unaligned_read##size, size, false)                                                        \
    HOOK(unaligned_write##size, size, true)

HOOKS(1)
HOOKS(2)
HOOKS(4)
HOOKS(8)
HOOKS(16)

void __tsan_read_range(void *address, size_t size)
{
    model_access(address, size, false, CALLER);
}

void __tsan_write_range(void *address, size_t size)
{
    model_access(address, size, true, CALLER);
}

void *__tsan_memset(void *address, int value, size_t size)
{
    model_access(address, size, true, CALLER);
    return memset(address, value, size);
}

void *__tsan_memmove(void *to, const void *from, size_t size)
{
    model_access(from, size, false, CALLER);
    model_access(to, size, true, CALLER);
    return memmove(to, from, size);
}

void *__tsan_memcpy(void *to, const void *from, size_t size)
    __attribute__((alias("__tsan_memmove")));

void __tsan_init(void)
{
}

void __tsan_func_entry(void *)
{
}

void __tsan_func_exit(void)
{
}

void __tsan_atomic_signal_fence(int)
{
}
