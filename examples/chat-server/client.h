/* One client's session, over any stream. */
#ifndef CLIENT_H
#define CLIENT_H

#include "rooms.h"

struct limits {
    size_t line_size;         /* bytes, without the line's end */
    size_t outbox_lines;      /* a client that falls this far behind pauses its room */
    weft_duration drain_time; /* how long it then has to catch up, before it is dropped */
    unsigned burst_lines;     /* the token bucket's size */
    weft_duration line_cost;  /* how long it takes to earn one token */
    weft_duration idle_time;  /* how long a client may say nothing */
    weft_duration grace_time; /* how long it has to read its last lines */
};

struct chat {
    struct limits limits;
    struct rooms rooms;
};

/* Takes the stream, and borrows the chat. Once it has started, cancelling it says goodbye. */
weft_future(void) serve_client(struct chat *chat, weft_stream *stream, unsigned id);

#endif
