#include "reactor/io/io_reactor.h"

#include "reactor/io/source.h"

int weft__io_reactor_open(struct io_reactor *reactor, unsigned shard_count,
                          const weft_allocator *allocator)
{
    reactor->table.allocator = allocator;
    return weft__shards_open(&reactor->shards, shard_count);
}

void weft__io_reactor_stop(struct io_reactor *reactor)
{
    weft__evict_sources(reactor);
}

void weft__io_reactor_close(struct io_reactor *reactor)
{
    weft__descriptor_table_free(&reactor->table);
    weft__shards_close(&reactor->shards);
}

void weft__io_reactor_poll_shard(struct io_reactor *reactor, unsigned shard)
{
    struct io_event events[MAX_IO_EVENTS];
    int count = weft__epoll_take_events(&reactor->shards.epoll_sets[shard], events);
    weft__dispatch_events(reactor, events, count);
}
