/* Replaces src/base/atomic.h. Each operation defines a site and calls the checker. */
#ifndef WEFT_BASE_ATOMIC_H
#define WEFT_BASE_ATOMIC_H

#include "../../checker/site.h"

#define SHARED(T) __typeof__(T)

#define MODEL_ORDER_relaxed __ATOMIC_RELAXED
#define MODEL_ORDER_acquire __ATOMIC_ACQUIRE
#define MODEL_ORDER_release __ATOMIC_RELEASE
#define MODEL_ORDER_acq_rel __ATOMIC_ACQ_REL
#define MODEL_ORDER_seq_cst __ATOMIC_SEQ_CST

/* Stating the alignment keeps the compiler from raising it, which would leave gaps in the table. */
#define MODEL_SITE(operation, address, order, failure_order)                                       \
    __extension__({                                                                                \
        static struct model_site site_                                                             \
            __attribute__((section("model_sites"), used, aligned(8))) = {                          \
                __FILE__, __func__, #address, __LINE__, operation, order, failure_order, 0};       \
        &site_;                                                                                    \
    })

/* nullptr converts to a pointer, but not to an integer. */
#define MODEL_WORD(value) (uint64_t)_Generic((value), typeof(nullptr): 0, default: (value))

#define MODEL_ATOMIC(operation, address, operand, expected, order, failure_order)                  \
    __extension__({                                                                                \
        (__typeof__(*(address)))model_atomic(                                                      \
            MODEL_SITE(MODEL_##operation, address, order, failure_order), address,                 \
            sizeof *(address), MODEL_WORD(operand), MODEL_WORD(expected));                         \
    })

#define MODEL_SIMPLE(operation, address, operand, order)                                           \
    MODEL_ATOMIC(operation, address, operand, 0, MODEL_ORDER_##order, MODEL_ORDER_relaxed)

#define shared_init(address, value) (void)(*(address) = (value))
#define shared_load(address, order) MODEL_SIMPLE(load, address, 0, order)
#define shared_store(address, value, order) (void)MODEL_SIMPLE(store, address, value, order)
#define shared_swap(address, value, order) MODEL_SIMPLE(swap, address, value, order)
#define shared_add(address, value, order) MODEL_SIMPLE(add, address, value, order)
#define shared_sub(address, value, order) MODEL_SIMPLE(sub, address, value, order)
#define shared_or(address, value, order) MODEL_SIMPLE(or, address, value, order)
#define shared_and(address, value, order) MODEL_SIMPLE(and, address, value, order)

#define shared_cas(address, expected, desired, success, failure)                                   \
    __extension__({                                                                                \
        __typeof__(expected) expected_ = (expected);                                               \
        __typeof__(*expected_) original_ = *expected_;                                             \
        *expected_ = MODEL_ATOMIC(cas, address, desired, original_, MODEL_ORDER_##success,         \
                                  MODEL_ORDER_##failure);                                          \
        *expected_ == original_;                                                                   \
    })

static inline void spin_hint(void)
{
    model_yield();
}

#endif
