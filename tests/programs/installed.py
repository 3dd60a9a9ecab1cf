"""Weft as its users get it: from a tarball, installed, and as a subproject, outside the checkout."""

import os
import re
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import tap

README = (tap.SOURCE / "README.md").read_text()
PROGRAM, OUTPUT = re.search(r"```c\n(.*?)```\n\n```text\n(.*?)```", README, re.DOTALL).groups()

MISTAKES = {
    "int x = rand(); WEFT_TRY(weft_yield()); WEFT_RETURN(x);": "no_local_may_span|make it a field",
    "return 1;": "WEFT_RETURN_not_return",
    "WEFT_TRY(my->wide, weft_ready(int, 1)); WEFT_RETURN(1);": "wrong result type",
    "WEFT_FAIL(EINVAL);": "negative errno",
    "WEFT_RETURN(1); } WEFT_FINALLY { WEFT_TRY(weft_yield());": "cannot be used in WEFT_FINALLY",
}


def run_command(*command, cwd=None, **environment):
    settings = {"capture_output": True, "text": True, "timeout": 500}
    return subprocess.run(command, cwd=cwd, env=os.environ | environment, **settings)


def check_output(*command, **options):
    result = run_command(*command, **options)
    assert result.returncode == 0, f"{command}\n{result.stdout[-3000:]}{result.stderr[-3000:]}"
    return result.stdout


def commit_a_copy(repository):
    """Of the files as they are now, whether or not they are a checkout."""
    ignored = shutil.ignore_patterns(".git", "build", "build-*", tap.BUILD.name, ".*cache*")
    shutil.copytree(tap.SOURCE, repository, ignore=ignored)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=0"]
    for step in (["init"], ["add", "."], [*author, "commit", "-m", "Copy"]):
        check_output("git", *step, cwd=repository)


def install_from_a_tarball(repository, prefix):
    check_output("meson", "setup", "build", "-Dprograms=false", cwd=repository)
    check_output("meson", "dist", "-C", "build", "--no-tests", "--formats=gztar", cwd=repository)
    [tarball] = repository.glob("build/meson-dist/weft-*.tar.gz")
    check_output("tar", "xf", tarball, cwd=prefix.parent)
    source = prefix.parent / tarball.name.removesuffix(".tar.gz")
    options = [f"--prefix={prefix}", "--libdir=lib", "-Dbuildtype=plain"]
    check_output(
        "meson", "setup", "whole", *options, cwd=source
    )  # every program's sources are there
    check_output("meson", "setup", "build", *options, "-Dprograms=false", cwd=source)
    check_output("meson", "install", "-C", "build", cwd=source)
    shutil.rmtree(source)


def assert_works(program, is_shared, **environment):
    assert check_output(program, **environment) == OUTPUT
    assert ("[libweft.so.0]" in check_output("readelf", "--dynamic", program)) == is_shared


def get_pkg_config_flags(*options):
    return check_output(
        "pkg-config", *options, "weft", PKG_CONFIG_PATH=f"{PREFIX}/lib/pkgconfig"
    ).split()


@tap.test
def only_the_library_and_what_finds_it_are_installed(_):
    installed = {str(path.relative_to(PREFIX)) for path in PREFIX.rglob("*") if path.is_file()}
    headers = {str(path.relative_to(tap.SOURCE)) for path in tap.SOURCE.glob("include/**/*.h")}
    assert installed - headers == {
        "include/weft/detail/successor.h",
        "lib/cmake/weft/weft-config-version.cmake",
        "lib/cmake/weft/weft-config.cmake",
        "lib/libweft.a",
        "lib/libweft.so",
        "lib/libweft.so.0",
        f"lib/libweft.so.{get_pkg_config_flags('--modversion')[0]}",
        "lib/pkgconfig/weft.pc",
        "share/weft/weft_gdb.py",
    }
    assert headers <= installed


def pkg_config_links_either_library(compiler, directory):
    (directory / "app.c").write_text(PROGRAM)
    check_output(
        compiler,
        "app.c",
        *get_pkg_config_flags("--cflags", "--libs"),
        "-o",
        "shared",
        cwd=directory,
    )
    assert_works(directory / "shared", True, LD_LIBRARY_PATH=f"{PREFIX}/lib")
    static = get_pkg_config_flags("--cflags", "--libs", "--static")
    check_output(compiler, "-static", "app.c", *static, "-o", "static", cwd=directory)
    assert_works(directory / "static", False)


CMAKE = """
cmake_minimum_required(VERSION 4.4)
project(app C)
find_package(weft 1 QUIET)
if(weft_FOUND)
    message(FATAL_ERROR "a later major version was found")
endif()
find_package(weft 0.1 REQUIRED)
add_executable(shared app.c)
target_link_libraries(shared weft::weft)
add_executable(static app.c)
target_link_libraries(static weft::static)
add_library(mistake OBJECT EXCLUDE_FROM_ALL mistake.c)
target_link_libraries(mistake weft::weft)
"""


def write_mistake(directory, code):
    (directory / "mistake.c").write_text(
        "#include <stdlib.h>\n#include <weft/weft.h>\n"
        f"WEFT_ASYNC(int, f, (), long wide;) {{ {code} }} WEFT_END\n"
    )


def cmake_finds_a_moved_tree_whose_headers_still_reject_mistakes(compiler, directory):
    shutil.copytree(PREFIX, directory / "moved", symlinks=True)
    (directory / "app.c").write_text(PROGRAM)
    (directory / "CMakeLists.txt").write_text(CMAKE)
    write_mistake(directory, "WEFT_RETURN(1);")
    where = f"-DCMAKE_PREFIX_PATH={directory}/moved"
    check_output("cmake", "-B", "build", "-G", "Ninja", where, cwd=directory, CC=compiler)
    check_output("ninja", "-C", "build", "all", "mistake", cwd=directory)
    assert str(PREFIX) not in (directory / "build/build.ninja").read_text()
    assert_works(directory / "build/shared", True)
    assert_works(directory / "build/static", False)

    for code, message in MISTAKES.items():
        write_mistake(directory, code)
        check_output("ninja", "-C", "build", "-t", "clean", "mistake", cwd=directory)
        by_cmake = run_command("ninja", "-C", "build", "mistake", cwd=directory)
        by_hand = run_command(
            compiler, "-c", "mistake.c", *get_pkg_config_flags("--cflags"), cwd=directory
        )
        for result in (by_cmake, by_hand):
            assert result.returncode and re.search(message, result.stdout + result.stderr), result


@tap.test
def cmake_older_than_4_4_is_refused(directory):
    (directory / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 4.4)\nproject(app NONE)\n"
        "set(CMAKE_VERSION 4.3.9)\nfind_package(weft REQUIRED)\n"
    )
    result = run_command("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={PREFIX}", cwd=directory)
    assert result.returncode and "requires CMake 4.4 or later" in result.stderr, result.stderr


# Meson reads GCC's version from its macros, and clang's from the output of --version.
OLD_COMPILER_SCRIPTS = {
    "gcc": ('exec gcc -U__GNUC__ -D__GNUC__=15 "$@"', "gcc 15."),
    "clang-22": (
        '[ "$1" = --version ] && echo "clang version 21.1.8" || exec clang-22 "$@"',
        "clang 21.1.8",
    ),
}


def meson_refuses_the_previous_major_version(compiler, directory):
    script, version = OLD_COMPILER_SCRIPTS[compiler]
    wrapper = directory / "cc"
    wrapper.write_text(f"#!/bin/sh\n{script}\n")
    result = run_command("meson", "setup", directory / "build", tap.SOURCE, CC=f"sh {wrapper}")
    expected = f"requires GCC 16 or clang 22, or later, but the C compiler is {version}"
    assert result.returncode and expected in result.stdout, result.stdout


MESON = """
project('app', 'c', default_options: ['c_std=gnu11', 'werror=true', 'warning_level=3', 'buildtype=plain'])
executable('shared', 'app.c', dependencies: dependency('weft'))
executable('static', 'app.c', dependencies: dependency('weft', static: true))
"""


@tap.test
def a_meson_wrap_builds_the_library_and_nothing_else(directory):
    compiler = tap.COMPILERS[0]
    (directory / "app.c").write_text(PROGRAM)
    (directory / "meson.build").write_text(MESON)
    (directory / "subprojects").mkdir()
    (directory / "subprojects/weft.wrap").write_text(
        f"[wrap-git]\nurl = file://{REPOSITORY}\nrevision = head\n[provide]\ndependency_names = weft\n"
    )
    check_output("meson", "setup", "build", "--force-fallback-for=weft", cwd=directory, CC=compiler)
    check_output("ninja", "-C", "build", cwd=directory)
    assert_works(directory / "build/shared", True)
    assert_works(directory / "build/static", False)
    assert not re.search(
        "weft/(tests|examples|bench)/", (directory / "build/build.ninja").read_text()
    )


for compiler in tap.COMPILERS:
    for case in (
        meson_refuses_the_previous_major_version,
        pkg_config_links_either_library,
        cmake_finds_a_moved_tree_whose_headers_still_reject_mistakes,
    ):
        tap.tests.append((f"{case.__name__}: {compiler}", partial(case, compiler)))

with tempfile.TemporaryDirectory() as outside:
    REPOSITORY, PREFIX = Path(outside, "repository"), Path(outside, "prefix")
    commit_a_copy(REPOSITORY)
    install_from_a_tarball(REPOSITORY, PREFIX)
    tap.main()
