/* Helpers for tests that start child processes. */
#ifndef TESTS_IO_PROCESS_CHILDREN_H
#define TESTS_IO_PROCESS_CHILDREN_H

#include "io/process/reaper.h"
#include "streams.h"

#include <sys/wait.h>

#define ARGV(...) ((const char *[]){__VA_ARGS__, nullptr})
#define BLOCK_ON(future, result) weft_block_on(runtime, future, result)

/* WNOWAIT reaps nothing, so a zombie makes this time out. */
static inline void expect_no_child(void)
{
    WAIT_UNTIL(waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) < 0 &&
               errno == ECHILD);
    /* Waits for the reaper's lock, under which it frees its memory after the last child. */
    weft__reaper_remove_stale_pid(0);
}

static inline void expect_output(weft_runtime *runtime, weft_command command, const char *out,
                                 const char *err, int code)
{
    weft_output output;
    ASSERT_OK(BLOCK_ON(weft_process_run(&command, nullptr, 0, 9999), &output));
    ck_assert_str_eq(output.out.data, out);
    ck_assert_str_eq(output.err.data, err);
    ck_assert_int_eq(output.exit.code, code);
    ck_assert_int_eq(output.exit.signal, 0);
    weft_output_free(&output);
}

/* Starts `cat` with piped input and output. */
static inline weft_process *start_cat(void)
{
    weft_process *cat;
    ASSERT_OK(weft_process_start(
        &cat, &(weft_command){.argv = ARGV("cat"), .in = WEFT_STDIO_PIPE, .out = WEFT_STDIO_PIPE}));
    return cat;
}

/* Returns the wait status of a child that the test forked. */
static inline int wait_for_fork(pid_t pid)
{
    int wait_status;
    ck_assert_int_eq(waitpid(pid, &wait_status, 0), pid);
    return wait_status;
}

#endif
