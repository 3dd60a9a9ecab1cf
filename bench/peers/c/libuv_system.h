#ifndef BENCH_PEERS_LIBUV_SYSTEM_H
#define BENCH_PEERS_LIBUV_SYSTEM_H

#include <stdint.h>

/* Returns the exit status. */
int run_system_workload(const char *name, uint64_t size);

#endif
