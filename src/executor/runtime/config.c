#include "executor/runtime/config.h"

#include "base/compiler.h"

constexpr size_t MIN_STACK_SIZE = 64 << 10;
constexpr unsigned DEFAULT_MAX_BLOCKING_THREADS = 512;
constexpr weft_duration DEFAULT_KEEP_ALIVE = WEFT_SECONDS(10);
constexpr weft_duration DEFAULT_LONG_POLL = WEFT_MILLISECONDS(10);

bool weft__is_config_valid(const weft_config *config)
{
    const weft_allocator *allocator = config->allocator;
    return config->workers <=
               (config->single_threaded || config->embedded ? 1 : WEFT_MAX_WORKERS) &&
           config->compute_threads <= WEFT_MAX_WORKERS &&
           (!config->stack_size || config->stack_size >= MIN_STACK_SIZE) &&
           config->blocking_keep_alive >= 0 && config->long_poll >= 0 &&
           (!allocator || (allocator->allocate && allocator->release));
}

weft_config weft__apply_config_defaults(weft_config config, unsigned cpu_count)
{
    config.single_threaded |= config.embedded;
    if (!config.workers)
        config.workers = config.single_threaded ? 1 : MIN(cpu_count, WEFT_MAX_WORKERS);
    if (!config.compute_threads)
        config.compute_threads = MIN(cpu_count, WEFT_MAX_WORKERS);
    if (!config.thread_name)
        config.thread_name = "weft";
    if (!config.max_blocking_threads)
        config.max_blocking_threads = DEFAULT_MAX_BLOCKING_THREADS;
    if (!config.blocking_keep_alive)
        config.blocking_keep_alive = DEFAULT_KEEP_ALIVE;
    if (!config.long_poll)
        config.long_poll = DEFAULT_LONG_POLL;
    return config;
}
