/*
 * What a `weft_runtime *` points to: the settings, and a pointer to each subsystem. A subsystem
 * finds its own state through it, and sees the others' types as incomplete. All of it is fixed once
 * the runtime is created. executor/runtime/ owns what it points to.
 */
#ifndef WEFT_FUTURE_RUNTIME_HANDLE_H
#define WEFT_FUTURE_RUNTIME_HANDLE_H

#include <weft/runtime.h>

struct weft_runtime {
    struct time_reactor *time_reactor;
    struct io_reactor *io_reactor;
    struct scheduler *scheduler;
    struct blocking_pool *blocking_pools; /* one of each kind; null if jobs run as tasks */
    struct compute_pool *compute_pool;
    weft_config config; /* with its defaults filled in */
};

#endif
