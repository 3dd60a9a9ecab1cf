"""The reference is complete and current, and its check catches each kind of omission."""

import re
import shutil
import sys
from functools import partial

import tap

STATEMENTS = {
    "Errors": "Errors: -EIO.",
    "Ownership": "Ownership: borrows it.",
    "Cancellation": "Cancellation: ends at once.",
    "Threads": "Threads: any.",
}
ALL = " ".join(STATEMENTS.values())
FUNCTION = "WEFT_API weft_future(int) weft_planted(int *number);"
MACRO = "#define weft_planted(number) weft_planted_(number)"
SIGNATURE = "weft_future(int) weft_planted(int *number)"
NO_COMMENT = "weft_planted: has no comment"
NO_ENTRY = "weft_planted: has no entry"

# Each goes at the end of a header that has no defaults, and is reported at its last line.
OMISSIONS = {
    "a function with no comment": (FUNCTION, NO_COMMENT),
    "a macro with no comment": (MACRO, NO_COMMENT),
    "a constant with no comment": ("enum { weft_planted = 1 };", NO_COMMENT),
    "a defined constant with no comment": ("#define weft_planted 1", NO_COMMENT),
    "a struct with no comment": (
        "typedef struct weft_planted { int a; } weft_planted;",
        NO_COMMENT,
    ),
    "a callback with no comment": ("typedef int weft_planted(void *user);", NO_COMMENT),
    "an inline function with no comment": ("static inline void weft_planted(void) {}", NO_COMMENT),
    "an enumerator with no comment": ("/** A. */\nenum { WEFT_A, weft_planted };", NO_COMMENT),
    "a name with no prefix": ("int planted(void);", "planted: has no comment"),
    "statements with no description": (f"/** {ALL} */\n{FUNCTION}", NO_COMMENT),
    "a neighbour's comment": (f"/** A. {ALL} */\nint weft_a(int *a);\n{FUNCTION}", NO_COMMENT),
    "an opaque type": ("typedef struct weft_planted weft_planted;", NO_ENTRY),
    "a second declarator": ("/** A. */\ntypedef int weft_a, weft_planted;", NO_ENTRY),
    "a name inside a private type": ("struct weft_a_ { enum { weft_planted } a; };", NO_ENTRY),
    "a variable": ("/** A. */\nextern int planted;", "extern int planted;: cannot be parsed"),
    "a stale name in a comment": ("/* See weft_planted. */", "weft_planted: is named in a comment"),
    "a macro with no signature": (
        f"/** Plants. {ALL} */\n{MACRO}",
        "weft_planted: its comment does not start with its signature",
    ),
    "an addition to no default": (
        f"/** Plants. {ALL.replace('-EIO', 'also -EIO')} */\n{FUNCTION}",
        "weft_planted: states no Errors",
    ),
    "a default of the section before": (
        f"/* {ALL} */\n\n/* ---- Next ---- */\n\n/** Plants. */\n{FUNCTION}",
        "weft_planted: states no Errors",
    ),
    "a default that is for futures": (
        "/* Errors of a future: -EIO. */\n\n/** Plants. */\nint weft_planted(void);",
        "weft_planted: states no Errors",
    ),
}
for label, statement in STATEMENTS.items():
    rest, message = ALL.replace(statement, ""), f"weft_planted: states no {label}"
    OMISSIONS[f"a function with no {label}"] = f"/** Plants. {rest} */\n{FUNCTION}", message
    OMISSIONS[f"a macro with no {label}"] = (
        f"/**\n * {SIGNATURE}\n *\n * Plants. {rest}\n */\n{MACRO}",
        message,
    )


def reference(root, *flags):
    return tap.run(sys.executable, "-B", tap.SOURCE / "tools/reference.py", "--root", root, *flags)


def plant(root, text, name="context.h"):
    """Copies the headers and the page, adds to one header, and returns its last line's number."""
    shutil.copytree(tap.SOURCE / "include/weft", root / "include/weft")
    (root / "docs").mkdir()
    shutil.copy(tap.SOURCE / "docs/reference.md", root / "docs")
    with open(root / "include/weft" / name, "a+") as header:
        header.write(f"\n{text}\n")
        header.seek(0)
        return len(header.readlines())


def assert_fails(root, message):
    result = reference(root, "--check")
    assert result.returncode == 1 and message in result.stderr, result.stderr


@tap.test
def the_headers_pass(_):
    result = reference(tap.SOURCE, "--check")
    assert result.returncode == 0, result.stderr


@tap.test
def every_macro_that_the_compiler_sees_has_an_entry(_):
    listing = tap.compile_c(tap.COMPILERS[0], tap.SOURCE / "include/weft/weft.h", "-E", "-dM")
    # A last digit is pasted on to a private name.
    macros = set(re.findall(r"^#define ((?:weft|WEFT)_\w*[A-Za-z])\(", listing.stdout, re.M))
    page = (tap.SOURCE / "docs/reference.md").read_text()
    missing = macros - set(re.findall(r"^### (\w+)$", page, re.MULTILINE))
    assert macros and not missing, missing


def omission_fails(text, message, root):
    assert_fails(root, f"context.h:{plant(root, text)}: {message}")


for name, (text, message) in OMISSIONS.items():
    tap.tests.append((f"fails: {name}", partial(omission_fails, text, message)))


@tap.test
def a_new_header_must_be_in_the_reading_order(root):
    plant(root, "/** A. */\ntypedef int weft_planted;", "planted.h")
    assert_fails(root, "planted.h:1: planted.h: is not in READING_ORDER")


@tap.test
def a_new_entry_fails_until_the_page_is_written(root):
    defaults = "/* Errors: -EIO. Ownership of a future: borrows it. Threads: any. */"
    own = "/** Plants. Errors: also -EPIPE. Cancellation: ends at once. Threads: one. */"
    plant(root, f"{defaults}\n\n{own}\n{FUNCTION}")
    assert_fails(root, "is out of date")
    assert reference(root).returncode == 0
    assert reference(root, "--check").returncode == 0
    assert (
        f"### weft_planted\n\n```h\n{SIGNATURE};\n```\n\nPlants.\n\n"
        "- **Errors:** `-EIO`. Also `-EPIPE`.\n"
        "- **Ownership:** borrows it.\n"
        "- **Cancellation:** ends at once.\n"
        "- **Threads:** one.\n"
    ) in (root / "docs/reference.md").read_text()


tap.main()
