#include "executor/task/spawn_site.h"

constexpr unsigned MAX_PROBES = 64;

SHARED(const char *) weft__spawn_sites[SPAWN_SITE_COUNT];

unsigned weft__insert_spawn_site(const char *site, unsigned first_index)
{
    for (unsigned probe = 0; probe < MAX_PROBES; probe++) {
        unsigned index = (first_index + probe) % SPAWN_SITE_COUNT;
        const char *found = get_spawn_site(index);
        if (index && !found &&
            shared_cas(&weft__spawn_sites[index], &found, site, relaxed, relaxed))
            return index;
        if (found == site)
            return index;
    }
    return 0;
}
