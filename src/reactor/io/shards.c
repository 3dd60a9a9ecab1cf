#include "reactor/io/shards.h"

#include "base/panic.h"

#include <sys/socket.h>

/* How many more descriptors a shard may have, and still be preferred for its CPU. A new socket is
 * allowed more, since the kernel ties its route to the CPU that it was connected on. */
constexpr unsigned MAX_IMBALANCE_FOR_NEW = 8;
constexpr unsigned MAX_IMBALANCE_FOR_MOVE = 1;

int weft__shards_open(struct shards *shards, unsigned count)
{
    for (shards->count = 0; shards->count < MIN(count, MAX_SHARDS); shards->count++) {
        int status = weft__epoll_open(&shards->epoll_sets[shards->count]);
        if (status < 0) {
            weft__shards_close(shards);
            return status;
        }
        shared_init(&shards->states[shards->count].cpu, -1);
    }
    return 0;
}

void weft__shards_close(struct shards *shards)
{
    while (shards->count)
        weft__epoll_close(&shards->epoll_sets[--shards->count]);
}

int weft__shards_update(struct shards *shards, unsigned shard, int fd, unsigned old_interests,
                        unsigned new_interests)
{
    DEBUG_ASSERT(shard < shards->count && old_interests != new_interests);
    SHARED(unsigned) *descriptor_count = &shards->states[shard].descriptor_count;
    if (!old_interests)
        shared_add(descriptor_count, 1, relaxed);
    int status = weft__epoll_update(&shards->epoll_sets[shard], fd, old_interests, new_interests);
    if (!new_interests || (!old_interests && status < 0)) {
        unsigned previous = shared_sub(descriptor_count, 1, relaxed);
        DEBUG_ASSERT(previous > 0);
    }
    return status;
}

static unsigned find_least_loaded_shard(struct shards *shards)
{
    unsigned best = 0;
    for (unsigned shard = 1; shard < shards->count; shard++) {
        if (shard_count_descriptors(shards, shard) < shard_count_descriptors(shards, best))
            best = shard;
    }
    return best;
}

static bool is_on_cpu(struct shards *shards, unsigned shard, int cpu)
{
    return shared_load(&shards->states[shard].cpu, relaxed) == cpu;
}

/* The shard on whose CPU the socket's packets arrive, unless it has over `max_imbalance` more
 * descriptors than `fallback`. */
static unsigned find_incoming_shard(struct shards *shards, int socket, unsigned fallback,
                                    unsigned max_imbalance)
{
    int cpu = -1;
    if (shards->count > 1)
        getsockopt(socket, SOL_SOCKET, SO_INCOMING_CPU, &cpu, &(socklen_t){sizeof cpu});
    if (cpu < 0 || is_on_cpu(shards, fallback, cpu))
        return fallback;
    unsigned max_count = shard_count_descriptors(shards, fallback) + max_imbalance;
    for (unsigned shard = 0; shard < shards->count; shard++) {
        if (is_on_cpu(shards, shard, cpu) && shard_count_descriptors(shards, shard) <= max_count)
            return shard;
    }
    return fallback;
}

unsigned weft__shards_select(struct shards *shards, int fd, bool is_tcp)
{
    unsigned least_loaded = find_least_loaded_shard(shards);
    return is_tcp ? find_incoming_shard(shards, fd, least_loaded, MAX_IMBALANCE_FOR_NEW)
                  : least_loaded;
}

unsigned weft__shards_reselect(struct shards *shards, int socket, unsigned current_shard)
{
    return find_incoming_shard(shards, socket, current_shard, MAX_IMBALANCE_FOR_MOVE);
}
