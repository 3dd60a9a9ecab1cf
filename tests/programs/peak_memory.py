"""Measuring the peak resident set size of a program."""

import os
import sys

import tap

# A child's ru_maxrss starts at that of its parent, so the parent is a fresh interpreter.
LAUNCHER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def run_and_measure_memory(*command, env=os.environ):
    """Returns the result of tap.run, and the peak resident set size in KiB."""
    # ASan's quarantine and fake stacks grow with the number of allocations and calls.
    asan_options = ":quarantine_size_mb=0:detect_stack_use_after_return=0"
    env = env | {"ASAN_OPTIONS": env.get("ASAN_OPTIONS", "") + asan_options}
    result = tap.run(sys.executable, "-IS", "-c", LAUNCHER, *command, env=env)
    *lines, peak_kib = result.stdout.splitlines(keepends=True)
    result.stdout = "".join(lines)
    return result, int(peak_kib)
