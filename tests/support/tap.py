"""Runs test functions and reports them to Meson in the Test Anything Protocol."""

import os
import subprocess
import sys
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["WEFT_BUILD"])
COMPILERS = os.environ["WEFT_COMPILERS"].split()
INCLUDES = [SOURCE / "include", BUILD / "include"]
EMULATOR = os.environ["WEFT_EMULATOR"].split()
SANITIZERS = os.environ.get("WEFT_SANITIZERS", "none")

tests = []


class Skip(Exception):
    """Raised, with the reason, by a test that cannot run here."""


def test(function):
    """Registers a function, which is given an empty directory."""
    tests.append((function.__name__, function))
    return function


def add_emulator(command):
    """In a cross build, puts the emulator before each program that was built."""
    words = []
    for word in command:
        is_built = isinstance(word, Path) and word.is_relative_to(BUILD)
        words += [*EMULATOR, word] if is_built else [word]
    return words


def run(*command, **options):
    return subprocess.run(
        add_emulator(command), capture_output=True, text=True, timeout=120, **options
    )


def compile_c(compiler, source, *flags, include="-I"):
    return run(compiler, *(x for path in INCLUDES for x in (include, path)), source, *flags)


def build_program(compiler, source, program, *flags):
    """Links with the shared library, as a user would."""
    library = BUILD / "src"
    link = [f"-L{library}", f"-Wl,-rpath,{library}", "-lweft", "-pthread"]
    built = compile_c(compiler, source, *flags, "-o", program, *link)
    assert built.returncode == 0 and not built.stderr, built.stderr
    return program


def build(directory, code, *flags, compiler=None):
    """Builds `code` with `compiler`, by default the first of COMPILERS."""
    source = directory / "program.c"
    source.write_text(code)
    return build_program(compiler or COMPILERS[0], source, directory / "program", *flags)


def run_test(function):
    """Returns the traceback or None, and the TAP directive."""
    try:
        with tempfile.TemporaryDirectory() as directory:
            function(Path(directory))
    except Skip as reason:
        return None, f" # SKIP {reason}"
    except Exception:
        return traceback.format_exc(), ""
    return None, ""


def main():
    print(f"1..{len(tests)}")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(run_test, (function for _, function in tests)))
    for number, ((name, _), (error, directive)) in enumerate(zip(tests, results), 1):
        print(f"{'not ok' if error else 'ok'} {number} - {name}{directive}")
        if error:
            print(f"{name}: {error}", file=sys.stderr)
    sys.exit(any(error for error, _ in results))
