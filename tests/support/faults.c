#include "faults.h"

#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define DESCRIBE_CALL(name, ...) {#name, {__VA_ARGS__}},
const struct fallible_call fallible_calls[FALLIBLE_COUNT] = {FALLIBLE_CALLS(DESCRIBE_CALL)};

static _Atomic(fault_policy *) current_policy;
static atomic_long block_count, byte_count, thread_count, injected_count;
static atomic_long allocation_quota = NO_LIMIT, thread_quota = NO_LIMIT;

/* Relaxed, so that counting adds no ordering that would hide a race from TSan. */
static void add_relaxed(atomic_long *counter, long amount)
{
    atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

static bool try_consume_quota(atomic_long *quota)
{
    long remaining = atomic_load_explicit(quota, memory_order_relaxed);
    while (remaining > 0 && !atomic_compare_exchange_weak(quota, &remaining, remaining - 1)) {
    }
    if (remaining == 0)
        add_relaxed(&injected_count, 1);
    return remaining != 0;
}

static void *count_allocation(void *block)
{
    if (block) {
        add_relaxed(&block_count, 1);
        add_relaxed(&byte_count, (long)malloc_usable_size(block));
    }
    return block;
}

long get_live_block_count(void)
{
    return block_count;
}

long get_live_byte_count(void)
{
    return byte_count;
}

long get_live_thread_count(void)
{
    return thread_count;
}

void limit_allocations(long count)
{
    allocation_quota = count;
}

void limit_thread_creations(long count)
{
    thread_quota = count;
}

long get_injected_fault_count(void)
{
    return injected_count;
}

void set_fault_policy(fault_policy *policy)
{
    current_policy = policy;
}

bool should_inject_fault(enum fallible call)
{
    /* Acquire pairs with set_fault_policy, so that the policy sees its initialized state. */
    fault_policy *policy = atomic_load_explicit(&current_policy, memory_order_acquire);
    int error = policy ? policy(call) : 0;
    if (error) {
        add_relaxed(&injected_count, 1);
        errno = error;
    }
    return error;
}

static bool may_allocate(enum fallible call)
{
    return try_consume_quota(&allocation_quota) && !should_inject_fault(call);
}

void *faulty_malloc(size_t size)
{
    return may_allocate(FALLIBLE_malloc) ? count_allocation(malloc(size)) : nullptr;
}

void *faulty_calloc(size_t count, size_t size)
{
    return may_allocate(FALLIBLE_calloc) ? count_allocation(calloc(count, size)) : nullptr;
}

void *faulty_realloc(void *block, size_t size)
{
    char *moved = may_allocate(FALLIBLE_realloc) ? count_allocation(malloc(size)) : nullptr;
    if (moved && block) {
        size_t old_size = malloc_usable_size(block);
        memcpy(moved, block, old_size < size ? old_size : size);
        counted_free(block);
    }
    return moved;
}

char *faulty_strdup(const char *text)
{
    return may_allocate(FALLIBLE_strdup) ? count_allocation(strdup(text)) : nullptr;
}

void counted_free(void *block)
{
    if (block) {
        add_relaxed(&block_count, -1);
        add_relaxed(&byte_count, -(long)malloc_usable_size(block));
    }
    free(block);
}

struct detached_thread {
    void *(*main)(void *);
    void *argument;
};

static void *run_detached(void *block)
{
    struct detached_thread thread = *(struct detached_thread *)block;
    free(block);
    thread.main(thread.argument);
    /* Release pairs with get_live_thread_count, as a detached thread has no join. */
    atomic_fetch_sub_explicit(&thread_count, 1, memory_order_release);
    return nullptr;
}

int faulty_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*main)(void *), void *argument)
{
    if (!try_consume_quota(&thread_quota) || should_inject_fault(FALLIBLE_pthread_create))
        return EAGAIN;
    int state = PTHREAD_CREATE_JOINABLE;
    if (attributes)
        pthread_attr_getdetachstate(attributes, &state);
    struct detached_thread *detached =
        state == PTHREAD_CREATE_DETACHED ? malloc(sizeof *detached) : nullptr;
    if (detached)
        *detached = (struct detached_thread){main, argument};
    int error = detached ? pthread_create(thread, attributes, run_detached, detached)
                         : pthread_create(thread, attributes, main, argument);
    if (error)
        free(detached);
    else
        add_relaxed(&thread_count, 1);
    return error;
}

int counted_pthread_detach(pthread_t thread)
{
    add_relaxed(&thread_count, -1);
    return pthread_detach(thread);
}

int counted_pthread_join(pthread_t thread, void **result)
{
    int error = pthread_join(thread, result);
    add_relaxed(&thread_count, error ? 0 : -1);
    return error;
}
