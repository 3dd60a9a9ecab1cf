/*
 * Every atomic operation in Weft goes through this header, so that tests/model can put its own
 * first on the include path and run the real sources. An ordering other than relaxed needs a model
 * there that fails without it, or an entry among the surviving mutants. There is no fence: TSan
 * cannot see one.
 */
#ifndef WEFT_BASE_ATOMIC_H
#define WEFT_BASE_ATOMIC_H

#include <stdatomic.h>

#define SHARED(T) _Atomic(T)

#define shared_init(object, value) atomic_init(object, value)
#define shared_load(object, order) atomic_load_explicit(object, memory_order_##order)
#define shared_store(object, value, order)                                                         \
    atomic_store_explicit(object, value, memory_order_##order)
#define shared_swap(object, value, order)                                                          \
    atomic_exchange_explicit(object, value, memory_order_##order)
#define shared_add(object, value, order)                                                           \
    atomic_fetch_add_explicit(object, value, memory_order_##order)
#define shared_sub(object, value, order)                                                           \
    atomic_fetch_sub_explicit(object, value, memory_order_##order)
#define shared_or(object, value, order)                                                            \
    atomic_fetch_or_explicit(object, value, memory_order_##order)
#define shared_and(object, value, order)                                                           \
    atomic_fetch_and_explicit(object, value, memory_order_##order)

/* Never fails spuriously. On failure it stores the value that it found in `*expected`. */
#define shared_cas(object, expected, desired, success, failure)                                    \
    atomic_compare_exchange_strong_explicit(object, expected, desired, memory_order_##success,     \
                                            memory_order_##failure)

/* One iteration of a spin loop. */
static inline void spin_hint(void)
{
#if defined __x86_64__
    __builtin_ia32_pause();
#else
    __asm__ volatile("isb");
#endif
}

#endif
