#!/usr/bin/env python3
"""Builds the peers, runs them and Weft in turn, and prints medians and ratios."""

import argparse
import os
from pathlib import Path

import chart
import parallel
import servers
import workloads
from programs import ASYNC_PEERS, PARALLEL_PEERS, build_programs

NAMES = [*workloads.SIZES, *servers.REPORTS, *parallel.SIZES]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument(
        "workloads",
        nargs="*",
        metavar="WORKLOAD",
        help=", ".join(NAMES) + "; or parallel, for those from fork_fib on",
    )
    parser.add_argument(
        "--workers",
        type=int,
        nargs="+",
        metavar="N",
        help="default: 1 and 2, and for the parallel suite every count of CPUs",
    )
    parser.add_argument("--runs", type=int, default=7, help="of each program (default: 7)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument(
        "--chart", type=Path, metavar="SVG", help="default: ratios.svg, beside the programs"
    )
    options = parser.parse_args()
    if unknown := set(options.workloads) - {*NAMES, "parallel"}:
        parser.error(f"unknown workload: {', '.join(sorted(unknown))}")
    if options.runs < 1 or options.scale <= 0:
        parser.error("--runs and --scale must be positive")

    build = options.build.resolve()
    chosen = options.workloads or NAMES
    kernels = [name for name in parallel.SIZES if name in chosen or "parallel" in chosen]
    timed = [name for name in chosen if name in workloads.SIZES]
    reports = [servers.REPORTS[name] for name in chosen if name in servers.REPORTS]
    workers = options.workers or [1, 2]
    programs = build_programs(build, ASYNC_PEERS) if timed or reports else []
    ratios: chart.Ratios = {}
    if timed:
        ratios |= workloads.compare(build, programs, timed, workers, options.runs, options.scale)
    for report in reports:
        report(servers.Setting(build, programs, workers, options.runs, options.scale))
    if kernels:
        threads = options.workers or list(range(1, len(os.sched_getaffinity(0)) + 1))
        programs = build_programs(build, PARALLEL_PEERS)
        ratios |= parallel.compare(build, programs, kernels, threads, options.runs, options.scale)
    chart.draw(ratios, options.chart or build / "bench/ratios.svg")


if __name__ == "__main__":
    main()
