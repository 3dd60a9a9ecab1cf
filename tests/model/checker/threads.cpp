/* Runs a model under Relacy's schedulers. */
#include "relacy.h"

namespace
{

/* A longer run is reported as a livelock. */
constexpr unsigned MAX_STEPS = 100000;

struct thread {
    void *(*body)(void *);
    void *argument;
    rl::thread_id_t fiber;
    const void *blocked_on;
    bool has_ended;
};

struct run_state {
    thread threads[MAX_MODEL_THREADS];
    unsigned thread_count;
    unsigned thread_of_fiber[MAX_MODEL_THREADS];
    unsigned steps;
    uint64_t random;
    unsigned mean_burst;
} run;

const search *current_search;
uint64_t next_seed;
char failure[512];

/* Relacy's generator repeats its choices after 2^17 seeds. */
unsigned random_below(unsigned limit)
{
    run.random = run.random * 6364136223846793005U + 1442695040888963407U;
    uint64_t mixed = (run.random ^ run.random >> 29) * 0x9e3779b97f4a7c15;
    return static_cast<unsigned>((mixed >> 32) * limit >> 32);
}

void count_step()
{
    if (++run.steps > MAX_STEPS)
        model_fail("livelock");
}

void restore_thread_locals()
{
    thread_locals_switch_to(model_get_thread_index());
}

/* Relacy reuses a finished fiber, whose vector clock the new thread would inherit. Fibers therefore
 * exit only after the model, and in sequence, so that they add no schedules. */
void unblock_next_fiber()
{
    if (model_get_thread_index() + 1 < run.thread_count)
        model_unblock(&run.threads[model_get_thread_index() + 1].fiber);
}

void *run_thread(void *argument)
{
    auto *self = static_cast<thread *>(argument);
    self->fiber = this_thread().index_;
    run.thread_of_fiber[self->fiber] = static_cast<unsigned>(self - run.threads);
    restore_thread_locals();
    self->body(self->argument);
    self->has_ended = true;
    model_release(self);
    model_unblock(self);
    model_block(&self->fiber, false);
    unblock_next_fiber();
    return nullptr;
}

struct suite : rl::test_suite<suite, 1> {
    static constexpr rl::thread_id_t dynamic_thread_count = MAX_MODEL_THREADS - 1;

    // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): Relacy dispatches statically
    void before()
    {
        run = {};
        run.thread_count = 1;
        run.random = next_seed++;
        /* Switching at every step almost never lets one thread get far ahead of another. */
        run.mean_burst = 1U << random_below(7);
        shadow_reset();
        heap_reset();
        thread_locals_reset();
        system_reset();
    }

    void thread(unsigned)
    {
        current_search->model();
        for (unsigned i = 1; i < run.thread_count; i++)
            model_join(i);
        if (!heap_is_empty())
            model_fail("leak");
        unblock_next_fiber();
    }
};

rl::test_result_e explore_schedules(rl::test_params &params, std::ostream &failed_state)
{
    if (current_search->preemptions)
        return rl::run_test<suite, rl::context_bound_scheduler<MAX_MODEL_THREADS>>(
            params, failed_state, false);
    return rl::run_test<suite, rl::random_scheduler<MAX_MODEL_THREADS>>(params, failed_state,
                                                                        false);
}

} // namespace

const char *model_search(search *search)
{
    current_search = search;
    next_seed = search->first_seed;
    std::ostream null_output(nullptr);
    rl::test_params params;
    params.output_stream = &std::cerr;
    params.progress_stream = &null_output;
    params.execution_depth_limit = 4 * MAX_STEPS;
    params.search_type = search->preemptions ? rl::sched_bound : rl::sched_random;
    params.context_bound = search->preemptions;
    if (!search->preemptions) {
        params.initial_state = std::to_string(search->first_seed).c_str();
        params.iteration_count = search->first_seed + search->runs - 1;
    }

    rl::ostringstream failed_state;
    rl::test_result_e result = explore_schedules(params, failed_state);
    search->runs = next_seed - search->first_seed;
    if (result == rl::test_result_success)
        return nullptr;
    if (search->prints_history) {
        next_seed--;
        params.initial_state = failed_state.str();
        params.collect_history = true;
        explore_schedules(params, null_output);
    }
    return *failure ? failure : rl::test_result_str(result);
}

void model_fail(const char *message)
{
    snprintf(failure, sizeof failure, "%s", message);
    rl::ctx().fail_test(failure, rl::test_result_user_assert_failed, RL_INFO);
    abort();
}

unsigned model_get_thread_index()
{
    return run.thread_of_fiber[this_thread().index_];
}

unsigned model_spawn(void *(*body)(void *), void *argument)
{
    if (run.thread_count == MAX_MODEL_THREADS)
        model_fail("the model has too many threads for the checker");
    thread &child = run.threads[run.thread_count];
    child.body = body;
    child.argument = argument;
    rl::ctx().create_thread(run_thread, &child);
    return run.thread_count++;
}

void model_join(unsigned thread)
{
    while (!run.threads[thread].has_ended)
        model_block(&run.threads[thread], false);
    model_acquire(&run.threads[thread]);
}

void model_step()
{
    count_step();
    if (current_search->preemptions || random_below(run.mean_burst) == 0) {
        rl::ctx().sched();
        restore_thread_locals();
    }
}

void model_yield()
{
    count_step();
    rl::ctx().yield(1, RL_INFO);
    /* Only an exhaustive search needs Relacy's guarantee that a yield ends stale reads. */
    if (!current_search->preemptions)
        this_thread().last_yield_ = 0;
    restore_thread_locals();
}

bool model_block(const void *key, bool may_time_out)
{
    count_step();
    thread &self = run.threads[model_get_thread_index()];
    rl::timestamp_t last_yield = this_thread().last_yield_;
    self.blocked_on = key;
    rl::unpark_reason reason = rl::ctx().park_current_thread(may_time_out, false, false, RL_INFO);
    self.blocked_on = nullptr;
    this_thread().last_yield_ = last_yield;
    restore_thread_locals();
    return reason == rl::unpark_reason_normal;
}

void model_unblock(const void *key)
{
    for (thread &other : run.threads) {
        if (other.blocked_on == key) {
            other.blocked_on = nullptr;
            rl::ctx().unpark_thread(other.fiber, false, RL_INFO);
        }
    }
}

unsigned model_choose(unsigned limit)
{
    return current_search->preemptions ? rl::rand(limit) : random_below(limit);
}
