"""Every function and system call that the library uses is either interposed, or cannot fail."""

import os
import re

from tap import SOURCE, main, run, test

# Given the arguments that the library gives them, these fail only to report an expected result.
INFALLIBLE = """
    abort bcmp clock_gettime closedir dirfd eventfd_read eventfd_write fclose ferror flockfile
    freeaddrinfo funlockfile getenv getpid gettid htons inet_aton inet_ntop inet_pton ioctl isatty kill lseek
    malloc_usable_size memchr memcmp memcpy memmem memmove memrchr memset ntohs
    dup3 getppid pthread_attr_destroy pthread_attr_getstack
    pthread_attr_init pthread_attr_setdetachstate
    pthread_attr_setstacksize pthread_getspecific pthread_key_delete pthread_mutex_lock
    pthread_mutex_trylock
    pthread_mutex_unlock pthread_once pthread_self pthread_setname_np pthread_sigmask qsort
    sched_yield sem_destroy sem_init sem_post sigaction sigaddset sigemptyset sigfillset sigismember
    sigpending snprintf stpcpy strchr strcmp strcpy strcspn strerror strlen strncmp strnlen strrchr
    strsep strspn strstr strtol strtoll strtoul strtoull timerfd_settime vsnprintf waitid
""".split()

VARIABLES = ["environ", "program_invocation_short_name", "stderr"]

# These can fail, but injecting the failure would test nothing.
HARMLESS = {
    "clock_nanosleep": "a delay before a retry",
    "chdir": "called in a new child, and io/process/process tests its failure",
    "execve": "called in a new child, and io/process/exec tests its failures",
    "pthread_atfork": "called at load time, before any fault can be injected",
    "usleep": "a delay before a retry",
    "sem_clockwait": "an error ends the timed park early",
    "dprintf": "a diagnostic, with no fallback output",
    **dict.fromkeys(
        ["fprintf", "fputc", "fputs", "fwrite", "putc", "vfprintf"],
        "the FILE keeps the error, and the fault is injected in fflush",
    ),
    **dict.fromkeys(
        ["dladdr", "dlopen"], "they fail for the main program, which is never unloaded"
    ),
    "tcgetattr": "it fails after a hang-up, and a read of 0 bytes is then EOF",
    "pthread_getattr_np": "a failure only makes a close flush before it returns",
    "write": "called by a signal handler, on an eventfd that never fills",
    "pthread_atfork": "called when the library is loaded, which cannot report an error",
    "pthread_key_create": "called once, and failure only disables the cache and the bias",
}

# A new child makes these before its exec, where a sweep cannot count calls.
CHILD_SYSTEM_CALLS = {
    f"SYS_{name}" for name in "close dup3 openat read rt_sigaction rt_sigprocmask".split()
}

INTERPOSE = (SOURCE / "tests/support/interpose.h").read_text()


def get_source_name(symbol):
    """Undoes the C library's renaming, for large files, checked buffers and C23."""
    symbol = re.sub(r"^__(?:isoc\d+_(\w+)|(\w+)_chk|(open\w*)_2)$", r"\1\2\3", symbol)
    return re.sub(r"64(?:v(2))?$", r"\1", symbol)


def list_symbols(option):
    result = run("nm", "--portability", option, os.environ["WEFT_LIBRARY"])
    assert result.returncode == 0, result.stderr
    return {line.split()[0] for line in result.stdout.splitlines() if not line.endswith(":")}


@test
def each_import_is_interposed_or_listed(_):
    external = list_symbols("--undefined-only") - list_symbols("--defined-only")
    imports = set(map(get_source_name, external))
    assert {"malloc", "open", "preadv2"} <= imports
    known = {*re.findall(r"^#define (\w+)", INTERPOSE, re.M), *INFALLIBLE, *VARIABLES, *HARMLESS}
    # Toolchain symbols start with an underscore, and Concurrency Kit makes no system call.
    unknown = sorted(name for name in imports - known if not name.startswith(("_", "ck_")))
    assert not unknown, f"interpose these, or list them here: {unknown}"


@test
def each_system_call_by_number_is_interposed(_):
    text = "".join(path.read_text() for path in (SOURCE / "src").rglob("*.[ch]"))
    used = set(re.findall(r"\bSYS_\w+", text))
    assert "SYS_futex" in used
    unknown = sorted(used - CHILD_SYSTEM_CALLS - set(re.findall(r"case (SYS_\w+):", INTERPOSE)))
    assert not unknown, f"interpose these: {unknown}"


main()
