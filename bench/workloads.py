"""The workloads that each program runs by itself, and prints a time and a check value for."""

import os
import re
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from chart import Ratios
from programs import TIME_LIMIT_SECONDS, Program
from table import print_head, print_row

EX_USAGE = 64

PRIMITIVES = """
    unbounded channel_solo oneshot oneshot_solo broadcast broadcast_solo watch watch_solo mutex_solo
    rwlock rwlock_solo semaphore semaphore_solo barrier barrier_solo notify notify_solo once
    once_solo scope select cond wait_group join join_all cancel token local completion pair
"""

# Each runs for a few tenths of a second on the slowest program.
SIZES = {
    "call": 50_000_000,
    "spawn": 2_000_000,
    "skynet": 1_000_000,
    "spawn_remote": 2_000_000,
    "chain": 4_000_000,
    "yield": 10_000_000,
    "blocking": 200_000,
    "crunch": 100_000,
    "burst": 3_000,
    "rescue": 200,
    "pingpong": 1_000_000,
    "mpsc": 4_000_000,
    "mutex": 4_000_000,
    "timeout": 4_000_000,
    "nap": 300,
    "nap_saturated": 3_000,
    "sleepers": 1_000_000,
    "echo": 200_000,
    "file_read": 30_000,
    "child": 500,
    "file_write": 10_000,
    "stat": 10_000,
    "resolve": 5_000,
    "signal": 100_000,
    "call_page": 1_000_000,
    "spawn_page": 200_000,
    "mpsc_page": 500_000,
    "tiny_loop": 10_000,
    "lines": 5_000_000,
    "unix_echo": 50_000,
    "tcp_echo": 50_000,
    "udp": 40_000,
    "bulk": 20_000,
    "connect": 10_000,
    **dict.fromkeys(PRIMITIVES.split(), 1_000_000),
}


@dataclass(frozen=True)
class Sample:
    cost: float  # of one operation: nanoseconds, or for `sleepers` bytes of peak resident memory
    check: int


def run_once(program: Program, workload: str, workers: int, size: int) -> Sample | None:
    """Returns None if a peer has no such workload."""
    command = [
        "timeout",
        str(TIME_LIMIT_SECONDS),
        str(program.path),
        workload,
        str(workers),
        str(size),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        printed = re.fullmatch(
            r"seconds=(\S+) check=(\d+)\n", process.stdout.read() if process.stdout else ""
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode == EX_USAGE and program.is_peer:
        return None
    if process.returncode or not printed:
        sys.exit(f"{' '.join(command)} failed with status {process.returncode}")
    cost = usage.ru_maxrss * 1024 if workload == "sleepers" else float(printed[1]) * 1e9
    return Sample(cost / size, int(printed[2]))


def measure(
    programs: list[Program], workload: str, workers: int, size: int, runs: int
) -> dict[Program, float]:
    """The median cost. Programs alternate, so that drift hits them alike."""
    samples: dict[Program, list[Sample]] = {}
    for _ in range(runs):
        for program in programs:
            if sample := run_once(program, workload, workers, size):
                samples.setdefault(program, []).append(sample)
    checks = {(program.name, s.check) for program, taken in samples.items() for s in taken}
    if len({check for _, check in checks}) != 1:
        sys.exit(f"{workload}: the check values differ: {sorted(checks)}")
    return {program: statistics.median(s.cost for s in taken) for program, taken in samples.items()}


def compare(
    build: Path,
    programs: list[Program],
    workloads: list[str],
    worker_counts: list[int],
    runs: int,
    scale: float,
) -> Ratios:
    ratios: Ratios = {}
    baseline = Program("bare epoll", build / "bench/epoll-baseline", is_peer=True)
    columns = [*programs, baseline] if "echo" in workloads else programs
    print_head(
        f"Nanoseconds an operation (`sleepers`: bytes), median of {runs}; the ratio is best peer / weft.",
        ["workload", "workers", *(program.name for program in columns), "ratio"],
    )
    for workload in workloads:
        size = max(round(SIZES[workload] * scale), 1)
        for workers in worker_counts:
            if (workload, workers) == ("rescue", 1):
                continue
            costs = measure(columns, workload, workers, size, runs)
            best = min((costs[p] for p in programs if p.is_peer and p in costs), default=None)
            cells = [f"{costs[p]:,.1f}" if p in costs else "" for p in columns]
            if best:
                ratios[workload, workers] = best / costs[programs[0]]
            ratio = f"{ratios[workload, workers]:.2f}x" if best else ""
            print_row([workload, str(workers), *cells, ratio])
    return ratios
