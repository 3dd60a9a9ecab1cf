/*
 * Each kind of call has its own index, so that timing-dependent calls do not shift the indices of
 * the others.
 */
#include "sweep.h"

#include "base/memory.h"

#include <limits.h>
#include <sys/mman.h>
#include <sys/wait.h>

constexpr int STACK_SIZE = 256 << 10;
constexpr int MAX_ERRNO = 255;
/* EINTR and ECONNABORTED cause a retry, so injecting them indefinitely would livelock. */
constexpr int MAX_INTERRUPTIONS = 3;
/* An idle thread repeats some calls an unbounded number of times from one call site. */
constexpr int MAX_IDLE_CALLS = 6;

enum extent : uint8_t { SINGLE_CALL, LATER_CALLS_OF_KIND, ALL_LATER_CALLS };

static struct plan {
    enum fallible call;
    long call_index;
    int error;
    enum extent extent;
} plan;

/* All relaxed, so that they add no ordering that would hide a race from TSan. */
static struct progress {
    atomic_long calls[FALLIBLE_COUNT];
    atomic_long errors[MAX_ERRNO + 1];
    atomic_bool has_injected;
} progress;

static const struct scenario *current_scenario;
static long *failure_counts; /* shared with the process of every test */

__attribute__((constructor)) static void map_failure_counts(void)
{
    failure_counts = mmap(nullptr, FALLIBLE_COUNT * sizeof *failure_counts, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

long get_failure_count(enum fallible call)
{
    return failure_counts[call];
}

/* ---- The policy ---- */

static long increment_counter(atomic_long *counter)
{
    return atomic_fetch_add_explicit(counter, 1, memory_order_relaxed);
}

static int get_planned_error(enum fallible call)
{
    long call_index = increment_counter(&progress.calls[call]);
    if (call == plan.call && call_index == plan.call_index) {
        atomic_store_explicit(&progress.has_injected, true, memory_order_relaxed);
        return plan.error;
    }
    if (call == plan.call)
        return call_index > plan.call_index && plan.extent != SINGLE_CALL ? plan.error : 0;
    return plan.extent == ALL_LATER_CALLS &&
                   atomic_load_explicit(&progress.has_injected, memory_order_relaxed)
               ? fallible_calls[call].errors[0]
               : 0;
}

static int apply_fault_plan(enum fallible call)
{
    int error = get_planned_error(call);
    bool is_repeated = error && increment_counter(&progress.errors[error]) >= MAX_INTERRUPTIONS;
    return is_repeated && (error == EINTR || error == ECONNABORTED) ? 0 : error;
}

void suspend_faults(void)
{
    set_fault_policy(nullptr);
}

void resume_faults(void)
{
    set_fault_policy(apply_fault_plan);
}

bool was_injected(int status)
{
    return status < 0 && -status <= MAX_ERRNO &&
           atomic_load_explicit(&progress.errors[-status], memory_order_relaxed);
}

static void expect_allowed_status(int status)
{
    bool is_allowed = status == 0 || was_injected(status);
    for (const int *error = current_scenario->secondary_errors; *error; error++)
        is_allowed |= progress.has_injected && status == -*error;
    if (!is_allowed)
        FAIL_RUN("the scenario failed with %d (%s)", status, strerror(-status));
}

bool recover_from_error(int status)
{
    expect_allowed_status(status);
    if (status < 0)
        suspend_faults();
    return status < 0;
}

/* ---- One run ---- */

/* A cache with zero capacity sends every allocation to malloc. */
static void bypass_cache(void *)
{
    static struct block_cache zero_capacity_cache;
    get_thread_context()->cache = &zero_capacity_cache;
}

int run_on_new_runtime(weft_config config, weft_future(void) (*future)(void))
{
    suspend_faults();
    weft_runtime *runtime = new_runtime_with(config);
    resume_faults();
    int status = weft_block_on(runtime, future(), nullptr);
    if (status < 0 && plan.extent == SINGLE_CALL)
        EXPECT_OK(weft_block_on(runtime, future(), nullptr)); /* the runtime is still usable */
    int shutdown_status = weft_runtime_shutdown(runtime, weft_never());
    int close_error = weft_runtime_get_lost_writes(runtime).last_error;
    /* A scenario that fails may close a reader before its writer. */
    EXPECT(!close_error || was_injected(close_error) || (status < 0 && close_error == -EPIPE));
    EXPECT_EQUAL(shutdown_status, close_error ? -EIO : 0);
    EXPECT_OK(weft_runtime_destroy(runtime));
    return status;
}

/* Returns whether the run reached the planned call. */
static bool run_scenario(unsigned workers)
{
    static const char *const extent_names[] = {"", ", and later calls of that kind",
                                               ", and all later calls"};
    set_run_name("%s on %u workers, failing %s at index %ld with %d%s", current_scenario->name,
                 workers, fallible_calls[plan.call].name, plan.call_index, plan.error,
                 extent_names[plan.extent]);
    struct resource_counts before = get_resource_counts();
    progress = (struct progress){0};
    const weft_config config = {.workers = workers,
                                .single_threaded = !workers,
                                .compute_threads = 2,
                                .stack_size = STACK_SIZE,
                                .on_thread_start = bypass_cache};
    resume_faults();
    expect_allowed_status(current_scenario->future
                              ? run_on_new_runtime(config, current_scenario->future)
                              : current_scenario->function(config));
    WAIT_UNTIL(get_live_thread_count() == 0); /* a child reaper thread is detached */
    suspend_faults();

    expect_resource_counts(before);
    EXPECT(waitpid(-1, nullptr, WNOHANG) < 0 && errno == ECHILD);
    return progress.has_injected;
}

/* ---- Every run ---- */

static bool is_call_selected(enum fallible call)
{
    return !current_scenario->only_call ||
           strcmp(current_scenario->only_call, fallible_calls[call].name) == 0;
}

static bool is_idle_call(enum fallible call)
{
    return call == FALLIBLE_epoll_wait || call == FALLIBLE_sched_getcpu ||
           call == FALLIBLE_sem_wait || call == FALLIBLE_SYS_futex;
}

/* Returns the number of runs that reached the call. */
static long fail_one_call(enum fallible call, long call_index, unsigned workers)
{
    long runs = 0;
    const int *errors = fallible_calls[call].errors;
    for (const int *error = errors; *error; error++) {
        plan = (struct plan){call, call_index, *error, SINGLE_CALL};
        runs += run_scenario(workers);
    }
    for (enum extent extent = LATER_CALLS_OF_KIND; runs && extent <= ALL_LATER_CALLS; extent++) {
        plan = (struct plan){call, call_index, *errors, extent};
        runs += run_scenario(workers);
    }
    return runs;
}

void run_sweep(const struct scenario *scenario, unsigned workers)
{
    struct block_cache *saved_cache = get_thread_context()->cache;
    bypass_cache(nullptr);
    current_scenario = scenario;

    plan = (struct plan){.call_index = LONG_MAX};
    run_scenario(workers);
    long calls[FALLIBLE_COUNT], points = 0, runs = 0;
    for (enum fallible call = 0; call < FALLIBLE_COUNT; call++)
        calls[call] = is_call_selected(call) ? progress.calls[call] : 0;

    for (enum fallible call = 0; call < FALLIBLE_COUNT; call++) {
        /* Call counts vary, so cover the fault-free run's count, then continue while runs reach
         * `call_index`. */
        for (long call_index = 0, reached = 0; call_index < calls[call] || reached; call_index++) {
            if (is_idle_call(call) && call_index == MAX_IDLE_CALLS)
                break;
            reached = fail_one_call(call, call_index, workers);
            failure_counts[call] += reached;
            points += reached != 0;
            runs += reached;
        }
    }
    get_thread_context()->cache = saved_cache;
    set_run_name("%s on %u workers, %ld calls failed in %ld runs", current_scenario->name, workers,
                 points, runs);
    EXPECT(points > 0);
}
