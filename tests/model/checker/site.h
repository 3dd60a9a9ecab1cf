/* The part of the checker that the library calls. A site is one atomic operation in the sources.
 * The linker collects the sites into one table. */
#ifndef WEFT_MODEL_SITE_H
#define WEFT_MODEL_SITE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum model_operation {
    MODEL_load,
    MODEL_store,
    MODEL_swap,
    MODEL_add,
    MODEL_sub,
    MODEL_or,
    MODEL_and,
    MODEL_cas,
};

struct model_site {
    const char *file;
    const char *function;
    const char *expression; /* the source text of the operand */
    unsigned line;
    enum model_operation operation;
    int order, failure_order; /* the compiler's __ATOMIC_ values, which a mutant changes */
    uint64_t visits;
};

/* Returns the value that was read. Only a CAS uses `expected`. */
uint64_t model_atomic(struct model_site *site, const void *pointer, size_t size, uint64_t operand,
                      uint64_t expected);

/* Lets another thread run. */
void model_yield(void);

#ifdef __cplusplus
}
#endif

#endif
