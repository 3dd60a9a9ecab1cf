#!/usr/bin/env python3
"""Filters a compilation database down to one command a file, since clang-tidy runs every one."""

import json
import sys


def main() -> None:
    first = {command["file"]: command for command in reversed(json.load(sys.stdin))}
    json.dump(list(first.values()), sys.stdout)


if __name__ == "__main__":
    main()
