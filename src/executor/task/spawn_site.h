/*
 * Indices for spawn sites, so that a task stores one in a few bits. A site is a string literal. The
 * table keeps only its address, so one from an unloaded library does no harm.
 */
#ifndef WEFT_EXECUTOR_TASK_SPAWN_SITE_H
#define WEFT_EXECUTOR_TASK_SPAWN_SITE_H

#include "base/atomic.h"
#include "base/compiler.h"

#include <stdint.h>

constexpr unsigned SPAWN_SITE_BITS = 13;
constexpr unsigned SPAWN_SITE_COUNT = 1 << SPAWN_SITE_BITS;

/* The first stays null. The others are set once, and order nothing. */
extern SHARED(const char *) weft__spawn_sites[SPAWN_SITE_COUNT];

unsigned weft__insert_spawn_site(const char *site, unsigned first_index);

static inline const char *get_spawn_site(unsigned index)
{
    return shared_load(&weft__spawn_sites[index], relaxed);
}

/* Returns an index whose site is null if `site` is, or if the table is too full. */
static inline unsigned intern_spawn_site(const char *site)
{
    unsigned index = (unsigned)((uintptr_t)site * 0x9e3779b97f4a7c15 >> (64 - SPAWN_SITE_BITS));
    return likely(get_spawn_site(index) == site) ? index : weft__insert_spawn_site(site, index);
}

#endif
