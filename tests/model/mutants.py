"""Generates mutants, each of which weakens one of the library's memory orderings by one step."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from search import Site

SURVIVORS_DIRECTORY = Path(__file__).with_name("surviving_mutants")
KINDS = ("redundant", "unobservable", "unmodelled")

# For each order: the property to remove, and the resulting order.
WEAKER_LOAD = {
    "acquire": {"acquire": "relaxed"},
    "seq_cst": {"seq_cst": "acquire", "acquire": "relaxed"},
}
WEAKER_STORE = {
    "release": {"release": "relaxed"},
    "seq_cst": {"seq_cst": "release", "release": "relaxed"},
}
WEAKER_UPDATE = {
    "acquire": {"acquire": "relaxed"},
    "release": {"release": "relaxed"},
    "acq_rel": {"acquire": "release", "release": "acquire"},
    "seq_cst": {"seq_cst": "acq_rel", "acquire": "release", "release": "acquire"},
}


@dataclass(frozen=True)
class Mutant:
    operation: str  # such as "executor/deque.c weft__deque_peek load.2"
    removed: str
    site: Site

    @property
    def name(self):
        return f"{self.operation} {self.removed}"


def generate_weakenings(site, operation):
    weaker = {"load": WEAKER_LOAD, "store": WEAKER_STORE}.get(operation, WEAKER_UPDATE)
    for removed, remaining in weaker.get(site.order, {}).items():
        yield removed, replace(site, order=remaining)
    for removed, remaining in WEAKER_LOAD.get(site.failure_order, {}).items():
        yield f"failure-{removed}", replace(site, failure_order=remaining)


def get_library_path(file):
    """Returns the path below src/ or include/, or None for a file of the tests."""
    parts = PurePath(file).parts
    root = max(i for i, part in enumerate(parts) if part in ("src", "include", "tests"))
    return None if parts[root] == "tests" else "/".join(parts[root + 1 :])


def generate_mutants(sites):
    """A function's second operation of a kind ends in ".2". Relaxed ones are not counted."""
    ordered = []
    for site in sites:
        file, line, function, operation, _ = site.identity.split("|", 4)
        if get_library_path(file) and (site.order, site.failure_order) != ("relaxed", "relaxed"):
            ordered.append(
                (get_library_path(file), int(line), site.identity, function, operation, site)
            )
    seen = Counter()
    for path, _, _, function, operation, site in sorted(ordered):
        name = f"{path} {function} {operation}"
        seen[name] += 1
        numbered = name if seen[name] == 1 else f"{name}.{seen[name]}"
        for removed, weakened in generate_weakenings(site, operation):
            yield Mutant(numbered, removed, weakened)


def read_survivors():
    """Returns (kind, reason) for each surviving mutant, by name."""
    survivors = {}
    pending_names = []
    for line in "".join(
        path.read_text() for path in SURVIVORS_DIRECTORY.glob("*.list")
    ).splitlines():
        if line.startswith(" "):
            kind, reason = line.strip().split(": ", 1)
            if kind not in KINDS or not pending_names:
                raise ValueError(f"{SURVIVORS_DIRECTORY.name}: {line}")
            survivors.update(dict.fromkeys(pending_names, (kind, reason)))
            pending_names = []
        elif line and not line.startswith("#"):
            file, function, operation, *removals = line.split()
            pending_names += (f"{file} {function} {operation} {removed}" for removed in removals)
    return survivors
