#include "executor/scheduler/thread.h"

#include "executor/scheduler/worker.h"

#include <stdio.h>

int weft__thread_start(const struct scheduler *scheduler, pthread_t *thread,
                       void *(*run)(void *argument), void *argument)
{
    size_t stack_size = scheduler->runtime->config.stack_size;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    int error = stack_size ? pthread_attr_setstacksize(&attributes, stack_size) : 0;
    if (!error)
        error = pthread_create(thread, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    return -error;
}

void weft__thread_begin(struct scheduler_context *context, const char *role)
{
    const weft_config *config = &context->scheduler->runtime->config;
    char name[MAX_THREAD_NAME_PREFIX + sizeof "-pool"];
    if (context->worker)
        snprintf(name, sizeof name, "%s-%u", config->thread_name,
                 worker_get_index(context->worker) % WEFT_MAX_WORKERS);
    else
        snprintf(name, sizeof name, "%s-%.4s", config->thread_name, role);
    pthread_setname_np(pthread_self(), name);

    weft__context_enter(context);
    if (config->on_thread_start)
        config->on_thread_start(config->user);
}

void weft__thread_end(struct scheduler_context *context)
{
    const weft_config *config = &context->scheduler->runtime->config;
    if (config->on_thread_stop)
        config->on_thread_stop(config->user);
    weft__context_leave(context);
}
