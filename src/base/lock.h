/*
 * A lock for a few instructions that run no user code.
 *
 * Releasing it is a plain store, so it costs half of what a mutex does, and under a bias acquiring
 * it is one too. In return, a release wakes no thread: a contender backs off.
 *
 * Its holder must release it, even just before freeing it.
 */
#ifndef WEFT_BASE_LOCK_H
#define WEFT_BASE_LOCK_H

#include "base/bias.h"
#include "base/panic.h"

/* A zeroed one is free. */
struct lock {
    struct bias bias;
    SHARED(bool) is_held; /* other than through the bias */
};

/* ---- Ownership checks, which are empty without WEFT_ASSERTIONS ---- */

#if WEFT_ASSERTIONS
/* Returns the calling thread's entry for `lock`, or null. A null `lock` finds an unused entry. */
const struct lock **weft__find_held_lock(const struct lock *lock);
void weft__record_lock_acquired(const struct lock *lock);
void weft__record_lock_released(const struct lock *lock);
bool weft__holds_any_lock(void);

#define ASSERT_LOCK_HELD(lock) DEBUG_ASSERT(weft__find_held_lock(lock))
#define ASSERT_LOCK_NOT_HELD(lock) DEBUG_ASSERT(!weft__find_held_lock(lock))
#define ASSERT_NO_LOCK_HELD() DEBUG_ASSERT(!weft__holds_any_lock())
#define RECORD_LOCK_ACQUIRED(lock) weft__record_lock_acquired(lock)
#define RECORD_LOCK_RELEASED(lock) weft__record_lock_released(lock)
#else
#define ASSERT_LOCK_HELD(lock) ((void)(lock))
#define ASSERT_LOCK_NOT_HELD(lock) ((void)(lock))
#define ASSERT_NO_LOCK_HELD() ((void)0)
#define RECORD_LOCK_ACQUIRED(lock) ((void)0)
#define RECORD_LOCK_RELEASED(lock) ((void)0)
#endif

/* ---- Acquiring and releasing ---- */

void weft__lock_acquire_contended(struct lock *lock);

static ALWAYS_INLINE bool lock_try_set_flag(struct lock *lock)
{
    return !shared_swap(&lock->is_held, true, acquire); /* pairs with lock_release */
}

static ALWAYS_INLINE void lock_release(struct lock *lock)
{
    RECORD_LOCK_RELEASED(lock);
    if (!bias_leave(&lock->bias))
        shared_store(&lock->is_held, false, release); /* pairs with lock_try_set_flag */
}

static ALWAYS_INLINE void lock_acquire(struct lock *lock)
{
    RECORD_LOCK_ACQUIRED(lock);
    if (bias_enter(&lock->bias))
        return;
    if (unlikely(!lock_try_set_flag(lock)))
        weft__lock_acquire_contended(lock);
    if (!bias_count_use(&lock->bias))
        weft__bias_review(&lock->bias);
}

/* For a lock that is seldom acquired more than a few times in its life: it never becomes biased. */
static ALWAYS_INLINE void lock_acquire_unbiased(struct lock *lock)
{
    RECORD_LOCK_ACQUIRED(lock);
    if (unlikely(!lock_try_set_flag(lock)))
        weft__lock_acquire_contended(lock);
    if (unlikely(bias_has_owner(&lock->bias)))
        weft__bias_review(&lock->bias);
}

/* Waits for no thread but the owner of a bias. */
static inline bool lock_try_acquire(struct lock *lock)
{
    if (!lock_try_set_flag(lock))
        return false;
    RECORD_LOCK_ACQUIRED(lock);
    if (!bias_count_use(&lock->bias))
        weft__bias_review(&lock->bias);
    return true;
}

/* For a hot path that makes no call, and falls back on lock_acquire: a free lock may fail too. */
static ALWAYS_INLINE bool lock_try_acquire_fast(struct lock *lock)
{
    if (bias_enter(&lock->bias)) {
        RECORD_LOCK_ACQUIRED(lock);
        return true;
    }
    if (unlikely(!lock_try_set_flag(lock)))
        return false;
    RECORD_LOCK_ACQUIRED(lock);
    if (bias_count_use(&lock->bias))
        return true;
    lock_release(lock);
    return false;
}

/* For the last user of a lock: whether the previous holder has certainly released it. */
static inline bool lock_is_free(struct lock *lock)
{
    /* Acquire pairs with lock_release. */
    return !bias_has_owner(&lock->bias) && !shared_load(&lock->is_held, acquire);
}

#endif
