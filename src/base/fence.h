/*
 * A fence that one thread runs on behalf of all the others, through membarrier. A hot path that
 * stores and then loads needs only compiler_fence between the two, if the rare path that races
 * with it calls this between its own.
 */
#ifndef WEFT_BASE_FENCE_H
#define WEFT_BASE_FENCE_H

/* Each returns 0, or a negative errno where the system forbids it. The second needs the first. */
int weft__membarrier_register(void);
int weft__membarrier_fence_threads(void);

static inline void compiler_fence(void)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

#endif
