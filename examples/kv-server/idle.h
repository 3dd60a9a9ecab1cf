/* The idle timeout of one client. Any progress, in either direction, restarts it. */
#ifndef KV_IDLE_H
#define KV_IDLE_H

#include <weft/weft.h>

struct idle {
    weft_timer timer;
    weft_duration limit;
};

static inline void idle_restart(struct idle *idle)
{
    weft_timer_reset(&idle->timer, weft_after(idle->limit));
}

#endif
