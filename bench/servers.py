"""What is measured from outside a server, on loopback: latency, idle memory, kv-server, the proxy."""

import csv
import os
import re
import resource
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from programs import TIME_LIMIT_SECONDS, Program
from table import print_head, print_row

MESSAGES_A_SECOND = 10_000
MESSAGES = 10_000
CPU_TASK_MILLISECONDS = 20
IDLE_CONNECTIONS = 9_000
REDIS_REQUESTS = 50_000
PROXIED_MEBIBYTES = 2048


@dataclass(frozen=True)
class Setting:
    build: Path
    programs: list[Program]
    worker_counts: list[int]
    runs: int
    scale: float

    def scaled(self, size: int) -> int:
        return max(round(size * self.scale), 1)


@dataclass(frozen=True)
class Server:
    pid: int
    port: int


@contextmanager
def serving(command: list[str], ready: str, executable: str | None = None) -> Iterator[Server]:
    """Waits for a line that matches `ready`, whose group is the port."""
    with subprocess.Popen(
        command, executable=executable, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            port = None
            for line in process.stdout or ():
                if found := re.search(ready, line):
                    port = int(found[1]) if found.groups() else 0
                    break
            if port is None:
                sys.exit(f"{' '.join(command)} did not start")
            yield Server(process.pid, port)
        finally:
            process.kill()


def echo_server(
    program: Program, workers: int, cpu_task_milliseconds: int, workload: str = "serve"
) -> AbstractContextManager[Server]:
    return serving(
        [str(program.path), workload, str(workers), str(cpu_task_milliseconds)], r"port=(\d+)"
    )


def output_of(*command: object) -> str:
    done = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, timeout=TIME_LIMIT_SECONDS
    )
    if done.returncode:
        sys.exit(f"{command[0]} failed: {done.stderr}")
    return done.stdout


def report_latency(setting: Setting) -> None:
    print_head(
        f"Echo latency in microseconds at {MESSAGES_A_SECOND:,} messages a second, median of {setting.runs}.",
        ["program", "workers", "beside", "p50", "p99", "p99.9"],
    )
    own = [program for program in setting.programs if not program.is_peer]
    for beside, workload, cpu_task_milliseconds, programs in (
        ("nothing", "serve", 0, setting.programs),
        ("a CPU-bound task", "serve", CPU_TASK_MILLISECONDS, setting.programs),
        ("a full pool", "serve_saturated", 0, own),
    ):
        for workers in setting.worker_counts:
            samples: dict[Program, list[list[float]]] = {p: [] for p in programs}
            for _ in range(setting.runs):
                for program, taken in samples.items():
                    with echo_server(program, workers, cpu_task_milliseconds, workload) as server:
                        printed = output_of(
                            setting.build / "bench/echo-load",
                            server.port,
                            MESSAGES_A_SECOND,
                            setting.scaled(MESSAGES),
                        )
                    taken.append([float(word) for word in printed.split()])
            for program, taken in samples.items():
                medians = [f"{statistics.median(column):,.0f}" for column in zip(*taken)]
                print_row([program.name, str(workers), beside, *medians])


def resident_bytes(server: Server) -> int:
    pages = Path(f"/proc/{server.pid}/statm").read_text().split()[1]
    return int(pages) * resource.getpagesize()


def open_and_echo(server: Server, count: int, stack: ExitStack) -> None:
    for _ in range(count):
        client = stack.enter_context(
            socket.create_connection(("127.0.0.1", server.port), TIME_LIMIT_SECONDS)
        )
        client.sendall(bytes(64))
        if not client.recv(64):
            sys.exit("an echo server closed a connection")


def report_idle(setting: Setting) -> None:
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    count = setting.scaled(IDLE_CONNECTIONS)
    if hard_limit < count + 1000:
        print(f"skipped idle: it needs {count + 1000} descriptors", file=sys.stderr)
        return
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    print_head(
        f"Resident bytes for each of {count:,} idle connections that have echoed once.",
        ["workers", *(program.name for program in setting.programs)],
    )
    for workers in setting.worker_counts:
        cells = []
        for program in setting.programs:
            with ExitStack() as clients, echo_server(program, workers, 0) as server:
                open_and_echo(server, 10, clients)
                before = resident_bytes(server)
                open_and_echo(server, count, clients)
                cells.append(f"{(resident_bytes(server) - before) / count:,.0f}")
        print_row([str(workers), *cells])


@contextmanager
def redis_server(program: str) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as directory:
        settings = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", directory]
        with serving(["redis-server", *settings], "Ready to accept", program) as server:
            yield Server(server.pid, port)


def processor_seconds(server: Server) -> float:
    threads = Path(f"/proc/{server.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def load_redis(server: Server, test: str, pipeline: int, requests: int) -> tuple[float, float]:
    """Thousands of requests a second, and the server's nanoseconds of processor time for each."""
    before = processor_seconds(server)
    printed = output_of(
        "redis-benchmark",
        "-p",
        server.port,
        "-t",
        test,
        "-P",
        pipeline,
        "-n",
        requests,
        "-r",
        100_000,
        "--csv",
    )
    rate = float(next(csv.DictReader(printed.splitlines()))["rps"])
    return rate / 1e3, (processor_seconds(server) - before) * 1e9 / requests


def report_kv(setting: Setting) -> None:
    # Debian's redis-tools has the server under this name, with no service to start.
    program = shutil.which("redis-check-rdb")
    if not program:
        print("skipped kv: Redis is not installed", file=sys.stderr)
        return
    print_head(
        f"redis-benchmark, median of {setting.runs}: thousands of requests a second, and server CPU in ns for each.",
        ["command", "pipeline", "kv-server", "redis-server", "kv CPU", "redis CPU"],
    )
    command = [str(setting.build / "examples/kv-server"), "0"]
    with serving(command, r":(\d+)") as ours, redis_server(program) as theirs:
        for pipeline in (1, 16):
            requests = setting.scaled(REDIS_REQUESTS * pipeline)
            for test in ("set", "get", "incr"):
                runs = [
                    [load_redis(server, test, pipeline, requests) for server in (ours, theirs)]
                    for _ in range(setting.runs)
                ]
                medians = [
                    statistics.median(run[server][figure] for run in runs)
                    for figure in (0, 1)
                    for server in (0, 1)
                ]
                print_row([test.upper(), str(pipeline), *(f"{m:,.0f}" for m in medians)])


def send_bulk(port: int, mebibytes: int) -> None:
    data = bytes(1 << 20)
    with socket.create_connection(("127.0.0.1", port)) as client:
        for _ in range(mebibytes):
            client.sendall(data)


def discard_bulk(upstream: socket.socket) -> int:
    """MSG_TRUNC spares it the copy, which leaves more of the machine to the proxy."""
    total, buffer = 0, bytearray(1 << 20)
    with upstream.accept()[0] as connection:
        while count := connection.recv_into(buffer, 0, socket.MSG_TRUNC):
            total += count
    return total


def load_proxy(command: list[str], connections: int, mebibytes: int) -> tuple[float, float]:
    """Gigabytes a second, and the proxy's milliseconds of processor time for each."""
    with socket.create_server(("127.0.0.1", 0)) as upstream, ThreadPoolExecutor(
        2 * connections
    ) as pool:
        upstream.settimeout(TIME_LIMIT_SECONDS)
        with serving([*command, str(upstream.getsockname()[1])], r"[=:](\d+)$") as proxy:
            start = time.monotonic()
            sinks = [pool.submit(discard_bulk, upstream) for _ in range(connections)]
            for _ in range(connections):
                pool.submit(send_bulk, proxy.port, mebibytes)
            total = sum(sink.result(TIME_LIMIT_SECONDS) for sink in sinks)
            if total != connections * mebibytes << 20:
                sys.exit(f"{command[0]} lost bytes")
            return total / (time.monotonic() - start) / 1e9, processor_seconds(proxy) * 1e12 / total


def report_proxy(setting: Setting) -> None:
    workers = str(len(os.sched_getaffinity(0)))
    commands = {"tcp-proxy": [str(setting.build / "examples/tcp-proxy"), "0", "127.0.0.1"]}
    for program in setting.programs:
        if program.name.startswith(("tokio", "go")):
            commands[program.name] = [str(program.path), "proxy", workers]
    print_head(
        f"Through a proxy with {workers} workers, median of {setting.runs}: GB a second, and its CPU in ms a GB.",
        ["connections", *commands, *(f"{name} CPU" for name in commands)],
    )
    for connections in (1, 8):
        size = setting.scaled(PROXIED_MEBIBYTES // connections)
        runs = [
            [load_proxy(command, connections, size) for command in commands.values()]
            for _ in range(setting.runs)
        ]
        medians = [
            statistics.median(run[proxy][figure] for run in runs)
            for figure in (0, 1)
            for proxy in range(len(commands))
        ]
        print_row([str(connections), *(f"{m:,.2f}" for m in medians)])


REPORTS: dict[str, Callable[[Setting], None]] = {
    "latency": report_latency,
    "idle": report_idle,
    "kv": report_kv,
    "proxy": report_proxy,
}
