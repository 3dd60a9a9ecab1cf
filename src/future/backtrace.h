/* Async backtraces of suspended frames. tools/weft_gdb.py implements the same walk. */
#ifndef WEFT_FUTURE_BACKTRACE_H
#define WEFT_FUTURE_BACKTRACE_H

#include "future/frame.h"

#include <weft/inspect.h>

constexpr size_t MAX_BACKTRACE_LINES = 128;

/* Caches the linear search for an await site. A zeroed cache is empty. It must be short-lived,
 * since it points into libraries that may be unloaded. */
struct site_cache {
    const weft_await_site_ *sites[64];
};

/* The await at which a frame is suspended. It remains valid after the frame is freed. */
struct await_point {
    const char *function;
    const weft_unit_ *unit;
    int number;
};

[[gnu::nonnull]] struct await_point weft__get_await_point(const weft_frame_ *frame);
[[gnu::nonnull]] weft_await_info weft__describe_await(struct await_point point,
                                                      struct site_cache *cache);

/*
 * Writes up to MAX_BACKTRACE_LINES entries to `lines`, and returns their count. No thread may be
 * driving `root`. The `task` of each leaf is its address, which the caller clears unless the leaf
 * is a join handle.
 */
[[gnu::nonnull]] ACCESS(write_only, 2) size_t
    weft__get_backtrace(const weft_frame_ *root, weft_await_info *lines, struct site_cache *cache);

#endif
