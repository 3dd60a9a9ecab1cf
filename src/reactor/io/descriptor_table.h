/*
 * The table from a descriptor's number to its source, by which an event finds its waiters.
 *
 * An event may be stale, and reach a newer source with the same number. That is harmless, since an
 * event only prompts a system call. Entries never move, so finding one takes no lock.
 */
#ifndef WEFT_REACTOR_IO_DESCRIPTOR_TABLE_H
#define WEFT_REACTOR_IO_DESCRIPTOR_TABLE_H

#include "base/lock.h"

#include <stddef.h>
#include <weft/memory.h>

/* Each chunk is twice the size of the one before. */
constexpr int FIRST_CHUNK_BITS = 6;
constexpr int CHUNK_COUNT = 32 - FIRST_CHUNK_BITS;

struct table_entry {
    struct lock lock; /* keeps the source alive; it is acquired before the source's own */
    SHARED(struct source *) source;
};

/* A zeroed one is empty. */
struct descriptor_table {
    const weft_allocator *allocator;
    SHARED(struct table_entry *) chunks[CHUNK_COUNT];
    SHARED(bool) is_closed;
    /* It includes the sources that are being added or removed. */
    OWN_CACHE_LINE SHARED(size_t) source_count;
};

void weft__descriptor_table_free(struct descriptor_table *table);

/* Allocates the entry for `fd`, if there is none. Returns false when out of memory. */
[[nodiscard]] bool weft__descriptor_table_reserve(struct descriptor_table *table, int fd);

/* Returns null unless `fd` has been reserved. */
struct table_entry *weft__descriptor_table_find(struct descriptor_table *table, int fd);

/* For a reserved `fd`. Fails with -EEXIST or -ESHUTDOWN. */
[[nodiscard]] int weft__descriptor_table_add(struct descriptor_table *table, int fd,
                                             struct source *source);

/* The first step is under the source's lock, and the second is not. After the second, no event
 * accesses the source, and the caller must not access the table. */
void weft__descriptor_table_begin_remove(struct descriptor_table *table, int fd);
void weft__descriptor_table_finish_remove(struct descriptor_table *table, int fd);

/* Runs under the entry's lock. Returns false for a source that is removing itself. */
typedef bool evict_function(struct source *source, void *state);

/* Refuses new sources, and returns once there are none. */
void weft__descriptor_table_close(struct descriptor_table *table, evict_function *evict,
                                  void *state);

#endif
