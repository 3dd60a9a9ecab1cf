/* Creating a runtime, and freeing it. */
#include "executor/runtime/runtime.h"

#include "base/cpu_count.h"
#include "base/settings.h"
#include "executor/runtime/caller.h"
#include "executor/runtime/config.h"

#include <stdio.h>

/* ---- Memory ---- */

/* The offsets of the per-worker arrays, which follow the runtime in its block. */
struct runtime_layout {
    size_t workers, wheels, trace_buffers, poll_records, size;
};

static struct runtime_layout compute_layout(unsigned worker_count)
{
    struct runtime_layout layout = {.workers = sizeof(struct runtime)};
    layout.wheels = layout.workers + worker_count * sizeof(struct worker);
    layout.trace_buffers = layout.wheels + worker_count * sizeof(struct wheel);
    layout.poll_records =
        layout.trace_buffers + get_trace_buffer_count(worker_count) * sizeof(struct trace_buffer);
    layout.size = layout.poll_records + worker_count * sizeof(struct poll_record);
    return layout;
}

static void *get_array(struct runtime *runtime, size_t offset)
{
    return (char *)runtime + offset;
}

static void free_block(struct runtime *runtime)
{
    weft_free(runtime, compute_layout(runtime->handle.config.workers).size,
              alignof(struct runtime));
}

/* Only a debugger reads this. Any further runtimes have to be named to it. */
SHARED(struct runtime *) weft__runtimes[64];

static void replace_debugger_entry(struct runtime *old, struct runtime *next)
{
    for (size_t i = 0; i < sizeof weft__runtimes / sizeof *weft__runtimes; i++) {
        struct runtime *expected = old;
        if (shared_cas(&weft__runtimes[i], &expected, next, relaxed, relaxed))
            return;
    }
}

/* ---- Creating ---- */

static int open_reactor(struct runtime *runtime, struct wheel *wheels, unsigned cpu_count)
{
    const weft_config *config = &runtime->handle.config;
    int status = weft__reactor_open(&runtime->reactor, wheels, config->workers, cpu_count,
                                    config->allocator);
    if (status < 0 || !config->embedded)
        return status;
    runtime->host_fd = weft__reactor_open_host_fd(&runtime->reactor);
    if (runtime->host_fd >= 0)
        return 0;
    weft__reactor_close(&runtime->reactor);
    return runtime->host_fd;
}

static void init_subsystems(struct runtime *runtime, struct runtime_layout layout)
{
    struct scheduler *scheduler = &runtime->scheduler;
    weft__scheduler_init(scheduler, &runtime->reactor);
    for (int kind = 0; kind < POOL_KIND_COUNT; kind++)
        weft__blocking_pool_init(&runtime->blocking_pools[kind], scheduler);
    weft__compute_pool_init(&runtime->compute_pool, scheduler);
    weft__safepoint_init(&runtime->safepoint, scheduler);
    if (runtime->handle.config.on_long_poll)
        weft__watchdog_init(&runtime->watchdog, scheduler, get_array(runtime, layout.poll_records));
    /* It is the innermost hook, so that a traced poll excludes the time of `on_long_poll`. */
    weft__tracer_init(&runtime->tracer, scheduler, get_array(runtime, layout.trace_buffers));
}

static int start_threads(struct runtime *runtime)
{
    const weft_config *config = &runtime->handle.config;
    if (config->single_threaded)
        return 0;
    int status = weft__scheduler_start_workers(&runtime->scheduler);
    return status == 0 && config->on_long_poll ? weft__watchdog_start(&runtime->watchdog) : status;
}

static int create_runtime(weft_runtime **handle, const weft_config *requested,
                          struct runtime_overrides overrides, struct runtime *parent)
{
    if (!weft__is_config_valid(requested))
        return -EINVAL;
    unsigned cpu_count = weft__get_cpu_count("");
    weft_config config = weft__apply_config_defaults(*requested, cpu_count);
    bool is_virtual = overrides.virtual_start_time;
    DEBUG_ASSERT(!is_virtual || config.single_threaded);

    struct runtime_layout layout = compute_layout(config.workers);
    struct runtime *runtime =
        weft__alloc_from(config.allocator, layout.size, alignof(struct runtime));
    if (!runtime)
        return -ENOMEM;
    *runtime = (struct runtime){
        .handle =
            {
                .time_reactor = &runtime->reactor.time,
                .io_reactor = &runtime->reactor.io,
                .scheduler = &runtime->scheduler,
                .blocking_pools = is_virtual ? nullptr : runtime->blocking_pools,
                .compute_pool = &runtime->compute_pool,
                .config = config,
            },
        .parent = parent,
        .process = getpid(),
        .scheduler =
            {
                .runtime = &runtime->handle,
                .workers = get_array(runtime, layout.workers),
                .worker_count = config.workers,
                .cpu_count = cpu_count,
                .park_timeout =
                    overrides.park_timeout ? overrides.park_timeout : DEFAULT_PARK_TIMEOUT,
                .virtual_clock = is_virtual ? &runtime->virtual_clock : nullptr,
            },
        .virtual_clock.now = overrides.virtual_start_time,
        .pinned_lock = PTHREAD_MUTEX_INITIALIZER,
        .stop_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    snprintf(runtime->thread_name, sizeof runtime->thread_name, "%s", config.thread_name);
    runtime->handle.config.thread_name = runtime->thread_name;

    int status = open_reactor(runtime, get_array(runtime, layout.wheels), cpu_count);
    if (status < 0) {
        free_block(runtime);
        return status;
    }
    init_subsystems(runtime, layout);
    replace_debugger_entry(nullptr, runtime);
    if (config.embedded)
        weft__park_in_host(runtime);

    status = start_threads(runtime);
    if (status == 0)
        *handle = &runtime->handle;
    else
        weft_runtime_destroy(&runtime->handle); /* `on_thread_start` may have spawned already */
    return status;
}

int weft__runtime_create(weft_runtime **handle, const weft_config *config,
                         struct runtime_overrides overrides)
{
    return create_runtime(handle, config, overrides, nullptr);
}

int weft__runtime_create_pinned(weft_runtime **handle, struct runtime *parent)
{
    weft_config config = parent->handle.config;
    config.workers = 1;
    struct runtime_overrides overrides = {.park_timeout = parent->scheduler.park_timeout};
    return create_runtime(handle, &config, overrides, parent);
}

int weft_runtime_new_(weft_runtime **runtime, const weft_config *config, size_t config_size)
{
    *runtime = nullptr;
    weft_config known;
    int status = copy_settings(&known, sizeof known, config, config_size);
    return status < 0 ? status
                      : weft__runtime_create(runtime, &known, (struct runtime_overrides){});
}

unsigned weft_runtime_workers(const weft_runtime *runtime)
{
    return runtime->config.workers;
}

/* ---- Stopping and freeing ---- */

void weft__runtime_stop(struct runtime *runtime, bool skips_lookups)
{
    pthread_mutex_lock(&runtime->stop_lock);
    weft__scheduler_stop_workers(&runtime->scheduler);
    weft__watchdog_stop(&runtime->watchdog);
    weft__reactor_stop(&runtime->reactor);
    for (int kind = 0; kind < POOL_KIND_COUNT; kind++) {
        if (kind != POOL_NAMES || !skips_lookups)
            weft__blocking_pool_join(&runtime->blocking_pools[kind]);
    }
    weft__compute_pool_stop(&runtime->compute_pool);
    pthread_mutex_unlock(&runtime->stop_lock);
}

void weft__runtime_free(struct runtime *runtime)
{
    replace_debugger_entry(runtime, nullptr);
    weft__tracer_stop(&runtime->tracer, nullptr);
    if (runtime->pinned)
        weft__runtime_free(runtime->pinned);
    if (runtime->handle.config.embedded)
        close(runtime->host_fd);
    weft__scheduler_destroy(&runtime->scheduler);
    weft__reactor_close(&runtime->reactor);
    free_block(runtime);
}
