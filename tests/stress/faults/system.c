/* Signals and child processes. */
#include "sweep.h"

static WEFT_ASYNC(void, raise_after_yield, ())
{
    WEFT_TRY(weft_yield());
    EXPECT_OK(raise(SIGUSR1));
}
WEFT_END

static WEFT_ASYNC(void, receive_signal, (),
                  ((weft_signals *, first, weft_signals_close),
                   (weft_signals *, second, weft_signals_close)),
                  weft_slot(int) received; int number, status;)
{
    static const int numbers[] = {SIGUSR1};
    WEFT_CHECK(weft_signals_open(&my->first, numbers, 1));
    WEFT_CHECK(weft_signals_open(&my->second, numbers, 1));
    WEFT_TRY(
        weft_try_join(weft_into(&my->received, weft_signals_next(my->first)), raise_after_yield()));
    AWAIT_WITH_RETRY(my->number, weft_signals_next(my->second));
    EXPECT(my->received.value == SIGUSR1 && my->number == SIGUSR1);
}
WEFT_FINALLY
{
    weft_signals_close(weft_take(my->first));
    weft_signals_close(weft_take(my->second));
    struct sigaction disposition;
    EXPECT_OK(sigaction(SIGUSR1, nullptr, &disposition));
    EXPECT(disposition.sa_handler == SIG_DFL);
}
WEFT_END
SWEEP(receive_signal, NO_SECONDARY_ERRORS)

static const char *const cat_argv[] = {"cat", nullptr};

static WEFT_ASYNC(void, run_child, (), ((weft_output, output, weft_output_free)))
{
    static const weft_command command = {.argv = cat_argv, .directory = "/", .merges_err = true};
    WEFT_TRY(my->output, weft_process_run(&command, "abc", 3, 100));
    EXPECT(strcmp(my->output.out.data, "abc") == 0 && my->output.err.size == 0);
    EXPECT(my->output.exit.code == 0 && my->output.exit.signal == 0);
}
WEFT_END
SWEEP(run_child, NO_SECONDARY_ERRORS)

/* The child runs until it is killed or its stdin is closed. */
static int start_cat(weft_process **child)
{
    int status = weft_process_start(child, &(weft_command){.argv = cat_argv,
                                                           .in = WEFT_STDIO_PIPE,
                                                           .out = WEFT_STDIO_NULL,
                                                           .err = WEFT_STDIO_FD(STDERR_FILENO)});
    EXPECT_EQUAL(!*child, status < 0);
    return status;
}

/* The child exits without an exec, and the start reaps it. */
static WEFT_ASYNC(void, start_missing_program, (), weft_process *child; int status;)
{
    static const char *const argv[] = {"/missing/program", nullptr};
    if (is_under(QEMU | VALGRIND))
        WEFT_RETURN(); /* vfork is emulated, so a failed exec is not reported */
    my->status = weft_process_start(&my->child, &(weft_command){.argv = argv});
    EXPECT(my->status < 0 && !my->child);
    WEFT_CHECK(my->status == -ENOENT ? 0 : my->status);
}
WEFT_END
SWEEP(start_missing_program, NO_SECONDARY_ERRORS)

#define OWNED_CHILD (weft_process *, child, weft_process_close)

static WEFT_ASYNC(void, kill_child, (), (OWNED_CHILD), weft_exit exit; int status;)
{
    WEFT_CHECK(start_cat(&my->child));
    WEFT_CHECK(weft_process_kill(my->child, SIGKILL));
    AWAIT_WITH_RETRY(my->exit, weft_process_wait(my->child));
    EXPECT_EQUAL(my->exit.signal, SIGKILL);
}
WEFT_END
SWEEP(kill_child, NO_SECONDARY_ERRORS)

static WEFT_ASYNC(void, wait_with_open_input, (), (OWNED_CHILD), weft_exit exit; int status;)
{
    WEFT_CHECK(start_cat(&my->child));
    AWAIT_WITH_RETRY(my->exit, weft_process_wait(my->child));
    EXPECT(my->exit.code == 0 && my->exit.signal == 0);
}
WEFT_END
SWEEP(wait_with_open_input, NO_SECONDARY_ERRORS)

static WEFT_ASYNC(void, detach_child, (), (OWNED_CHILD))
{
    suspend_faults();
    EXPECT_OK(start_cat(&my->child));
    resume_faults();
    WEFT_CHECK(weft_process_detach(my->child));
    my->child = nullptr;
}
WEFT_END
SWEEP(detach_child, NO_SECONDARY_ERRORS)
