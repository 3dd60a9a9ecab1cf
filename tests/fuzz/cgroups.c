/*
 * For any contents of /proc and the cgroup files, the CPU count is the minimum of the affinity mask
 * and the quotas read. cpu_count.c is compiled with the mocks of fopen and sched_getaffinity below.
 *
 * The input is the file contents, separated by NUL bytes.
 */
#include "base/cpu_count.h"
#include "input.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define ROOT "/root"

enum cgroup_file { MOUNTS, GROUPS, LIMIT, QUOTA, PERIOD, FILE_COUNT };
constexpr int MAX_LINE_LENGTH = 63;

static const char *const names[FILE_COUNT] = {"/proc/self/mountinfo", "/proc/self/cgroup",
                                              "/cpu.max", "/cpu.cfs_quota_us",
                                              "/cpu.cfs_period_us"};
static char *contents[FILE_COUNT];
static bool was_opened[FILE_COUNT];

FILE *fuzzed_fopen(const char *filename, const char *modes)
{
    REQUIRE(strncmp(filename, ROOT, strlen(ROOT)) == 0);
    for (int file = 0; file < FILE_COUNT; file++) {
        if (contents[file] && strcmp(strrchr(filename, '/'), strrchr(names[file], '/')) == 0) {
            was_opened[file] = true;
            return fmemopen(contents[file], strlen(contents[file]), modes);
        }
    }
    return nullptr;
}

int fuzzed_sched_getaffinity(pid_t, size_t cpusetsize, cpu_set_t *cpuset)
{
    memset(cpuset, 0, cpusetsize);
    memset(cpuset, 0xFF, sizeof *cpuset);
    return 0;
}

/* Parses the first two numbers of `file`, or stores zeroes if it was not opened. */
static void parse_reference_numbers(int file, long *first, long *second)
{
    char line[MAX_LINE_LENGTH + 1] = "";
    if (was_opened[file])
        sscanf(contents[file], "%63[^\n]", line);
    char *rest;
    *first = strtol(line, &rest, 10);
    *second = strtol(rest, nullptr, 10);
}

static long get_reference_cpu_count(long quota, long period)
{
    return quota > 0 && period > 0 ? MIN(quota / period + (quota % period != 0), CPU_SETSIZE)
                                   : CPU_SETSIZE;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (size_t file = 0, at = 0; file < FILE_COUNT; file++) {
        was_opened[file] = false;
        contents[file] = at < size ? strndup((const char *)data + at, size - at) : nullptr;
        at += contents[file] ? strlen(contents[file]) + 1 : 0;
    }
    unsigned cpus = weft__get_cpu_count(ROOT);

    long quota, period, unused;
    parse_reference_numbers(LIMIT, &quota, &period);
    long v2_count = get_reference_cpu_count(quota, period);
    parse_reference_numbers(QUOTA, &quota, &unused);
    parse_reference_numbers(PERIOD, &period, &unused);
    REQUIRE(cpus == MIN(v2_count, get_reference_cpu_count(quota, period)));

    for (int file = 0; file < FILE_COUNT; file++)
        free(contents[file]);
    return 0;
}
