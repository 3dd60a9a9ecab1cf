#!/usr/bin/env python3
"""totals.py LOG prints the cases in a JSON log of Meson's as `N passed, N failed`, and any skips."""

import json
import re
import sys
from pathlib import Path


def main() -> None:
    passed = failed = skipped = 0
    for line in Path(sys.argv[1]).read_text().splitlines():
        program = json.loads(line)
        output = program.get("stdout", "")
        skips = re.findall(r"^ok \d+ - (.*) # SKIP (.*)", output, re.MULTILINE)
        for name, reason in skips:
            print(f"skipped {name}: {reason}")
        skipped += len(skips)
        # A fuzzer is one case, and a program that crashed or timed out may have reported none.
        is_ok = program["result"] == "OK"
        passed += max(len(re.findall("^ok ", output, re.MULTILINE)), is_ok) - len(skips)
        failed += max(len(re.findall("^not ok ", output, re.MULTILINE)), not is_ok)
    print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
    sys.exit(failed > 0 or passed == 0)


if __name__ == "__main__":
    main()
