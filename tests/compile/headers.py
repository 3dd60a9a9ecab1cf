"""The headers are clean in every dialect."""

from functools import partial

import tap

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"]
HEADERS = sorted((tap.SOURCE / "include/weft").glob("*.h"))
DIALECTS = [("c", "-std=c11"), ("c", "-std=c23"), ("c++", "-std=c++11"), ("c++", "-std=c++23")]
MACRO_FLAGS = [["-std=c11", "-O0"], ["-std=gnu11", "-O2"], ["-std=gnu23", "-O3"]]
NULL_POINTERS = [("-std=gnu11", "NULL"), ("-std=c23", "NULL"), ("-std=c23", "nullptr")]


def each_header_stands_alone(compiler, language, standard, directory):
    for header in HEADERS:
        source = directory / "alone.c"
        source.write_text(f"#include <weft/{header.name}>\nint main(void) {{ return 0; }}\n")
        result = tap.compile_c(
            compiler, f"-x{language}", source, standard, "-fsyntax-only", *STRICT
        )
        assert result.returncode == 0, result.stderr


def macros_are_clean(compiler, flags, directory):
    source = tap.SOURCE / "tests/compile/all_macros.c"
    result = tap.compile_c(compiler, source, *flags, *STRICT, "-S", "-o", directory / "out.s")
    assert result.returncode == 0, result.stderr


def null_pointers_are_accepted(compiler, standard, null_pointer, directory):
    source = tap.SOURCE / "tests/compile/null_pointers.c"
    flags = [standard, f"-DNULL_POINTER={null_pointer}", "-O1", *STRICT]
    result = tap.run(tap.build_program(compiler, source, directory / "program", *flags))
    assert (result.returncode, result.stdout, result.stderr) == (0, "", ""), result


def assert_warns(compiler, call, expected, directory):
    source = directory / "call.c"
    source.write_text(
        "#include <weft/weft.h>\nstruct iovec parts[2];\n"
        f"void f(weft_stream *stream) {{ weft_discard({call}); }}\n"
    )
    result = tap.compile_c(compiler, source, "-Wall", "-O1", "-S", "-o", directory / "out.s")
    assert expected in result.stderr, result.stderr


def cxx_holds_polls_and_spawns(compiler, directory):
    source = tap.SOURCE / "tests/compile/user.cpp"
    program = tap.build_program(compiler, source, directory / "user", "-std=c++23", *STRICT)
    assert tap.run(program).stdout == "polled 1, joined 2\n"


for compiler in tap.COMPILERS:
    for language, standard in DIALECTS:
        case = partial(each_header_stands_alone, compiler, language, standard)
        tap.tests.append((f"each header stands alone: {compiler} {standard}", case))
    for flags in MACRO_FLAGS:
        case = partial(macros_are_clean, compiler, flags)
        tap.tests.append((f"the macros are clean: {compiler} {' '.join(flags)}", case))
    for standard, null_pointer in NULL_POINTERS:
        case = partial(null_pointers_are_accepted, compiler, standard, null_pointer)
        tap.tests.append((f"{null_pointer} is accepted: {compiler} {standard}", case))
    case = partial(assert_warns, compiler, "weft_writev(NULL, parts, 2)", "-Wnonnull")
    tap.tests.append((f"a null stream draws a warning: {compiler}", case))
    if compiler == "gcc":  # clang has no access attribute
        case = partial(assert_warns, compiler, "weft_writev(stream, parts, 3)", "region of size 32")
        tap.tests.append(("a count larger than its array draws a warning: gcc", case))
    tap.tests.append(
        (f"C++ uses futures: {compiler}", partial(cxx_holds_polls_and_spawns, compiler))
    )

tap.main()
