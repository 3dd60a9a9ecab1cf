#include "children.h"

#include <sched.h>
#include <sys/mman.h>

static weft_signals *open_listener(int first, int second)
{
    weft_signals *signals;
    ASSERT_OK(weft_signals_open(&signals, (int[]){first, second}, second ? 2 : 1));
    return signals;
}

static void expect_signal(weft_runtime *runtime, weft_signals *signals, int expected)
{
    int number = 0;
    ASSERT_STATUS(
        weft_block_on(runtime,
                      weft_timeout(weft_signals_next(signals), expected ? INT64_MAX : 1000000),
                      &number),
        expected ? 0 : -ETIMEDOUT);
    ck_assert_int_eq(number, expected);
}

TEST_RUNTIMES(each_listener_receives_its_signals_raised_after_it_opened)
{
    weft_signals *both = open_listener(SIGUSR1, SIGRTMIN + 1);
    raise(SIGUSR1);
    weft_signals *late = open_listener(SIGUSR1, 0);
    expect_signal(runtime, late, 0);
    raise(SIGUSR1);
    raise(SIGRTMIN + 1);
    expect_signal(runtime, late, SIGUSR1);
    expect_signal(runtime, both, SIGUSR1);
    raise(SIGUSR1); /* round-robin returns the other signal first */
    expect_signal(runtime, both, SIGRTMIN + 1);
    expect_signal(runtime, both, SIGUSR1);
    expect_signal(runtime, both, 0);
    weft_signals_close(both);
    weft_signals_close(late);
}

static atomic_int host_signal_count;

static void handle_host_signal(int number)
{
    host_signal_count += number == SIGINT;
}

TEST(closing_the_last_listener_restores_the_disposition)
{
    sigaction(SIGINT, &(struct sigaction){.sa_handler = handle_host_signal, .sa_flags = SA_NODEFER},
              nullptr);
    weft_signals *first = open_listener(SIGINT, SIGINT), *second = open_listener(SIGINT, 0);
    weft_signals_close(first);
    raise(SIGINT);
    ck_assert_int_eq(host_signal_count, 0);
    weft_future(int) unstarted = weft_signals_next(second);
    weft_signals_close(second);
    raise(SIGINT);
    ck_assert_int_eq(host_signal_count, 1);
    struct sigaction action;
    sigaction(SIGINT, nullptr, &action);
    ck_assert(action.sa_flags & SA_NODEFER);
    ASSERT_STATUS(weft_wait(unstarted, nullptr), -EBADF);
}

TEST(unsupported_signals_are_rejected)
{
    weft_signals *signals;
    const int invalid[] = {0, -1, NSIG, SIGKILL, SIGSTOP, SIGSEGV, 32};
    for (size_t i = 0; i < sizeof invalid / sizeof *invalid; i++)
        ASSERT_STATUS(weft_signals_open(&signals, (int[]){SIGUSR1, invalid[i]}, 2), -EINVAL);
    ASSERT_STATUS(weft_signals_open(&signals, invalid, 0), -EINVAL);
    ck_assert(!signals && signal(SIGUSR1, SIG_DFL) == SIG_DFL);
}

constexpr int ROUND_COUNT = 2000;
static atomic_int received_count;

static void *raise_in_lockstep(void *)
{
    for (int i = 0; i < ROUND_COUNT; i++) {
        raise(SIGUSR2); /* on a thread that belongs to no runtime */
        WAIT_UNTIL(received_count == 2 * (i + 1));
    }
    return nullptr;
}

static WEFT_ASYNC(void, count_signals, ((weft_signals *, signals, weft_signals_close)), int i;)
{
    for (; my->i < ROUND_COUNT; my->i++) {
        WEFT_TRY(weft_signals_next(my->signals));
        received_count++;
    }
}
WEFT_END

TEST_RUNTIMES(listeners_on_two_runtimes_miss_no_signal)
{
    weft_runtime *other = new_runtime(2);
    weft_future(void) remote_counter =
        weft_spawn_on(other, count_signals(open_listener(SIGUSR2, 0)));
    weft_future(void) local_counter = count_signals(open_listener(SIGUSR2, 0));
    pthread_t host = start_thread(raise_in_lockstep, nullptr);
    ASSERT_OK(weft_block_on(runtime, weft_try_join(local_counter, remote_counter), nullptr));
    pthread_join(host, nullptr);
    weft_runtime_destroy(other);
}

TEST_ROUNDS(a_listener_receives_a_signal_that_every_thread_blocks, 2)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &mask, nullptr);
    weft_runtime *runtime = new_runtime(round ? 2 : 0);
    weft_signals *signals = open_listener(SIGTERM, 0);
    for (int i = 0; i < 3; i++) {
        kill(getpid(), SIGTERM);
        expect_signal(runtime, signals, SIGTERM);
    }
    weft_signals_close(signals);
    ASSERT_OK(weft_runtime_destroy(runtime));
    ck_assert_int_eq(get_live_thread_count(), 0);
    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    ck_assert(sigismember(&mask, SIGTERM));
}

/* Ends a forked child without the leak check that a tool makes at exit. */
[[noreturn]] static void exit_forked_child(bool has_passed)
{
    execlp(has_passed ? "true" : "false", "result", nullptr);
    _exit(2);
}

TEST(a_forked_child_has_the_earlier_disposition_from_its_creation)
{
    signal(SIGINT, handle_host_signal);
    weft_signals *signals = open_listener(SIGINT, 0);
    pid_t pid = fork();
    if (pid == 0) {
        WAIT_UNTIL(host_signal_count);
        weft_signals_close(signals);
        exit_forked_child(signal(SIGINT, SIG_DFL) == handle_host_signal);
    }
    kill(pid, SIGINT);
    ck_assert_int_eq(wait_for_fork(pid), 0);
    raise(SIGINT);
    ck_assert_int_eq(host_signal_count, 0);
    weft_signals_close(signals);
}

TEST(a_forked_childs_handler_writes_to_no_reused_descriptor)
{
    int first_fd = dup(STDERR_FILENO);
    close(first_fd);
    weft_signals *inherited = open_listener(SIGHUP, 0);
    pid_t pid = fork();
    if (pid == 0) {
        close(first_fd);
        close(first_fd + 1);
        int file_fd = memfd_create("file", MFD_CLOEXEC);
        (void)open_listener(SIGHUP, 0);
        raise(SIGHUP);
        exit_forked_child(file_fd >= 0 && file_fd == first_fd && lseek(file_fd, 0, SEEK_END) == 0);
    }
    ck_assert_int_eq(wait_for_fork(pid), 0);
    weft_signals_close(inherited);
}

static WEFT_ASYNC(void, raise_after_yield, ((int, number)))
{
    WEFT_TRY(weft_yield());
    raise(my->number);
}
WEFT_END

TEST(a_forked_child_can_wait_on_an_inherited_listener)
{
    weft_signals *signals = open_listener(SIGUSR1, 0);
    pid_t pid = fork();
    if (pid == 0) {
        weft_future(void) receive =
            weft_try_join(weft_ignore(weft_signals_next(signals)), raise_after_yield(SIGUSR1));
        exit_forked_child(weft_block_on(new_runtime(0), receive, nullptr) == 0);
    }
    ck_assert_int_eq(wait_for_fork(pid), 0);
    weft_runtime *runtime = new_runtime(0);
    expect_signal(runtime, signals, 0);
    weft_signals_close(signals);
    ASSERT_OK(weft_runtime_destroy(runtime));
}

static atomic_bool should_stop;

static void *open_listeners_repeatedly(void *)
{
    while (!should_stop) {
        weft_signals *signals;
        if (weft_signals_open(&signals, &(int){SIGHUP}, 1) == 0)
            weft_signals_close(signals);
        sched_yield();
    }
    return nullptr;
}

TEST(a_child_forked_while_another_thread_opens_a_listener_can_open_one)
{
    pthread_t thread = start_thread(open_listeners_repeatedly, nullptr);
    for (int i = 0; i < scale_count(50); i++) {
        pid_t pid = fork();
        if (pid == 0) {
            weft_signals *signals;
            exit_forked_child(weft_signals_open(&signals, &(int){SIGTERM}, 1) == 0);
        }
        ck_assert_int_eq(wait_for_fork(pid), 0);
    }
    should_stop = true;
    pthread_join(thread, nullptr);
}
