"""Each classic mistake fails to compile, with a useful message, and its correction compiles."""

import re
from functools import partial

import tap

PRELUDE = """
#include <stdio.h>
#include <stdlib.h>
#include <weft/weft.h>
weft_future(int) number(void);
weft_future(char *) text(void);
int plain(void);
void use(int value);
"""

LOCAL = "no_local_may_span_an_await|make it a field of|may be used uninit|is used uninit"
POINTER = "incompatible.pointer"
WRONG_TYPE = "argument_of_the_wrong_type"
FIELDS = "int n; long wide; char *s; int *p; weft_slot(int) slot; weft_scope scope;"


def body(code, result="int"):
    return f"WEFT_ASYNC({result}, f, (), {FIELDS}) {{ {code} }} WEFT_END"


def cleanup(code):
    return body(f"WEFT_RETURN(1); }} WEFT_FINALLY {{ {code}")


# <<wrong|right>> marks the mistake.
MISTAKES = {
    "initialised local": (
        body(
            "<<int x = plain(); WEFT_TRY(number());|WEFT_TRY(number()); int x = 1;>> WEFT_RETURN(x);"
        ),
        LOCAL,
    ),
    "assigned local": (
        body("<<int x; x|my->n>> = plain(); WEFT_TRY(number()); WEFT_RETURN(<<x|my->n>>);"),
        LOCAL,
    ),
    "loop counter": (
        body(
            "for (<<int i = 0; i < 3; i++|; my->n < 3; my->n++>>) WEFT_TRY(number()); WEFT_RETURN(0);"
        ),
        LOCAL,
    ),
    "struct local": (
        body("<<div_t d = div(7, 2);|>> WEFT_TRY(number()); WEFT_RETURN(<<d.rem|1>>);"),
        LOCAL,
    ),
    "local in finally": (
        cleanup("<<int x = plain();|>> WEFT_AWAIT(my->n, weft_yield()); use(<<x|1>>);"),
        LOCAL,
    ),
    "await in a statement expression": (
        body("<<use(({ WEFT_TRY(number()); 1; }))|WEFT_TRY(number())>>;", "void"),
        "jump into statement expression|cannot jump",
    ),
    "return with a value": (body("<<return 1|WEFT_RETURN(1)>>;"), "leave_with_WEFT_RETURN"),
    "bare return": (
        body("<<return|WEFT_RETURN()>>;", "void"),
        "should return a value|with no value",
    ),
    "missing result": (body("WEFT_RETURN(<<|1>>);"), "WEFT_RETURN takes a value"),
    "result from void": (body("WEFT_RETURN(<<1|>>);", "void"), "WEFT_RETURN takes a value"),
    "pointer for int": (body("WEFT_RETURN(my-><<s|n>>);"), "int-conversion"),
    "other pointer": (body("WEFT_RETURN(my-><<p|s>>);", "char *"), POINTER),
    "try into long": (body("WEFT_TRY(my-><<wide|n>>, number());", "void"), "wrong result type"),
    "try into other pointer": (body("WEFT_TRY(my-><<p|s>>, text());", "void"), POINTER),
    "await into long": (
        body("WEFT_AWAIT(my->n, my-><<wide|s>>, text());", "void"),
        "wrong result type",
    ),
    "value from void": (body("WEFT_TRY(<<my->n,|>> weft_yield());", "void"), "has no result"),
    "status not int": (
        body("WEFT_AWAIT(my-><<wide|n>>, weft_yield());", "void"),
        "status is an int",
    ),
    "not a future": (body("WEFT_TRY(<<plain|number>>());", "void"), "this is not a future"),
    "positive errno": (body("WEFT_FAIL(<<|->>EINVAL);"), "negative errno"),
    "fail with zero": (body("WEFT_FAIL(<<0|-EIO>>);"), "negative errno"),
    "try in finally": (
        cleanup("<<WEFT_TRY(|WEFT_AWAIT(my->n, >>weft_yield());"),
        "WEFT_TRY cannot be used in WEFT_FINALLY",
    ),
    "fail in finally": (
        cleanup("<<WEFT_FAIL|WEFT_REPORT>>(-EIO);"),
        "WEFT_FAIL cannot be used in WEFT_FINALLY",
    ),
    "report in body": (body("<<WEFT_REPORT|WEFT_FAIL>>(-EIO);"), "only in WEFT_FINALLY"),
    "poll into long": (
        "int f(weft_context *cx) { <<long|int>> x; return weft_poll(number(), cx, &x); }",
        WRONG_TYPE,
    ),
    "send on a receiver": (
        "int f(weft_<<receiver|sender>>(int) end, int *item) { return weft_try_send(end, item); }",
        "incompatible type",
    ),
    "send of another type": (
        "int f(weft_sender(int) tx, <<long|int>> *item) { return weft_try_send(tx, item); }",
        WRONG_TYPE,
    ),
    "ends of two types": (
        "int f(weft_sender(int) *tx, weft_receiver(<<long|int>>) *rx)"
        "{ return weft_channel_oneshot(tx, rx, NULL); }",
        WRONG_TYPE,
    ),
    "slot of another type": (
        body("WEFT_TRY(weft_select(weft_into(&my->slot, <<text|number>>())));", "void"),
        WRONG_TYPE,
    ),
    "status taken for the result": (
        body("WEFT_AWAIT(my->n, <<number()|weft_ignore(number())>>);", "void"),
        "stores the status",
    ),
    "arm with a value and no slot": (
        body("WEFT_TRY(weft_join(weft_yield(), <<number|weft_yield>>()));", "void"),
        "needs_weft_into_or_weft_ignore",
    ),
    "scope in finally": (
        cleanup("<<WEFT_SCOPE(&my->scope);|>>"),
        "WEFT_SCOPE cannot be used in WEFT_FINALLY",
    ),
    "destructor of another type": (
        "WEFT_ASYNC(void, f, ((char *, s, <<fclose|free>>))) {} WEFT_END",
        POINTER,
    ),
    "array parameter": (
        "WEFT_ASYNC(void, f, ((<<char[4]|char *>>, s))) {} WEFT_END",
        "`s` cannot be an array",
    ),
    "fork with the wrong argument": (
        "WEFT_FORKABLE(int, g, ((div_t, d))); int f(void) { WEFT_FORK(a, g, <<1|div(1, 1)>>); return WEFT_JOIN(a); }",
        "incompatible type",
    ),
    "result of a void fork": (
        "WEFT_FORKABLE(<<void|int>>, g, ()); int f(void) { WEFT_FORK(a, g); int n = WEFT_JOIN(a); return n; }",
        "void",
    ),
    "forkable of another type": (
        "WEFT_FORKABLE(int, g, ((int, n))); int g(<<long|int>> n) { return (int)n; }",
        "conflicting types",
    ),
    "jump past a fork": (
        "WEFT_FORKABLE(int, g, ()); void f(int n) { if (n) goto out; <<WEFT_FORK(a, g);|{ WEFT_FORK(a, g); }>> out: use(n); }",
        "no_jump_may_skip|cannot jump",
    ),
    "fork across an await": (
        "WEFT_FORKABLE(int, g, ()); "
        + body(
            "<<WEFT_FORK(a, g); WEFT_TRY(number());|WEFT_TRY(number()); WEFT_FORK(a, g);>> WEFT_RETURN(WEFT_JOIN(a));"
        ),
        LOCAL,
    ),
    "unwrapped parameter": (
        "WEFT_ASYNC(void, f, <<(int, n)|((int, n))>>) {} WEFT_END",
        "NEEDS_ITS_OWN_PARENTHESES",
    ),
}


def check(compiler, level, code, message, directory):
    for choice, name in ((r"\1", "wrong.c"), (r"\2", "right.c")):
        (directory / name).write_text(PRELUDE + re.sub(r"<<(.*?)\|(.*?-?)>>", choice, code) + "\n")
    # With no warnings asked for, and from a system directory, the checks are at their weakest.
    flags = [level, "-S", "-o", directory / "out.s"]
    wrong = tap.compile_c(compiler, directory / "wrong.c", *flags, include="-isystem")
    assert wrong.returncode != 0, "it compiled"
    assert re.search(message, wrong.stderr), wrong.stderr
    right = tap.compile_c(compiler, directory / "right.c", *flags, include="-isystem")
    assert right.returncode == 0 and not right.stderr, right.stderr


for compiler in tap.COMPILERS:
    for level in ("-O0", "-O2"):
        for name, (code, message) in MISTAKES.items():
            case = partial(check, compiler, level, code, message)
            tap.tests.append((f"{name}: {compiler} {level}", case))

tap.main()
