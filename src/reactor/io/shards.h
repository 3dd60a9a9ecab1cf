/*
 * A runtime's descriptors are spread over several epoll sets, normally one for each worker. A
 * running worker polls its own, so a connection stays on one core, and cores share no kernel lock.
 * One shared set was 20% slower on an echo server when the cores had no cache in common.
 *
 * A shard's fields are hints, which order nothing.
 */
#ifndef WEFT_REACTOR_IO_SHARDS_H
#define WEFT_REACTOR_IO_SHARDS_H

#include "base/atomic.h"
#include "reactor/io/epoll_set.h"

constexpr unsigned MAX_SHARDS = 16;

struct shards {
    unsigned count;
    struct epoll_set epoll_sets[MAX_SHARDS];
    struct shard {
        OWN_CACHE_LINE SHARED(unsigned) descriptor_count;
        SHARED(int) cpu;                /* that its worker last ran on */
        SHARED(int64_t) last_poll_time; /* by its own worker */
        SHARED(bool) is_skipped;        /* by the polling worker's current wait */
    } states[MAX_SHARDS];
};

/* Returns 0, or a negative errno with nothing left open. */
[[nodiscard]] int weft__shards_open(struct shards *shards, unsigned count);
void weft__shards_close(struct shards *shards);

/* weft__epoll_update, on one shard. */
int weft__shards_update(struct shards *shards, unsigned shard, int fd, unsigned old_interests,
                        unsigned new_interests);

/* The shard for a new descriptor, and the best one now for a TCP socket. Both keep the counts about
 * equal, and within that prefer the CPU on which a socket's packets arrive. */
unsigned weft__shards_select(struct shards *shards, int fd, bool is_tcp);
unsigned weft__shards_reselect(struct shards *shards, int socket, unsigned current_shard);

static inline unsigned shard_count_descriptors(struct shards *shards, unsigned shard)
{
    return shared_load(&shards->states[shard].descriptor_count, relaxed);
}

#endif
