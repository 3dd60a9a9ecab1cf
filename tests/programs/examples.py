"""The examples and the benchmark program, through their command lines."""

import os
import re
import subprocess
from functools import partial

import tap
from loopback import TIMEOUT_SECONDS
from peak_memory import run_and_measure_memory

LINECOUNT = tap.BUILD / "examples/linecount"
BENCH = tap.BUILD / "bench/weft-bench"


def assert_counts(result, files, lines, size, status=0):
    assert result.stdout == f"files={files} lines={lines} bytes={size}\n", result
    assert result.returncode == status and bool(result.stderr) == bool(status), result


@tap.test
def by_hand_runs_without_a_runtime(_):
    result = tap.run(tap.BUILD / "examples/by-hand")
    assert (result.returncode, result.stdout) == (0, "3\n2\n1\ndone after 3 ticks\n")


@tap.test
def pipeline_counts_primes_and_refuses_bad_arguments(_):
    pipeline = tap.BUILD / "examples/pipeline"
    assert tap.run(pipeline).stdout == "9592 primes below 100000, summing to 454396537\n"
    assert tap.run(pipeline, "2").stdout == "0 primes below 2, summing to 0\n"
    assert [tap.run(pipeline, bad).returncode for bad in ("", "x", "-1", "9" * 30)] == [64] * 4


@tap.test
def linecount_counts_newline_bytes_in_regular_files_only(root):
    assert_counts(tap.run(LINECOUNT, root), 0, 0, 0)
    contents = {
        "empty": b"",
        ".hidden": b"no newline",
        "a b/$(c)\n/crlf": b"one\r\ntwo\r\n",
        "a b/é/binary": bytes(range(256)) * 1000,
        "/".join(["deep"] * 200): b"\n" * 65536,
    }
    for name, content in contents.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    (root / "to-file").symlink_to(".hidden")
    (root / "loop").symlink_to(".")
    (root / "dangling").symlink_to("missing")
    os.mkfifo(root / "pipe")
    expected = 5, 2 + 1000 + 65536, sum(map(len, contents.values()))
    assert_counts(tap.run(LINECOUNT, root), *expected)
    assert_counts(tap.run(LINECOUNT, f"{root}/"), *expected)
    assert_counts(tap.run(LINECOUNT, ".", cwd=root), *expected)


@tap.test
def linecount_names_what_it_cannot_read_and_counts_the_rest(root):
    (root / "shut").mkdir()
    for name in ("open", "secret", "shut/inside"):
        (root / name).write_text("line\n")
    (root / "secret").chmod(0)
    (root / "shut").chmod(0)
    # Without its capabilities, root too is bound by the modes.
    unprivileged = (
        ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    )
    result = tap.run(*unprivileged, LINECOUNT, root)
    (root / "shut").chmod(0o700)
    assert_counts(result, 1, 1, 5, status=1)
    assert sorted(result.stderr.splitlines()) == [
        f"linecount: {root}/{name}: Permission denied" for name in ("secret", "shut")
    ]


@tap.test
def linecount_reports_bad_arguments(root):
    missing = tap.run(LINECOUNT, root / "missing")
    assert missing.returncode == 1 and f"{root}/missing: No such file" in missing.stderr
    assert tap.run(LINECOUNT, "").returncode == 1
    assert tap.run(LINECOUNT).returncode == 64


@tap.test
def linecount_reads_100000_files_with_1024_descriptors(root):
    for group in range(2001):
        group_directory = root / str(group)
        group_directory.mkdir()
        (group_directory / "0").write_text("a\nb\n")
        for i in range(1, 25 if group else 50000):
            os.link(group_directory / "0", group_directory / str(i))
    assert_counts(tap.run("prlimit", "--nofile=1024", LINECOUNT, root), 100000, 200000, 400000)


@tap.test
def linecount_memory_does_not_grow_with_the_file_count(root):
    if tap.EMULATOR or tap.SANITIZERS != "none":
        raise tap.Skip("the tool's memory for each pool thread dominates, and their number varies")

    def measure_peak_kib(directory_count):
        tree = root / str(directory_count)
        for index in range(directory_count):
            directory = tree / str(index % 20) / str(index)
            directory.mkdir(parents=True)
            (directory / "0").touch()
            for name in range(1, 100):
                os.link(directory / "0", directory / str(name))
        result, peak_kib = run_and_measure_memory(LINECOUNT, tree)
        assert_counts(result, 100 * directory_count, 0, 0)
        return peak_kib

    small_kib, large_kib = measure_peak_kib(20), measure_peak_kib(400)
    assert large_kib < small_kib + 4096, (small_kib, large_kib)


@tap.test
def an_example_fails_if_its_output_cannot_be_written(root):
    for name, *arguments in (
        ("by-hand",),
        ("chat-server", "0"),
        ("echo-server", "127.0.0.1:0"),
        ("find-a-race", "--fixed"),
        ("in-libuv", root),
        ("kv-server", "0"),
        ("linecount", root),
        ("pipeline", "10"),
    ):
        command = tap.add_emulator([tap.BUILD / "examples" / name, *map(str, arguments)])
        with open("/dev/full", "w") as full:
            result = subprocess.run(
                command,
                stdout=full,
                stderr=subprocess.PIPE,
                text=True,
                timeout=TIMEOUT_SECONDS,
            )
        assert result.returncode == 1 and "No space left on device" in result.stderr, result


def churn(seed, steps):
    x = seed + 1
    for _ in range(steps):
        x ^= x << 13 & 2**64 - 1
        x ^= x >> 7
        x ^= x << 17 & 2**64 - 1
    return x & 0xFFFF


def mix(x):
    x = (x ^ x >> 31) * 0x9E3779B97F4A7C15 % 2**64
    return x ^ x >> 29


def count_nodes(root):
    nodes = [root]
    for node in nodes:
        for _ in range(32):
            node = mix((node + 1) % 2**64)
        nodes += [node, 2**64 - 1 - node] if node % 1000 < 495 else []
    return len(nodes)


SUMMED = """call spawn spawn_remote blocking chain scope pingpong mpsc unbounded channel_solo oneshot
    oneshot_solo broadcast_solo watch watch_solo select once_solo call_page spawn_page
    mpsc_page join join_all local completion"""
COUNTED = """yield mutex mutex_solo rwlock rwlock_solo semaphore semaphore_solo barrier_solo notify
    notify_solo wait_group timeout echo cancel token pair signal"""
WORKLOADS = {
    **{name: (12345, sum(range(12345))) for name in SUMMED.split()},
    "skynet": (10000, sum(range(10000))),
    **{name: (12345, 12345) for name in COUNTED.split()},
    "broadcast": (12345, 8 * sum(range(12345))),
    "cond": (12344, 12344),
    "nap": (20, 20),
    "file_read": (300, 300 * 4096),
    "child": (5, 5),
    "lines": (12345, 12345 * 40),
    **dict.fromkeys(
        "file_write stat resolve tiny_loop unix_echo tcp_echo bulk connect udp".split(),
        (50, 50),
    ),
    "nap_saturated": (5, 5),
    "fork_fib": (20, 6765),
    "queens": (10, 724),
    "reduce": (54321, sum(map(mix, range(54321))) % 2**64),
    "tree": (20, sum(map(count_nodes, range(20)))),
    "sleepers": (12345, sum(range(12345))),
    "barrier": (12345, 12345 // 8),
    "once": (12345, 8 * sum(range(12345 // 8))),
    "crunch": (50, sum(churn(i, 2000) for i in range(50))),
    "burst": (2, sum(churn(i, 50000) for i in range(4))),
}


def workload_checks_out(name, size, check, _):
    for workers in (1, 2, 8, 64):
        result = tap.run(BENCH, name, str(workers), str(size))
        assert re.fullmatch(rf"seconds=[\d.]+ check={check}\n", result.stdout), result
        assert result.returncode == 0, result


for name, (size, check) in WORKLOADS.items():
    tap.tests.append((f"weft-bench {name}", partial(workload_checks_out, name, size, check)))


@tap.test
def the_kernels_that_check_themselves_agree_with_the_serial_program(_):
    for name, size in (("matmul", "160"), ("merge_sort", "100001"), ("sort", "100001")):
        check = tap.run(tap.BUILD / "bench/serial-bench", name, "1", size).stdout.split("=")[2]
        workload_checks_out(name, size, int(check), None)


@tap.test
def the_epoll_baseline_makes_every_round_trip(_):
    assert tap.run(tap.BUILD / "bench/epoll-baseline", "echo", "3", "1234").stdout.endswith(
        "=1234\n"
    )


@tap.test
def weft_bench_refuses_bad_arguments(_):
    for line in (
        "nothing 1 1",
        "spawn 0 1",
        "spawn 1 -1",
        "spawn 1 1x",
        "spawn 1",
        "skynet 1 12",
        "queens 1 17",
    ):
        assert tap.run(BENCH, *line.split()).returncode == 64, line


tap.main()
