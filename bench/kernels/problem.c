/* Making a problem, timing its solver, and checking the result by other means. */
#include "kernels.h"
#include "peers/c/bare.h"

static const struct {
    const char *name;
    uint64_t max_size, multiple;
} kernels[KERNEL_COUNT] = {
    [FORK_FIB] = {"fork_fib", 93, 1},         [QUEENS] = {"queens", 16, 1},
    [MATMUL] = {"matmul", 1 << 14, 32},       [MERGE_SORT] = {"merge_sort", UINT32_MAX, 1},
    [TREE] = {"tree", UINT64_MAX, 1},         [REDUCE] = {"reduce", UINT64_MAX, 1},
    [LIBRARY_SORT] = {"sort", UINT32_MAX, 1},
};

enum kernel find_kernel(const char *name)
{
    enum kernel kernel = FORK_FIB;
    while (kernel < KERNEL_COUNT && strcmp(kernels[kernel].name, name) != 0)
        kernel++;
    return kernel;
}

/* It is written to, so that no kernel is timed faulting it in. */
static void *allocate(size_t count, size_t size)
{
    void *memory = malloc((count + 1) * size);
    if (!memory)
        err(EXIT_FAILURE, "malloc");
    return memset(memory, 0xff, (count + 1) * size);
}

static uint32_t item_at(uint64_t index)
{
    return (uint32_t)mix(mix(index + 1));
}

static void prepare(struct problem *problem)
{
    size_t n = problem->size;
    if (problem->kernel == MATMUL) {
        problem->a = allocate(n * n, sizeof(double));
        problem->b = allocate(n * n, sizeof(double));
        problem->product = allocate(n * n, sizeof(double));
        for (size_t i = 0; i < n * n; i++) {
            problem->a[i] = item_at(i) % 8;
            problem->b[i] = item_at(~i) % 8;
        }
    } else if (problem->kernel == MERGE_SORT || problem->kernel == LIBRARY_SORT) {
        problem->items = allocate(n, sizeof(uint32_t));
        problem->scratch = allocate(n, sizeof(uint32_t));
        for (size_t i = 0; i < n; i++)
            problem->items[i] = item_at(i);
    }
}

/* Compares u(AB)v with (uA)(Bv), for two fixed vectors, in exact integers. */
static bool is_product(struct problem *problem)
{
    size_t n = problem->size;
    uint64_t expected = 0;
    for (size_t k = 0; k < n; k++) {
        uint64_t ua = 0, bv = 0;
        for (size_t i = 0; i < n; i++) {
            ua += item_at(i) * (uint64_t)problem->a[i * n + k];
            bv += (uint64_t)problem->b[k * n + i] * item_at(~i);
            problem->answer += (uint64_t)problem->product[k * n + i] * item_at(k) * item_at(~i);
        }
        expected += ua * bv;
    }
    return problem->answer == expected;
}

static bool is_sorted_input(struct problem *problem)
{
    uint64_t balance = 0;
    for (size_t i = 0; i < problem->size; i++) {
        if (i && problem->items[i - 1] > problem->items[i])
            return false;
        balance += mix(problem->items[i]) - mix(item_at(i));
        problem->answer += problem->items[i] * i;
    }
    return balance == 0;
}

static uint64_t fibonacci(uint64_t n)
{
    uint64_t present = 0, previous = 1;
    for (; n; n--) {
        present += previous;
        previous = present - previous;
    }
    return present;
}

/* The tree and the reduction have no known values: they are compared with the serial program's. */
static bool is_correct(struct problem *problem)
{
    static const uint64_t queens[] = {1,   1,   0,    0,     2,     10,     4,       40,      92,
                                      352, 724, 2680, 14200, 73712, 365596, 2279184, 14772512};
    if (problem->kernel == FORK_FIB || problem->kernel == QUEENS)
        return problem->answer ==
               (problem->kernel == QUEENS ? queens[problem->size] : fibonacci(problem->size));
    return problem->product ? is_product(problem) : !problem->items || is_sorted_input(problem);
}

int kernel_main(int argc, char **argv, const struct solver *solver)
{
    static struct problem problem;
    uint64_t threads;
    if (!parse_workload(argc, argv, &threads, &problem.size) ||
        (problem.kernel = find_kernel(argv[1])) == KERNEL_COUNT ||
        problem.size > kernels[problem.kernel].max_size ||
        problem.size % kernels[problem.kernel].multiple)
        return EX_USAGE;
    prepare(&problem);
    solver->start((unsigned)threads);
    int64_t start = now();
    if (!solver->solve(&problem))
        return EX_USAGE;
    int64_t elapsed = now() - start;
    if (!is_correct(&problem))
        errx(EXIT_FAILURE, "%s: wrong result", argv[1]);
    report(elapsed, problem.answer);
    return EXIT_SUCCESS;
}
