/* A runtime's descriptors: the epoll sets that watch them, and the table that maps events to them.
 */
#ifndef WEFT_REACTOR_IO_IO_REACTOR_H
#define WEFT_REACTOR_IO_IO_REACTOR_H

#include "reactor/io/descriptor_table.h"
#include "reactor/io/shards.h"

struct io_reactor {
    struct shards shards;
    struct descriptor_table table;
};

/* `reactor` is zeroed. Returns 0, or a negative errno with nothing left open. */
[[nodiscard]] int weft__io_reactor_open(struct io_reactor *reactor, unsigned shard_count,
                                        const weft_allocator *allocator);

/* Ends every wait, now and later, with -ESHUTDOWN. */
void weft__io_reactor_stop(struct io_reactor *reactor);
void weft__io_reactor_close(struct io_reactor *reactor);

/* Takes a batch of events from one shard without waiting, and wakes their waiters. */
void weft__io_reactor_poll_shard(struct io_reactor *reactor, unsigned shard);

#endif
