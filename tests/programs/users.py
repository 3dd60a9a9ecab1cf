"""Whole programs, built against the ordinary shared library as a user builds them."""

import re
from functools import partial

import tap
from tap import build

USE_AFTER_END = """
#include <weft/weft.h>
static WEFT_ASYNC(int *, leak_field, (), int field;) { WEFT_RETURN(&my->field); } WEFT_END
int main(void)
{
    int *field = NULL;
    for (int i = 0; i < 3; i++)
        if (weft_wait(leak_field(), &field) != 0)
            return 2;
    *(volatile int *)field = 1;
    return 0;
}
"""

ESCAPED_LOCAL = """
#include <stdio.h>
#include <string.h>
#include <weft/weft.h>
static void show(char *word) { printf("%s", memcmp(word, "kept", 5) ? "lost" : "kept"); }
static WEFT_ASYNC(void, nothing, ()) {} WEFT_END
static WEFT_ASYNC(int, survives, ())
{
    char word[16];
    strcpy(word, "kept");
    WEFT_TRY(nothing());
    show(word);
    WEFT_RETURN(0);
}
WEFT_END
WEFT_MAIN(survives())
"""

EXIT_STATUS = """
#include <stdlib.h>
#include <weft/weft.h>
static WEFT_ASYNC(int, leave, ((int, status)))
{
    WEFT_CHECK(my->status < 0 ? my->status : 0);
    WEFT_RETURN(my->status + (int)weft_runtime_workers(weft_runtime_current()));
}
WEFT_END
WEFT_MAIN(leave(atoi(argv[argc - 1])), .workers = 3, .thread_name = "leave")
"""


@tap.test
def asan_sees_a_frame_used_after_its_end(directory):
    program = build(directory, USE_AFTER_END, "-O1", "-fsanitize=address")
    assert "heap-use-after-free" in tap.run(program).stderr


@tap.test
def valgrind_sees_a_frame_used_after_its_end(directory):
    assert "Invalid write of size 4" in tap.run("valgrind", build(directory, USE_AFTER_END)).stderr


@tap.test
def a_local_that_gcc_lets_through_is_lost_every_time_when_unoptimised(directory):
    program = build(directory, ESCAPED_LOCAL, "-O0", "-fno-builtin")
    assert tap.run(program).stdout == "lost"


@tap.test
def weft_main_takes_settings_and_gives_the_exit_status(directory):
    program = build(directory, EXIT_STATUS)
    assert tap.run(program, "4").returncode == 7
    failed = tap.run(program, "-2")
    assert (failed.returncode, failed.stderr) == (1, "program: No such file or directory\n")


ABANDONED_LOOKUP = """
#include <unistd.h>
#include <weft/weft.h>
static weft_notify started;
static int resolve_forever(void *user, const char *host, weft_addresses *addresses)
{
    (void)user, (void)host, (void)addresses;
    weft_notify_one(&started);
    for (;;)
        pause();
    return 0;
}
static WEFT_ASYNC(int, app, ())
{
    WEFT_TRY(weft_select(weft_ignore(weft_resolve("stalled.test", 1)), weft_notify_wait(&started)));
    WEFT_RETURN(7);
}
WEFT_END
WEFT_MAIN(app(), .resolve = resolve_forever)
"""


@tap.test
def weft_main_does_not_wait_for_an_abandoned_lookup(directory):
    result = tap.run(build(directory, ABANDONED_LOOKUP))
    assert (result.returncode, result.stderr) == (7, "")


PLUGIN = """
#include <weft/weft.h>
static WEFT_ASYNC(int, answer, ()) { WEFT_TRY(weft_sleep(1000)); WEFT_RETURN(42); } WEFT_END
int run(void)
{
    int result = 0;
    weft_runtime *runtime;
    if (weft_runtime_new(&runtime, NULL) == 0 && weft_block_on(runtime, answer(), &result) == 0)
        weft_runtime_destroy(runtime);
    return result;
}
"""

HOST = """
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
static void *use_and_unload(void *path)
{
    void *plugin = dlopen(path, RTLD_NOW);
    printf("%d ", ((int (*)(void))dlsym(plugin, "run"))());
    dlclose(plugin);
    return NULL; /* this thread has a cache of Weft's, and outlives the code */
}
int main(int argc, char **argv)
{
    for (int i = 0; i < 20; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, use_and_unload, argv[argc - 1]);
        pthread_join(thread, NULL);
    }
}
"""


@tap.test
def a_plugin_can_be_loaded_and_unloaded_with_either_library(directory):
    (directory / "host.c").write_text(HOST)
    assert tap.run("gcc", directory / "host.c", "-o", directory / "host").returncode == 0
    for static in ([], [tap.BUILD / "src/libweft.a", "-lck", "-Wl,--as-needed"]):
        plugin = build(directory, PLUGIN, "-shared", "-fPIC", *static)
        ran = tap.run(directory / "host", plugin)
        assert (ran.returncode, ran.stdout) == (0, "42 " * 20), ran


WRITE_AND_EXIT = """
#include <unistd.h>
#include <weft/weft.h>
static WEFT_ASYNC(void, copy_out, ((const char *, path)), weft_stream *in, *out, *file;)
{
    WEFT_CHECK(weft_stream_share(&my->in, STDIN_FILENO));
    WEFT_CHECK(weft_stream_share(&my->out, STDOUT_FILENO));
    WEFT_TRY(weft_copy(my->in, my->out));
    WEFT_TRY(my->file, weft_open(my->path, O_WRONLY | O_CREAT, 0666));
    WEFT_TRY(weft_write_all(my->file, "kept", 4));
    _exit(0);
}
WEFT_END
WEFT_MAIN(copy_out(argv[1]))
"""


@tap.test
def standard_streams_work_and_a_write_survives_an_exit_at_once(directory):
    program = build(directory, WRITE_AND_EXIT)
    text = "line\n" * 100000
    assert tap.run(program, directory / "file", input=text).stdout == text
    with open(directory / "file") as redirected:
        assert tap.run(program, directory / "other", stdin=redirected).stdout == "kept"


def sample_works(code, output, compiler, directory):
    strict = ["-O2", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"]
    if output is None:
        assert "main(" not in code and "WEFT_MAIN" not in code, "show what this program prints"
        build(directory, code, *strict, "-shared", "-fPIC", compiler=compiler)
    else:
        ran = tap.run(build(directory, code, *strict, compiler=compiler))
        assert (ran.returncode, ran.stdout, ran.stderr) == (0, output, "")


# Every C block in the docs is a whole source file. A text block straight after it is its output.
for page in [tap.SOURCE / "README.md", *sorted((tap.SOURCE / "docs").glob("*.md"))]:
    blocks = re.finditer(r"```c\n(.*?)```\n(?:\n```text\n(.*?)```)?", page.read_text(), re.DOTALL)
    for number, block in enumerate(blocks, 1):
        for compiler in tap.COMPILERS:
            case = partial(sample_works, block[1], block[2], compiler)
            tap.tests.append((f"{page.name} sample {number}: {compiler}", case))

tap.main()
