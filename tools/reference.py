#!/usr/bin/env python3
"""Writes docs/reference.md from the comments in include/weft/*.h.

Every public name, which is one that does not end in an underscore, needs a /** comment */ of its
own. A function-like macro's starts with its signature. A function's or macro's ends with four
statements: "Errors:", "Ownership:", "Cancellation:" and "Threads:".

A statement may be left out if the signature proves it, or if it has a default. Defaults are in the
header's opening comment, or in a plain comment followed by a blank line, which holds until the next
such comment or /* ---- title ---- */. "Errors of a future:" and the like hold only for what returns
a future. A statement that starts with "also" adds to its default, and any other replaces it.
"""

import argparse
import sys
from itertools import zip_longest
from pathlib import Path

from apidoc import contracts, headers, markdown
from apidoc.headers import Problem

UMBRELLA = "weft"
READING_ORDER = {
    "Async functions and futures": ["async", "future", "simple", "status"],
    "Tasks and runtimes": ["task", "blocking", "runtime"],
    "Concurrency": ["combine", "scope", "token", "local"],
    "Channels and locks": ["channel", "lock", "event", "once"],
    "Time": ["time", "timer", "retry"],
    "Streams and sockets": ["stream", "address", "socket", "readiness"],
    "Files, names, signals and processes": ["file", "dns", "signal", "process"],
    "Parallel programs": ["fork", "parallel"],
    "Embedding, and futures by hand": ["embed", "completion", "context", "waker", "memory"],
    "Testing and debugging": ["test", "inspect"],
}


def generate(directory: Path) -> tuple[str, list[Problem]]:
    parsed = {path.stem: headers.read(path) for path in sorted(directory.glob("*.h"))}
    problems = list(contracts.problems(list(parsed.values())))
    ordered = {stem for stems in READING_ORDER.values() for stem in stems}
    for stem, header in parsed.items():
        if header.entries and stem not in ordered:
            problems.append(Problem(header.path, 1, header.path.name, "is not in READING_ORDER"))
    chapters = {topic: [parsed[stem] for stem in stems] for topic, stems in READING_ORDER.items()}
    return markdown.render(parsed[UMBRELLA].opening, chapters), problems


def find_stale_line(page: Path, expected: str) -> list[Problem]:
    """Names the first line that differs, and the entry that it belongs to."""
    actual = page.read_text(encoding="utf-8") if page.exists() else ""
    heading = page.name
    for line, (old, new) in enumerate(zip_longest(actual.split("\n"), expected.split("\n")), 1):
        if new and new.startswith("##"):
            heading = new.lstrip("# ")
        if old != new:
            return [Problem(page, line, heading, "is out of date: run tools/reference.py")]
    return []


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if stale")
    parser.add_argument(
        "--root", type=Path, default=Path(__file__).resolve().parents[1], help="the source tree"
    )
    arguments = parser.parse_args()

    page = arguments.root / "docs/reference.md"
    text, problems = generate(arguments.root / "include/weft")
    if not problems and arguments.check:
        problems = find_stale_line(page, text)
    elif not problems:
        page.write_text(text, encoding="utf-8")
    for problem in sorted(problems):
        print(problem, file=sys.stderr)
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
