/* Running a scenario for each seed and each injected fault, and checking the runs. */
#include "base/panic.h"
#include "base/settings.h"
#include "base/thread_context.h"
#include "testing/counting_allocator.h"
#include "testing/simulation.h"

#include <inttypes.h>
#include <stdlib.h>

constexpr uint64_t DEFAULT_MAX_STEPS = 10000000;

struct sweep {
    struct panic_context panic_context; /* first, since weft_expect finds the sweep by it */
    weft_test_kind_ kind;
    weft_scenario *scenario;
    weft_test_options options;
    weft_test_progress progress;
    bool was_fault_injected; /* in the last run */
    bool has_failed_expectation;
};

static int check_status(const struct sweep *sweep, int status)
{
    if (sweep->options.check)
        return weft_check_status_(
            sweep->options.check(sweep->options.user, status, &sweep->progress), 0,
            "a test's check");
    int injected_error = sweep->kind == WEFT_TEST_CANCELLATION_ ? -ECANCELED : -ENOMEM;
    return sweep->was_fault_injected && status == injected_error ? 0 : status;
}

bool weft_expect_(bool condition, const char *message)
{
    struct sweep *sweep = (struct sweep *)get_thread_context()->panic_context;
    if (!sweep)
        weft_panic_("weft_expect: this thread is not running a test scenario");
    if (!condition) {
        fprintf(sweep->options.log, "%s\n", message);
        sweep->has_failed_expectation = true;
    }
    return condition;
}

static void format_run_name(struct sweep *sweep)
{
    char *text = sweep->panic_context.text;
    size_t size = sizeof sweep->panic_context.text;
    size_t used = (size_t)snprintf(text, size, "with WEFT_SEED=%" PRIu64, sweep->progress.seed);
    if (sweep->kind != WEFT_TEST_PLAIN_ && sweep->progress.point)
        snprintf(text + used, size - used, ", %s %" PRIu64,
                 sweep->kind == WEFT_TEST_CANCELLATION_ ? "cancelled at step"
                                                        : "without allocation",
                 sweep->progress.point);
}

static void log_failure(struct sweep *sweep, const char *failure)
{
    format_run_name(sweep);
    fprintf(sweep->options.log, "weft: failed %s: %s\n", sweep->panic_context.text, failure);
    fflush(sweep->options.log);
}

static int run_once(struct sweep *sweep)
{
    uint64_t point = sweep->progress.point;
    struct counting_allocator *counter =
        weft__counting_allocator_new(sweep->kind == WEFT_TEST_ALLOCATION_ ? point : 0);
    if (!counter)
        return -ENOMEM;
    struct run run = {
        .scenario = sweep->scenario,
        .options = &sweep->options,
        .seed = sweep->progress.seed,
        .cancel_step = sweep->kind == WEFT_TEST_CANCELLATION_ ? point : 0,
        .allocator = &counter->allocator,
    };
    format_run_name(sweep);
    int status = weft__simulate(&run);
    sweep->progress.runs++;
    sweep->was_fault_injected =
        run.was_cancelled || (counter->failure_index && counter->request_count >= point);
    if (!sweep->was_fault_injected)
        sweep->progress.point = 0;
    if (status == 0)
        status = check_status(sweep, run.status);

    size_t leaked_count = weft__counting_allocator_release(counter);
    if (sweep->has_failed_expectation) {
        log_failure(sweep, "an expectation was not met");
        status = -EBADMSG;
    } else if (status < 0) {
        log_failure(sweep, strerror(-status));
    } else if (leaked_count) {
        char failure[64];
        snprintf(failure, sizeof failure, "it leaked %zu block%s", leaked_count,
                 leaked_count == 1 ? "" : "s");
        log_failure(sweep, failure);
        status = -ENOTEMPTY;
    }
    return status;
}

static int run_seed(struct sweep *sweep, uint64_t seed)
{
    sweep->progress.seed = seed;
    int status;
    do {
        sweep->progress.point++;
        status = run_once(sweep);
    } while (status == 0 && sweep->was_fault_injected);
    return status;
}

static int fill_in_defaults(weft_test_options *options)
{
    options->seeds = options->seeds ? options->seeds : 1;
    options->max_steps = options->max_steps ? options->max_steps : DEFAULT_MAX_STEPS;
    options->log = options->log ? options->log : stderr;
    const char *seed_text = getenv("WEFT_SEED");
    if (!seed_text || !*seed_text)
        return 0;
    char *end;
    errno = 0;
    options->seed = strtoull(seed_text, &end, 10);
    options->seeds = 1;
    if (*seed_text >= '0' && *seed_text <= '9' && !*end && !errno)
        return 0;
    fputs("weft: WEFT_SEED must be a whole number\n", options->log);
    return -EINVAL;
}

int weft_test_(weft_test_kind_ kind, weft_scenario *scenario, const weft_test_options *options,
               size_t options_size)
{
    struct sweep sweep = {.kind = kind, .scenario = scenario};
    int status = copy_settings(&sweep.options, sizeof sweep.options, options, options_size);
    if (status == 0)
        status = fill_in_defaults(&sweep.options);
    struct panic_context *outer = get_thread_context()->panic_context;
    get_thread_context()->panic_context = &sweep.panic_context;
    for (uint64_t i = 0; status == 0 && i < sweep.options.seeds; i++)
        status = run_seed(&sweep, sweep.options.seed + i);
    get_thread_context()->panic_context = outer;
    if (sweep.options.progress)
        *sweep.options.progress = sweep.progress;
    return status;
}
