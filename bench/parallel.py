"""The parallel suite, as a scaling table."""

from pathlib import Path

from chart import Ratios
from programs import Program
from table import print_head, print_row
from workloads import measure

SIZES = {
    "fork_fib": 35,
    "queens": 14,
    "matmul": 1216,
    "merge_sort": 8_000_000,
    "tree": 50_000,
    "reduce": 1_000_000_000,
    "sort": 8_000_000,
}
# Only these cost about as much more as they are larger.
SCALABLE = {"merge_sort", "tree", "reduce", "sort"}


def compare(
    build: Path,
    programs: list[Program],
    kernels: list[str],
    thread_counts: list[int],
    runs: int,
    scale: float,
) -> Ratios:
    ratios: Ratios = {}
    serial = Program("serial C", build / "bench/serial-bench", is_peer=True)
    print_head(
        f"Milliseconds, median of {runs}. The ratio is best peer / weft; the speed-up, over weft's first row.",
        ["kernel", "threads", serial.name, *(p.name for p in programs), "ratio", "speed-up"],
    )
    for kernel in kernels:
        size = max(round(SIZES[kernel] * scale), 1) if kernel in SCALABLE else SIZES[kernel]
        first = None
        for threads in thread_counts:
            costs = measure(programs if first else [serial, *programs], kernel, threads, size, runs)
            ours = costs[programs[0]]
            first = first or ours
            best = min((costs[p] for p in programs if p.is_peer and p in costs), default=None)
            cells = [
                f"{costs[p] * size / 1e6:,.1f}" if p in costs else "" for p in (serial, *programs)
            ]
            if best:
                ratios[kernel, threads] = best / ours
            ratio = f"{ratios[kernel, threads]:.2f}x" if best else ""
            print_row([kernel, str(threads), *cells, ratio, f"{first / ours:.2f}x"])
    return ratios
