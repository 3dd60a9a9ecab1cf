#include "harness.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

constexpr int SMALL_STACK_SIZE = 256 << 10;

void assert_status(int status, int expected, const char *text, const char *file, int line)
{
    if (status != expected)
        ck_abort_msg("%s:%d: %s returned %d, expected %d", file, line, text, status, expected);
}

void assert_aborts(void (*action)(void), const char *message)
{
    int stderr_pipe[2];
    ASSERT_OK(pipe(stderr_pipe));
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        dup2(stderr_pipe[1], STDERR_FILENO);
        action();
        _exit(0);
    }
    close(stderr_pipe[1]);
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    char printed[1024] = "";
    ck_assert_int_ge(read(stderr_pipe[0], printed, sizeof printed - 1), 0);
    close(stderr_pipe[0]);
    ck_assert_msg(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT, "no abort: %s", printed);
    ck_assert_msg(strstr(printed, message), "\"%s\" is not in: %s", message, printed);
}

weft_runtime *new_runtime_with(weft_config config)
{
    weft_runtime *runtime;
    ASSERT_OK(weft_runtime_new(&runtime, &config));
    return runtime;
}

weft_runtime *new_runtime(unsigned workers)
{
    return new_runtime_with((weft_config){
        .workers = workers, .single_threaded = !workers, .stack_size = SMALL_STACK_SIZE});
}

pthread_t start_thread(void *(*main)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK_SIZE);
    pthread_t thread;
    ASSERT_OK(pthread_create(&thread, &attributes, main, argument));
    pthread_attr_destroy(&attributes);
    return thread;
}

static void *call_action(void *action)
{
    (*(void (**)(void))action)();
    return nullptr;
}

void run_on_small_stack(void (*action)(void))
{
    pthread_join(start_thread(call_action, (void *)&action), nullptr);
}

void pin_to_current_cpu(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET((size_t)sched_getcpu(), &cpus);
    ASSERT_OK(sched_setaffinity(0, sizeof cpus, &cpus));
}

uint32_t next_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 33);
}
