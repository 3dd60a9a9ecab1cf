#include "base/thread_context.h"

#include "base/bias.h"
#include "base/memory.h"

#include <pthread.h>
#include <weft/fork.h>

/* Its capacity is 0, so a fork off the compute pool is deferred to its join. */
static weft_fork_stack_ empty_fork_stack;

[[gnu::tls_model("initial-exec")]] thread_local struct weft_thread_ weft_thread_ = {{
    .forks = &empty_fork_stack,
    .cache = &weft__initial_cache,
    .bias_slot = &weft__shared_bias_slot,
}};

static struct thread_binding exchange_binding(struct thread_binding binding)
{
    struct thread_context *thread = get_thread_context();
    struct thread_binding previous = {
        .cache = binding.cache ? thread->cache : nullptr,
        .drive = thread->drive,
        .scheduler = thread->scheduler,
        .runtime = thread->runtime,
        .virtual_clock = thread->virtual_clock,
    };
    if (binding.cache)
        thread->cache = binding.cache;
    thread->drive = binding.drive;
    thread->scheduler = binding.scheduler;
    thread->runtime = binding.runtime;
    thread->virtual_clock = binding.virtual_clock;
    return previous;
}

struct thread_binding weft__thread_enter(struct thread_binding binding)
{
    return exchange_binding(binding);
}

void weft__thread_leave(struct thread_binding outer)
{
    exchange_binding(outer);
}

bool weft__may_be_in_thread_stack(const void *pointer)
{
    struct thread_context *thread = get_thread_context();
    if (!thread->stack_end) {
        pthread_attr_t attributes;
        if (pthread_getattr_np(pthread_self(), &attributes) != 0)
            return true;
        void *stack_start;
        size_t stack_size;
        pthread_attr_getstack(&attributes, &stack_start, &stack_size);
        pthread_attr_destroy(&attributes);
        thread->stack_end = (uintptr_t)stack_start + stack_size;
    }
    return (uintptr_t)pointer >= (uintptr_t)__builtin_frame_address(0) &&
           (uintptr_t)pointer < thread->stack_end;
}

/* ---- Exit hooks ---- */

static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t hook_key; /* its value is the thread's most recent hook */
static bool has_key;

static void run_exit_hooks(void *newest)
{
    for (struct exit_hook *hook = newest, *next; hook; hook = next) {
        next = hook->next;
        hook->run(hook->value);
    }
}

static void create_key(void)
{
    has_key = pthread_key_create(&hook_key, run_exit_hooks) == 0;
}

/* A plug-in with the static library in it may be unloaded before the threads that it used exit. */
[[gnu::destructor]] static void delete_key(void)
{
    if (has_key)
        pthread_key_delete(hook_key);
}

bool weft__register_exit_hook(struct exit_hook *hook, void (*run)(void *value), void *value)
{
    pthread_once(&key_once, create_key);
    if (!has_key)
        return false;
    *hook = (struct exit_hook){run, value, pthread_getspecific(hook_key)};
    return pthread_setspecific(hook_key, hook) == 0;
}
