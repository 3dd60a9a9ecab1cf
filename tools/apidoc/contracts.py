"""Works out each function's four statements, and finds what is undocumented."""

import re
from collections.abc import Iterator

from .headers import LABELS, OF_A_FUTURE, Entry, Header, Kind, Problem, Section
from .headers import guard_of, is_public, without_comments

# Not `int`, which may be a descriptor or an error. A macro's `number` is of any arithmetic type.
PLAIN = r"(?:void|bool|number|unsigned|size_t|uint\d+_t|weft_duration|weft_instant)"
NAME = re.compile(r"(?<![\w$])(?:weft|WEFT)_\w+")  # $NAME is a variable of the environment
ATTRIBUTES = {"WEFT_API", "WEFT_MUST_USE"}


def is_callable(entry: Entry) -> bool:
    return entry.kind in (Kind.FUNCTION, Kind.MACRO)


def proven(result: str, parameters: str) -> dict[str, str]:
    """The statements that follow from a signature alone."""
    statements = {}
    if re.fullmatch(PLAIN, result):
        statements["Errors"] = "none."
    if re.fullmatch(rf"(?:{PLAIN}(?: \w+)?(?:, |\);?))+", parameters):
        if re.fullmatch(PLAIN, result):
            statements["Ownership"] = "nothing to own."
        elif re.fullmatch(rf"weft_future\({PLAIN}\)", result):
            statements["Ownership"] = "nothing to own but the future."
    if "weft_future(" not in result + parameters:
        statements["Cancellation"] = "does not apply."
    return statements


def contract(header: Header, section: Section, entry: Entry) -> dict[str, str]:
    """Each layer replaces the statement before it, or adds to it if it starts with "also"."""
    result, _, parameters = entry.code.partition(f"{entry.name}(")
    suffixes = ["", OF_A_FUTURE] if result.startswith("weft_future(") else [""]
    layers = [
        {label: opening.statements.get(label + suffix, "") for label in LABELS}
        for opening in (header.opening, section.opening)
        for suffix in suffixes
    ]
    layers += [proven(result.strip(), parameters), entry.comment.statements]
    statements = {}
    for label in LABELS:
        text = ""
        for own in filter(None, (layer.get(label) for layer in layers)):
            if not re.match(r"also\b", own):
                text = own
            elif text:
                text += (" And" if ". Also" in text else " Also") + own.removeprefix("also")
        if text:
            statements[label] = text
    return statements


def omissions(header: Header, section: Section, entry: Entry) -> Iterator[tuple[str, str]]:
    if not entry.comment.prose:
        yield entry.name, "has no comment that describes it"
    elif not entry.code:
        yield entry.name, "its comment does not start with its signature"
    elif is_callable(entry):
        stated = contract(header, section, entry)
        yield from ((entry.name, f"states no {label}") for label in LABELS if label not in stated)
    for name, has_comment in entry.enumerators.items():
        if not has_comment:
            yield name, "has no comment that describes it"


def scan(header: Header, known: set[str]) -> Iterator[Problem]:
    """Every public name in the raw text must have an entry, whatever the parser made of it."""
    text = header.path.read_text(encoding="utf-8")
    code = without_comments(text)
    known = known | ATTRIBUTES | {guard_of(header.path)}
    for match in NAME.finditer(text):
        if is_public(match[0]) and match[0] not in known:
            is_code = code.startswith(match[0], match.start())
            message = "has no entry" if is_code else "is named in a comment, and has no entry"
            yield Problem(header.path, text.count("\n", 0, match.start()) + 1, match[0], message)


def problems(headers: list[Header]) -> Iterator[Problem]:
    entries = [entry for header in headers for entry in header.entries]
    known = {name for entry in entries for name in (entry.name, *entry.enumerators)}
    for header in headers:
        if not header.opening.prose:
            yield Problem(header.path, 1, header.path.name, "has no opening comment")
        yield from header.unreadable
        yield from scan(header, known)
        for section in header.sections:
            for entry in section.entries:
                for name, message in omissions(header, section, entry):
                    yield Problem(header.path, entry.line, name, message)
