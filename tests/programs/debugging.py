"""The test runtime, dumps, gdb and traces, through programs that are built as a user builds them."""

import json
import os
import re
from functools import partial

import tap
from tap import build


@tap.test
def the_example_finds_its_planted_bug_and_the_seed_replays_it(_):
    program = tap.BUILD / "examples/find-a-race"
    failing = tap.run(program)
    assert (failing.returncode, failing.stdout) == (1, "sold 4 tickets for 3 seats\n"), failing
    seed = re.search(r"WEFT_SEED=(\d+)", failing.stderr)[1]
    replayed = tap.run(program, env={**os.environ, "WEFT_SEED": seed})
    assert (replayed.returncode, replayed.stdout, replayed.stderr) == (
        1,
        failing.stdout,
        failing.stderr,
    )
    outputs = {tap.run(program, env={**os.environ, "WEFT_SEED": str(n)}).stdout for n in range(20)}
    assert any(
        output.startswith("no fault") for output in outputs
    ), "only some schedules trigger the bug"
    fixed = tap.run(program, "--fixed")
    assert (fixed.returncode, fixed.stderr) == (0, ""), fixed


ESCAPED_LOCAL = """
#include <string.h>
#include <weft/weft.h>
__attribute__((noipa)) static void write_marker(char *word) { strcpy(word + 900, "kept"); }
__attribute__((noipa)) static bool has_marker(char *word) { return !memcmp(word + 900, "kept", 5); }
static int corruption_count;
static WEFT_ASYNC(void, check_local, ((void *, user)))
{
    char word[2000];
    write_marker(word);
    WEFT_TRY(weft_sleep(0));
    corruption_count += !has_marker(word);
}
WEFT_END
int main(void)
{
    int status = weft_wait(check_local(nullptr), nullptr);
    printf("%d ", corruption_count);
    status |= weft_test_run(check_local, &(weft_test_options){.seeds = 100});
    printf("%d", corruption_count);
    return status;
}
"""


@tap.test
def every_test_run_clobbers_a_local_that_survives_an_await_under_optimising_gcc(directory):
    if "gcc" not in tap.COMPILERS:
        raise tap.Skip("gcc is not available")
    program = build(directory, ESCAPED_LOCAL, "-O2", compiler="gcc")
    # Binding a symbol lazily would overwrite the stack too.
    result = tap.run(program, env={"LD_BIND_NOW": "1"})
    assert (result.returncode, result.stdout) == (0, "0 100"), result


SERVICE = r"""
#include <signal.h>
#include <unistd.h>
#include <weft/weft.h>
struct task { char user_field; } same_tag_as_internal;
static WEFT_ASYNC(int, sleep_long, ())
{
    WEFT_TRY(weft_sleep(WEFT_SECONDS(3600))); /* sleep_long */
    WEFT_RETURN(1);
}
WEFT_END
static WEFT_ASYNC(void, choose, (), weft_slot(int) first, second;)
{
    WEFT_TRY(weft_select(weft_into(&my->first, weft_spawn(sleep_long())), weft_into(&my->second, weft_timeout(sleep_long(), WEFT_SECONDS(3600))))); /* choose */
}
WEFT_END
static WEFT_ASYNC(void, crash, ())
{
    weft_task_detach(weft_spawn(sleep_long()));
    weft_runtime_dump(weft_runtime_current(), stdout);
    raise(SIGTRAP);
}
WEFT_END
static WEFT_ASYNC(void, middle, ())
{
    WEFT_TRY(crash()); /* middle */
}
WEFT_END
static WEFT_ASYNC(void, app, (), weft_metrics metrics;)
{
    weft_task_detach(weft_spawn(weft_named(choose(), "chooser \"%d\"", 1))); /* spawn */
    for (; my->metrics.timers < 3; weft_runtime_metrics(weft_runtime_current(), &my->metrics))
        WEFT_TRY(weft_yield());
    WEFT_TRY(weft_timeout(middle(), WEFT_SECONDS(3600))); /* app */
}
WEFT_END
WEFT_MAIN(app(), .workers = 1)
"""


def parse_tasks(listing):
    """Maps each task's address to its lines, without the age."""
    listing = re.sub(r" \d+\.\d+ s old,", "", listing)
    return {m[1]: m[0] for m in re.finditer(r"^task (0x\w+) .*\n(?:  .*\n)*", listing, re.M)}


def gdb_agrees_with_the_dump_live_and_from_a_core(compiler, flags, directory):
    program = build(directory, SERVICE, "-g", *flags, compiler=compiler)
    core, dump_path = directory / "core", directory / "dump"
    gdb = ["gdb", "-nx", "-batch", "-x", tap.SOURCE / "tools/weft_gdb.py"]
    live = tap.run(
        *gdb, "-ex", "run > dump", "-ex", "weft-tasks", "-ex", "gcore core", program, cwd=directory
    )
    post_mortem = tap.run(*gdb, "-ex", "weft-tasks", program, core)

    def get_location(mark):
        line = SERVICE[: SERVICE.index(f"/* {mark} */")].count("\n") + 1
        return f"at {directory}/program.c:{line}\n"

    dumped = parse_tasks(dump_path.read_text())
    assert len(dumped) == 4, (dumped, live)
    chooser = next(text for text in dumped.values() if "chooser" in text)
    assert (
        f'"chooser \\"1\\"": waiting, spawned {get_location("spawn")}  choose {get_location("choose")}'
        in chooser
    )
    assert (
        f"      weft_timeout\n        sleep_long {get_location('sleep_long')}          weft_sleep\n"
        in chooser
    )
    for result in (live, post_mortem):
        listed = parse_tasks(result.stdout)
        assert listed.keys() == dumped.keys(), result
        for address, text in dumped.items():
            if '"app": running' in text:
                assert '"app": running on thread ' in listed[address], result
                calls = f"  app {get_location('app')}    middle {get_location('middle')}      crash, running\n"
                assert listed[address].endswith(calls), result
            else:
                assert listed[address] == text, result


for compiler in tap.COMPILERS:
    for flags in (["-O0"], ["-O2", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"]):
        case = partial(gdb_agrees_with_the_dump_live_and_from_a_core, compiler, flags)
        tap.tests.append((f"gdb agrees with the dump: {compiler} {flags[0]}", case))


TRACED = r"""
#include <weft/weft.h>
static WEFT_ASYNC(void, sleep_briefly, ())
{
    WEFT_TRY(weft_sleep(WEFT_MILLISECONDS(20)));
}
WEFT_END
static WEFT_ASYNC(void, app, ((char **, names)), weft_scope scope;)
{
    WEFT_CHECK(weft_trace_start(weft_runtime_current(), 0));
    WEFT_SCOPE(&my->scope);
    while (*++my->names)
        weft_scope_spawn(&my->scope, weft_named(sleep_briefly(), "%s", *my->names));
    WEFT_TRY(weft_scope_join(&my->scope));
    WEFT_CHECK(weft_trace_stop(weft_runtime_current(), stdout));
}
WEFT_END
WEFT_MAIN(app(argv), .single_threaded = true)
"""


@tap.test
def a_trace_is_valid_json_for_any_name_and_its_flow_events_link_wakes_to_polls(directory):
    names = {
        b'"}],\\': '"}],\\',
        b"tab\tline\n\x7f": "tab\tline\n\x7f",
        "größe 日本 🧵 \x85".encode(): "größe 日本 🧵 \x85",
        b"bad \xff \xc0\x80 \xed\xa0\x80 \xe2\x82": "bad � �� ��� ��",
        "x{}".format("🧵" * 20).encode(): "x" + "🧵" * 15,
        b"": "",
    }
    result = tap.run(build(directory, TRACED), *names)
    events = json.loads(result.stdout)["traceEvents"]
    polls = [event for event in events if event.get("cat") == "poll"]
    assert sorted(e["name"] for e in polls if e["args"]["ended"]) == sorted(names.values())

    slices = {(e["cat"], e["tid"], e["ts"]): e["args"]["task"] for e in events if e["ph"] == "X"}
    starts, ends = ({e["id"]: e for e in events if e["ph"] == phase} for phase in "sf")
    assert starts.keys() == ends.keys() and len(starts) >= len(names)
    for number, start in starts.items():
        end = ends[number]
        assert start["ts"] <= end["ts"]
        assert slices["wake", start["tid"], start["ts"]] == slices["poll", end["tid"], end["ts"]]


tap.main()
