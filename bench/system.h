/* What the C programs' file and process workloads agree on. */
#ifndef BENCH_SYSTEM_H
#define BENCH_SYSTEM_H

#include <stdlib.h>
#include <unistd.h>

#define CHILD_PROGRAM "/bin/true"

constexpr int READ_SIZE = 4096;
constexpr int FILE_SIZE = 1 << 20;

/* Returns -1 if it fails. /var/tmp is on a disk, where /tmp may not be. */
static inline int create_cached_file(void)
{
    static char zeroes[FILE_SIZE];
    char path[] = "/var/tmp/weft-bench-XXXXXX";
    int fd = mkstemp(path);
    return fd >= 0 && unlink(path) == 0 && write(fd, zeroes, FILE_SIZE) == FILE_SIZE ? fd : -1;
}

#endif
