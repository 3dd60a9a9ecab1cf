/*
 * The checker's C interface.
 *
 * The library and the models are compiled for TSan, and linked with the checker instead of the TSan
 * runtime. Relacy therefore sees both plain and atomic accesses, and a missing ordering appears as
 * a data race, a use after free, a deadlock or a failed check. The checker and the mock system are
 * not instrumented, so their state creates no happens-before edge unless it is explicit.
 *
 * A run is one execution of a model. It starts with every static variable at its initial value.
 */
#ifndef WEFT_MODEL_CHECKER_H
#define WEFT_MODEL_CHECKER_H

#include "site.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Per run, including the main thread. */
constexpr int MAX_MODEL_THREADS = 5;

struct search {
    void (*model)(void);
    unsigned preemptions; /* the bound of an exhaustive search, or 0 for random schedules */
    uint64_t first_seed;
    uint64_t runs; /* in: the length of a random search; out: the number of runs made */
    bool prints_history;
};

/* Returns null, or a description of the fault. A process can search only once. */
const char *model_search(struct search *search);

[[noreturn]] void model_fail(const char *message);

/* ---- Threads ---- */

/* The main thread has index 0. */
unsigned model_get_thread_index(void);
unsigned model_spawn(void *(*body)(void *), void *argument);
void model_join(unsigned thread);

/* A preemption point. */
void model_step(void);

/* Sleeps until model_unblock with the same key, or returns false for a timeout. */
bool model_block(const void *key, bool may_time_out);
void model_unblock(const void *key);

/* Returns a nondeterministic number below `limit`. */
unsigned model_choose(unsigned limit);

/* ---- Memory ---- */

/* A release of `key` synchronizes with every later acquire of it. */
void model_release(const void *key);
void model_acquire(const void *key);
void model_fence_every_thread(void);

/* `code` is the instruction that makes the access. */
void model_access(const void *pointer, size_t size, bool is_write, const void *code);

/* ---- Sites ---- */

const char *get_operation_name(enum model_operation operation);
const char *get_order_name(int order);

/* Prints one line for each site that has at least `min_visits` visits. */
void print_sites(uint64_t min_visits);

/* Sets the memory orders of every copy of the site `identity`, as print_sites prints it. */
void weaken_site(const char *identity, const char *order, const char *failure_order);

/* ---- Internal to the checker ---- */

void shadow_reset(void);
/* Freeing conflicts with every access to a block, as a write would. */
void shadow_free(const void *block, size_t size, const void *code);

void heap_reset(void);
bool heap_is_empty(void);
bool heap_is_dead(const void *pointer);

void thread_locals_reset(void);
/* Relacy's threads are fibers, so thread-local storage is swapped at each switch. */
void thread_locals_switch_to(unsigned thread);
bool is_thread_local(const void *pointer);

void system_reset(void);

#ifdef __cplusplus
}
#endif

#endif
