/* weft-bench WORKLOAD WORKERS SIZE runs one workload once, and prints its time and check value. */
#include "arguments.h"
#include "kernels/kernels.h"
#include "workloads.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

/* Runs as a root task or, without one, on the main thread. */
struct workload {
    const char *name;
    weft_future(uint64_t) (*root)(uint64_t size);
    int (*run_on_main_thread)(weft_runtime *runtime, uint64_t size, uint64_t *check);
};

#define ENTRY(name) {#name, .root = bench_##name},

static const struct workload workloads[] = {
    {"spawn_remote", .run_on_main_thread = bench_spawn_remote},
    ROOT_WORKLOADS(ENTRY){0},
};

static const struct workload *find_workload(const char *name)
{
    for (const struct workload *workload = workloads; workload->name; workload++) {
        if (strcmp(workload->name, name) == 0)
            return workload;
    }
    return nullptr;
}

static int print_usage(void)
{
    fprintf(stderr,
            "usage: weft-bench WORKLOAD WORKERS SIZE\nWORKERS is 1 to %d; WORKLOAD is one of:",
            WEFT_MAX_WORKERS);
    for (const struct workload *workload = workloads; workload->name; workload++)
        fprintf(stderr, " %s", workload->name);
    fputs(" fork_fib queens matmul merge_sort tree reduce sort\nThe SIZE of skynet is a power of "
          "ten, of matmul a multiple of 32, and of queens at most 16.\n"
          "rescue needs two workers.\n",
          stderr);
    return EX_USAGE;
}

static int run(const struct workload *workload, weft_runtime *runtime, uint64_t size)
{
    uint64_t check = 0;
    weft_instant start = weft_now();
    int status = workload->root ? weft_block_on(runtime, workload->root(size), &check)
                                : workload->run_on_main_thread(runtime, size, &check);
    weft_duration elapsed = weft_now().nanoseconds - start.nanoseconds;
    if (status == 0)
        printf("seconds=%.9f check=%" PRIu64 "\n", (double)elapsed / 1e9, check);
    return status;
}

int main(int argc, char **argv)
{
    if (argc == 4 && find_kernel(argv[1]) != KERNEL_COUNT) {
        int status = run_kernel(argc, argv);
        return status == EX_USAGE ? print_usage() : status;
    }

    uint64_t workers;
    uint64_t size;
    const struct workload *workload = argc == 4 ? find_workload(argv[1]) : nullptr;
    if (!workload || !parse_count(argv[2], &workers) || !parse_count(argv[3], &size) ||
        workers < 1 || workers > WEFT_MAX_WORKERS)
        return print_usage();

    weft_runtime *runtime;
    int status = weft_runtime_new(&runtime, &(weft_config){.workers = (unsigned)workers});
    if (status == 0)
        status = run(workload, runtime, size);
    weft_runtime_destroy(runtime);
    if (status == -EINVAL)
        return print_usage();
    if (status < 0)
        fprintf(stderr, "weft-bench: %s\n", strerror(-status));
    return status < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
