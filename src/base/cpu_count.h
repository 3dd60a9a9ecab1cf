#ifndef WEFT_BASE_CPU_COUNT_H
#define WEFT_BASE_CPU_COUNT_H

/*
 * The minimum of what the affinity mask allows, and the CPU quotas, rounded up, of this process's
 * cgroup and its ancestors. At least 1. `root` is put before every path that is read.
 */
unsigned weft__get_cpu_count(const char *root);

#endif
