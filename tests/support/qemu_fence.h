/*
 * Force-included in the build that runs under qemu. An Arm processor orders STLR before a later
 * LDAR, and sequential consistency depends on that. qemu 7.2 on x86-64 reorders them, so a deque's
 * owner and a thief can pop the same item. A fence after each seq_cst store restores the order.
 */
#ifndef TESTS_QEMU_FENCE_H
#define TESTS_QEMU_FENCE_H

/* clang's atomic_store_explicit expands to this. */
#define __c11_atomic_store(object, value, order)                                                   \
    (__c11_atomic_store(object, value, order),                                                     \
     (order) == __ATOMIC_SEQ_CST ? __c11_atomic_thread_fence(__ATOMIC_SEQ_CST) : (void)0)

#endif
