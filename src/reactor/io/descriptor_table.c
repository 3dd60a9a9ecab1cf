#include "reactor/io/descriptor_table.h"

#include "base/memory.h"

#include <errno.h>
#include <sched.h>
#include <string.h>

static size_t get_chunk_length(int chunk)
{
    return (size_t)1 << (FIRST_CHUNK_BITS + chunk);
}

static int get_chunk_index(int fd)
{
    return 63 - __builtin_clzll((size_t)fd + get_chunk_length(0)) - FIRST_CHUNK_BITS;
}

static struct table_entry *load_chunk(struct descriptor_table *table, int chunk)
{
    return shared_load(&table->chunks[chunk],
                       acquire); /* pairs with weft__descriptor_table_reserve */
}

static void free_chunk(struct table_entry *entries, int chunk)
{
    weft_free(entries, get_chunk_length(chunk) * sizeof *entries, alignof(struct table_entry));
}

void weft__descriptor_table_free(struct descriptor_table *table)
{
    for (int chunk = 0; chunk < CHUNK_COUNT; chunk++)
        free_chunk(load_chunk(table, chunk), chunk);
}

bool weft__descriptor_table_reserve(struct descriptor_table *table, int fd)
{
    int chunk = get_chunk_index(fd);
    if (load_chunk(table, chunk))
        return true;
    size_t size = get_chunk_length(chunk) * sizeof(struct table_entry);
    struct table_entry *entries =
        weft__alloc_from(table->allocator, size, alignof(struct table_entry));
    if (!entries)
        return false;
    memset(entries, 0, size);
    struct table_entry *expected = nullptr;
    /* Release pairs with load_chunk. */
    if (!shared_cas(&table->chunks[chunk], &expected, entries, release, relaxed))
        free_chunk(entries, chunk);
    return true;
}

struct table_entry *weft__descriptor_table_find(struct descriptor_table *table, int fd)
{
    int chunk = get_chunk_index(fd);
    struct table_entry *entries = load_chunk(table, chunk);
    return entries ? &entries[(size_t)fd + get_chunk_length(0) - get_chunk_length(chunk)] : nullptr;
}

static void decrement_source_count(struct descriptor_table *table)
{
    /* Release pairs with the load in weft__descriptor_table_close. */
    size_t previous = shared_sub(&table->source_count, 1, release);
    DEBUG_ASSERT(previous > 0);
}

int weft__descriptor_table_add(struct descriptor_table *table, int fd, struct source *source)
{
    /* These two pair with the store and the load in weft__descriptor_table_close, so one side sees
     * the other. */
    shared_add(&table->source_count, 1, seq_cst);
    int status = shared_load(&table->is_closed, seq_cst) ? -ESHUTDOWN : 0;
    struct source *expected = nullptr;
    /* Release pairs with each load of an entry's source. */
    if (status == 0 && !shared_cas(&weft__descriptor_table_find(table, fd)->source, &expected,
                                   source, release, relaxed))
        status = -EEXIST;
    if (status < 0)
        decrement_source_count(table);
    return status;
}

void weft__descriptor_table_begin_remove(struct descriptor_table *table, int fd)
{
    shared_store(&weft__descriptor_table_find(table, fd)->source, nullptr,
                 relaxed); /* the second step orders it */
}

void weft__descriptor_table_finish_remove(struct descriptor_table *table, int fd)
{
    struct table_entry *entry = weft__descriptor_table_find(table, fd);
    lock_acquire(&entry->lock);
    lock_release(&entry->lock);
    decrement_source_count(table);
}

static void evict_entry(struct descriptor_table *table, struct table_entry *entry,
                        evict_function *evict, void *state)
{
    lock_acquire(&entry->lock);
    struct source *source =
        shared_load(&entry->source, acquire); /* pairs with weft__descriptor_table_add */
    if (source && evict(source, state)) {
        shared_store(&entry->source, nullptr, relaxed); /* the lock orders it */
        decrement_source_count(table);
    }
    lock_release(&entry->lock);
}

void weft__descriptor_table_close(struct descriptor_table *table, evict_function *evict,
                                  void *state)
{
    /* See weft__descriptor_table_add and decrement_source_count. */
    shared_store(&table->is_closed, true, seq_cst);
    while (shared_load(&table->source_count, seq_cst)) {
        for (int chunk = 0; chunk < CHUNK_COUNT; chunk++) {
            struct table_entry *entries = load_chunk(table, chunk);
            for (size_t i = 0; entries && i < get_chunk_length(chunk); i++)
                evict_entry(table, &entries[i], evict, state);
        }
        sched_yield();
    }
}
