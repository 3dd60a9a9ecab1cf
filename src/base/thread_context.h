/* All of Weft's per-thread state. The types that it points to belong to the directories above. */
#ifndef WEFT_BASE_THREAD_CONTEXT_H
#define WEFT_BASE_THREAD_CONTEXT_H

#include "base/compiler.h"

#include <stddef.h>
#include <stdint.h>
#include <weft/context.h>
#include <weft/detail/api.h>

constexpr unsigned MAX_HELD_LOCKS = 4;

struct thread_context {
    struct weft_fork_stack_ *forks; /* never null; first, for WEFT_THREAD_FORK_STACK_ */

    /* Replaced between weft__thread_enter and weft__thread_leave. */
    struct block_cache *cache; /* never null */
    struct drive *drive;       /* the innermost one */
    struct scheduler_context *scheduler;
    weft_runtime *runtime; /* of the weft_context that is being polled, or else of `scheduler` */
    struct virtual_clock *virtual_clock; /* null in real time */

    struct bias_slot *bias_slot;   /* never null */
    unsigned lock_collision_count; /* contended acquisitions; it wraps */
    unsigned destruction_depth;
    struct owner *deferred_destructions;
    uint64_t random_state;
    struct panic_context *panic_context;
    uintptr_t stack_end; /* 0 until weft__may_be_in_thread_stack needs it */

#if WEFT_ASSERTIONS
    const struct lock *held_locks[MAX_HELD_LOCKS]; /* null where unused */
#endif
};

struct weft_thread_ {
    struct thread_context context;
};

static inline struct thread_context *get_thread_context(void)
{
    struct thread_context *context = &weft_thread_.context;
#if __has_feature(undefined_behavior_sanitizer)
    /* GCC's null check would use the flags of the `add` that computes this address, which the
     * linker relaxes to a `lea` that sets none. */
    __asm__("" : "+r"(context));
#endif
    return context;
}

/* The fields of a thread context that say which runtime the thread is working for. */
struct thread_binding {
    struct block_cache *cache; /* null keeps the thread's cache, which may be created meanwhile */
    struct drive *drive;
    struct scheduler_context *scheduler;
    weft_runtime *runtime;
    struct virtual_clock *virtual_clock;
};

/* Applies `binding`, and returns the outer one for weft__thread_leave. Calls may nest. */
[[nodiscard]] struct thread_binding weft__thread_enter(struct thread_binding binding);
void weft__thread_leave(struct thread_binding outer);

/* Whether `pointer` is in a live part of the calling thread's stack. If that is unknown, true. */
bool weft__may_be_in_thread_stack(const void *pointer);

struct exit_hook {
    void (*run)(void *value);
    void *value;
    struct exit_hook *next;
};

/* Has `run(value)` called when this thread exits. `hook` must live until then. Returns false if the
 * system has no thread-specific key or memory for it. */
[[nodiscard]] bool weft__register_exit_hook(struct exit_hook *hook, void (*run)(void *value),
                                            void *value);

#endif
