#include "reactor/time/time_reactor.h"

int weft__time_reactor_open(struct time_reactor *reactor, struct wheel *wheels,
                            unsigned wheel_count)
{
    reactor->wheels = wheels;
    reactor->wheel_count = wheel_count;
    for (unsigned i = 0; i < wheel_count; i++)
        weft__wheel_init(&wheels[i]);
    return weft__wakeup_open(&reactor->wakeup);
}

void weft__time_reactor_stop(struct time_reactor *reactor)
{
    for (unsigned i = 0; i < reactor->wheel_count; i++)
        weft__wheel_close(&reactor->wheels[i]);
}

void weft__time_reactor_close(struct time_reactor *reactor)
{
    weft__wakeup_close(&reactor->wakeup);
}

struct deadline_query {
    struct time_reactor *reactor;
    int64_t max_deadline;
};

static int64_t find_earliest_deadline(void *state)
{
    const struct deadline_query *query = state;
    int64_t earliest = query->max_deadline;
    for (unsigned i = 0; i < query->reactor->wheel_count; i++) {
        int64_t deadline = wheel_get_earliest(&query->reactor->wheels[i]);
        earliest = MIN(earliest, deadline);
    }
    return earliest;
}

void weft__time_reactor_arm_wakeup(struct time_reactor *reactor, int64_t max_deadline,
                                   bool may_be_early)
{
    weft__wakeup_set_deadline(&reactor->wakeup, find_earliest_deadline,
                              &(struct deadline_query){reactor, max_deadline}, may_be_early);
}
