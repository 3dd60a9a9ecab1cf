#include "future/backtrace.h"

#include "future/adapter.h"
#include "future/composite.h"

/* A longer call chain is truncated to its root and this many innermost frames. */
constexpr size_t MAX_CALLEES = 32;

static const weft_await_site_ *find_site(const weft_unit_ *unit, int number,
                                         struct site_cache *cache)
{
    constexpr size_t slot_count = sizeof cache->sites / sizeof *cache->sites;
    const weft_await_site_ **cached =
        &cache->sites[((uintptr_t)unit / 16 + (size_t)number) % slot_count];
    if (*cached && (*cached)->unit == unit && (*cached)->number == number)
        return *cached;
    for (const weft_await_site_ *site = unit->sites; site < unit->sites_end; site++) {
        if (site->unit == unit && site->number == number)
            return *cached = site;
    }
    return nullptr;
}

struct await_point weft__get_await_point(const weft_frame_ *frame)
{
    return (struct await_point){weft__get_static_name(frame), get_frame_function(frame)->unit,
                                frame->resume % WEFT_RESUME_CLOSING_};
}

weft_await_info weft__describe_await(struct await_point point, struct site_cache *cache)
{
    weft_await_info line = {.name = point.function};
    const weft_await_site_ *site =
        point.unit && point.number ? find_site(point.unit, point.number, cache) : nullptr;
    if (site) {
        line.file = site->file;
        line.line = site->line;
    }
    return line;
}

struct walk {
    weft_await_info *lines;
    size_t count;
    struct site_cache *cache;
};

static void add_line(struct walk *walk, weft_await_info line, unsigned depth)
{
    if (walk->count == MAX_BACKTRACE_LINES - 1)
        line = (weft_await_info){.name = "..."};
    line.depth = depth;
    if (walk->count < MAX_BACKTRACE_LINES)
        walk->lines[walk->count++] = line;
}

static void add_future(struct walk *walk, const weft_future_header *future, unsigned depth);

/* Returns the depth of the future that `frame` awaits. Adapter frames are omitted. */
static unsigned add_frame(struct walk *walk, const weft_frame_ *frame, unsigned depth)
{
    if (weft__is_adapter(frame))
        return depth;
    add_line(walk, weft__describe_await(weft__get_await_point(frame), walk->cache), depth);
    return depth + 1;
}

static void add_call_chain(struct walk *walk, const weft_frame_ *root, unsigned depth)
{
    const weft_frame_ *callees[MAX_CALLEES];
    size_t count = 0;
    const weft_frame_ *frame = root->link;
    for (; frame != root && count < MAX_CALLEES; frame = frame->link)
        callees[count++] = frame;

    depth = add_frame(walk, root, depth);
    if (frame != root)
        add_line(walk, (weft_await_info){.name = "..."}, depth++);
    while (count)
        depth = add_frame(walk, callees[--count], depth);
    add_future(walk, root->link->awaited, depth);
}

static void add_leaf(struct walk *walk, const weft_future_header *leaf, unsigned depth)
{
    const struct composite_vtable *composite = get_composite_vtable(leaf);
    if (composite) {
        add_line(walk, (weft_await_info){.name = composite->get_name(leaf)}, depth);
        struct composite_child child;
        for (size_t i = 0;
             walk->count < MAX_BACKTRACE_LINES && composite->get_child(leaf, i, &child); i++)
            add_future(walk, child.future, depth + 1);
        return;
    }
    add_line(walk, (weft_await_info){.name = get_future_name(leaf), .task = leaf}, depth);
    FOR_EACH_ARGUMENT (argument, leaf) {
        if (argument->kind == WEFT_ARGUMENT_FUTURE)
            add_future(walk, get_pointer_argument(leaf, argument), depth + 1);
    }
}

static void add_future(struct walk *walk, const weft_future_header *future, unsigned depth)
{
    if (!future || walk->count == MAX_BACKTRACE_LINES)
        return;
    const weft_frame_ *frame = (const weft_frame_ *)future;
    if (!future_is_frame(future))
        add_leaf(walk, future, depth);
    else if (frame_has_started(frame))
        add_call_chain(walk, frame, depth);
    else
        add_line(walk, weft__describe_await(weft__get_await_point(frame), walk->cache), depth);
}

size_t weft__get_backtrace(const weft_frame_ *root, weft_await_info *lines,
                           struct site_cache *cache)
{
    struct walk walk = {lines, 0, cache};
    add_future(&walk, &root->header, 0);
    return walk.count;
}
