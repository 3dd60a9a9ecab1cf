"""Each global symbol is either public and exported, or internal and hidden."""

import re

import tap

STATIC_LIBRARY = tap.BUILD / "src/libweft.a"
SHARED_LIBRARY = tap.BUILD / "src/libweft.so"
INTERNAL_PREFIX = "weft__"


def list_global_symbols(*arguments):
    listing = tap.run("nm", "--defined-only", "--extern-only", *arguments).stdout
    return set(re.findall(r"^\w+ \w (\S+)$", listing, re.MULTILINE))


def list_declared_symbols():
    text = "".join(header.read_text() for header in (tap.SOURCE / "include").rglob("*.h"))
    functions = re.findall(r"^WEFT_API\s[^;]*?(\w+)\([^()]*\);", text, re.MULTILINE)
    variables = re.findall(r"^WEFT_API WEFT_EXTERN_ [\w ]* (\w+)", text, re.MULTILINE)
    return {*functions, *variables}


def assert_same_symbols(actual, expected):
    assert actual == expected, f"unexpected: {actual - expected}, missing: {expected - actual}"


@tap.test
def the_shared_library_exports_exactly_the_declared_symbols(_):
    expected = {"WEFT_0.1", *(f"{name}@@WEFT_0.1" for name in list_declared_symbols())}
    assert_same_symbols(list_global_symbols("--dynamic", SHARED_LIBRARY), expected)


@tap.test
def declared_symbols_have_the_public_prefix(_):
    misnamed = {name for name in list_declared_symbols() if not re.match("weft_[a-z]", name)}
    assert not misnamed, misnamed


@tap.test
def the_other_global_symbols_have_the_internal_prefix(_):
    symbols = list_global_symbols(STATIC_LIBRARY)
    public = {name for name in symbols if not name.startswith(INTERNAL_PREFIX)}
    assert_same_symbols(public, list_declared_symbols())


@tap.test
def the_thread_context_is_the_only_thread_local_symbol(_):
    listing = tap.run("readelf", "--symbols", "--wide", STATIC_LIBRARY).stdout
    # A definition has a section index where a reference has UND.
    names = re.findall(r" TLS +\w+ +\w+ +\d+ (\S+)$", listing, re.MULTILINE)
    assert names == ["weft_thread_"], names


tap.main()
