#!/usr/bin/env python3
"""Checks the directories of src/: their names, their sizes and the direction of their includes."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A directory may include only itself and those before it.
LAYERS = [
    "base",
    "future",
    "future/combinator",
    "sync",
    "sync/channel",
    "reactor/time",
    "reactor/io",
    "reactor",
    "executor/task",
    "executor/scheduler",
    "executor/scope",
    "executor/blocking",
    "executor/compute",
    "executor/instrument",
    "executor/runtime",
    "io/stream",
    "io/fd",
    "io/net",
    "io/fs",
    "io/process",
    "parallel",
    "inspect",
    "testing",
]
MAX_SOURCE_COUNT = 25
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')


def find_includes(root: Path, source: Path) -> Iterator[tuple[int, Path]]:
    """Yields the line number and path of each header that `source` includes from under `root`."""
    for line_number, line in enumerate(source.read_text(encoding="utf-8").splitlines(), 1):
        if match := INCLUDE.match(line):
            search_path = [source.parent, root] if match[1] == '"' else [root]
            candidates = ((directory / match[2]).resolve() for directory in search_path)
            header = next((path for path in candidates if path.is_file()), None)
            if header and header.is_relative_to(root):
                yield line_number, header.relative_to(root)


def find_violations(root: Path) -> Iterator[str]:
    for directory in sorted(root.glob("**/")):
        name = directory.relative_to(root).as_posix()
        sources = sorted(directory.glob("*.[ch]"))
        if name not in LAYERS:
            is_parent = any(Path(name) in Path(layer).parents for layer in LAYERS)
            if sources or not is_parent:
                yield f"{directory}: directory is not in LAYERS"
            continue
        if len(sources) > MAX_SOURCE_COUNT:
            yield f"{directory}: has {len(sources)} source files, expected at most {MAX_SOURCE_COUNT}"
        later_layers = LAYERS[LAYERS.index(name) + 1 :]
        for source in sources:
            for line_number, header in find_includes(root, source):
                if (layer := header.parent.as_posix()) in later_layers:
                    yield f"{source}:{line_number}: includes {header}, but {layer} is after {name}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="the src directory")
    root = parser.parse_args().root.resolve(strict=True)
    violations = list(find_violations(root))
    for violation in violations:
        print(violation, file=sys.stderr)
    return bool(violations)


if __name__ == "__main__":
    sys.exit(main())
