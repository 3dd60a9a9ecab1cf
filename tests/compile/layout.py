"""tools/check_layout.py accepts a valid tree, and reports each kind of violation."""

import sys
from functools import partial

import tap

VALID_TREE = {
    "base/lock.h": "#include <stdio.h>\n#include <weft/future.h>\n",
    "reactor/time/wheel.h": '#include "base/lock.h"\n',
    "reactor/driver.h": '#include "reactor/time/wheel.h"\n',
    "reactor/driver.c": '#include "driver.h"\n',
    "executor/meson.build": "",
    "executor/task/state.h": "",
    "sync/meson.build": "",
    **{f"sync/module_{index}.c": "" for index in range(25)},
}

# Each is the path and text of one more file, and the expected message.
VIOLATIONS = {
    "an include of a later directory": (
        "base/bad.c",
        '\n#include "reactor/driver.h"\n',
        "base/bad.c:2: includes reactor/driver.h, but reactor is after base",
    ),
    "an include of a later parent directory": (
        "reactor/time/bad.h",
        '#include "reactor/driver.h"\n',
        "but reactor is after reactor/time",
    ),
    "a relative include": (
        "reactor/bad.c",
        '#include "../executor/task/state.h"\n',
        "but executor/task is after reactor",
    ),
    "an include in angle brackets": (
        "base/bad.c",
        "#  include <reactor/driver.h>\n",
        "but reactor is after base",
    ),
    "an unlisted directory": ("base/extra/bad.c", "", "base/extra: directory is not in LAYERS"),
    "a source in an unlisted parent": (
        "executor/bad.c",
        "",
        "executor: directory is not in LAYERS",
    ),
    "a source in the root": ("bad.h", "", "directory is not in LAYERS"),
    "too many sources": ("sync/bad.h", "", "sync: has 26 source files, expected at most 25"),
}


def check_layout(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return tap.run(sys.executable, tap.SOURCE / "tools/check_layout.py", root)


@tap.test
def a_valid_tree_passes(root):
    result = check_layout(root, VALID_TREE)
    assert (result.returncode, result.stderr) == (0, ""), result


def assert_reported(path, text, expected, root):
    result = check_layout(root, VALID_TREE | {path: text})
    [message] = result.stderr.splitlines()
    assert result.returncode == 1 and expected in message, result


for name, violation in VIOLATIONS.items():
    tap.tests.append((f"fails: {name}", partial(assert_reported, *violation)))

tap.main()
