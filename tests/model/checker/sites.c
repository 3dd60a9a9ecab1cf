#include "checker.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern struct model_site __start_model_sites[], __stop_model_sites[];

constexpr int IDENTITY_SIZE = 1024;

const char *get_operation_name(enum model_operation operation)
{
    static const char *const names[] = {"load", "store", "swap", "add", "sub", "or", "and", "cas"};
    return names[operation];
}

const char *get_order_name(int order)
{
    static const char *const names[] = {
        [__ATOMIC_RELAXED] = "relaxed", [__ATOMIC_CONSUME] = "consume",
        [__ATOMIC_ACQUIRE] = "acquire", [__ATOMIC_RELEASE] = "release",
        [__ATOMIC_ACQ_REL] = "acq_rel", [__ATOMIC_SEQ_CST] = "seq_cst",
    };
    return names[order];
}

static int parse_order(const char *name)
{
    for (int order = __ATOMIC_RELAXED; order <= __ATOMIC_SEQ_CST; order++) {
        if (strcmp(get_order_name(order), name) == 0)
            return order;
    }
    fprintf(stderr, "no such order: %s\n", name);
    exit(2);
}

/* A site in a header has one copy per translation unit. All copies have the same identity. */
static char *format_identity(const struct model_site *site, char identity[IDENTITY_SIZE])
{
    snprintf(identity, IDENTITY_SIZE, "%s|%u|%s|%s|%s", site->file, site->line, site->function,
             get_operation_name(site->operation), site->expression);
    return identity;
}

void print_sites(uint64_t min_visits)
{
    char identity[IDENTITY_SIZE];
    for (struct model_site *site = __start_model_sites; site < __stop_model_sites; site++) {
        if (site->visits >= min_visits)
            printf("%s\t%s\t%s\t%" PRIu64 "\n", format_identity(site, identity),
                   get_order_name(site->order), get_order_name(site->failure_order), site->visits);
    }
}

void weaken_site(const char *identity, const char *order, const char *failure_order)
{
    char other[IDENTITY_SIZE];
    int copies = 0;
    for (struct model_site *site = __start_model_sites; site < __stop_model_sites; site++) {
        if (strcmp(format_identity(site, other), identity) == 0) {
            site->order = parse_order(order);
            site->failure_order = parse_order(failure_order);
            copies++;
        }
    }
    if (!copies) {
        fprintf(stderr, "no such site: %s\n", identity);
        exit(2);
    }
}
