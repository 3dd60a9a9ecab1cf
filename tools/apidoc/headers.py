"""Reads a header into its sections and their public declarations."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

LABELS = ("Errors", "Ownership", "Cancellation", "Threads")
OF_A_FUTURE = " of a future"

LABEL = re.compile(rf"(?:^|(?<=\.) +)((?:{'|'.join(LABELS)})(?:{OF_A_FUTURE})?):", re.MULTILINE)
COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
DIRECTIVE = re.compile(r"#(?:.*\\\n)*.*")
DECORATION = re.compile(
    r"\b(?:WEFT_API|WEFT_MUST_USE|WEFT_(?:NONNULL|ARRAY)_\(.*?\)|static|inline)\s+|__attribute__\(\(.*?\)\) (?=\w)"
)
PRIVATE_MEMBER = re.compile(
    r"\s*(?:struct \{[^{}]*\} \w+_;|WEFT_OPAQUE_\(\d+\);|^[\w *]+_(?:\[\d+\])?[;,]?$)", re.MULTILINE
)


class Kind(Enum):
    FUNCTION = auto()
    MACRO = auto()
    TYPE = auto()
    CONSTANT = auto()


@dataclass(frozen=True, order=True)
class Problem:
    path: Path
    line: int
    symbol: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.symbol}: {self.message}"


@dataclass
class Comment:
    prose: list[str] = field(default_factory=list)
    statements: dict[str, str] = field(default_factory=dict)


@dataclass
class Entry:
    name: str
    kind: Kind
    line: int
    code: str  # empty for a macro whose comment gives no signature
    comment: Comment
    enumerators: dict[str, bool] = field(default_factory=dict)  # whether each has a comment


@dataclass
class Section:
    title: str = ""
    opening: Comment = field(default_factory=Comment)
    entries: list[Entry] = field(default_factory=list)


@dataclass
class Header:
    path: Path
    opening: Comment
    sections: list[Section]
    unreadable: list[Problem]

    @property
    def entries(self) -> list[Entry]:
        return [entry for section in self.sections for entry in section.entries]


def is_public(name: str) -> bool:
    return not name.endswith("_")


def guard_of(path: Path) -> str:
    return f"WEFT_{path.stem.upper()}_H"


def one_line(text: str) -> str:
    return " ".join(text.split())


def parse_comment(source: str) -> Comment:
    text = re.sub(r"^ *\*(?: |$)", "", source[2:-2], flags=re.MULTILINE).strip()
    prose, *labelled = LABEL.split(text)
    paragraphs = [paragraph.strip() for paragraph in prose.split("\n\n") if paragraph.strip()]
    statements: dict[str, str] = {}
    for label, statement in zip(labelled[::2], labelled[1::2]):
        statements[label] = one_line(f"{statements.get(label, '')} {statement}")
    return Comment(paragraphs, statements)


def end_of_declaration(code: str, start: int) -> int:
    """It ends at a semicolon outside any braces, or with a function's body."""
    depth = 0
    is_function = False
    for at in range(start, len(code)):
        if code[at] == "{" and not depth:
            is_function = code[start:at].rstrip().endswith(")")
        depth += {"{": 1, "}": -1}.get(code[at], 0)
        if not depth and code[at] == ("}" if is_function else ";"):
            return at + 1
    return len(code)


def without_comments(text: str) -> str:
    """Blanks them, so that every position and line stays as it was."""
    return COMMENT.sub(lambda comment: re.sub(r"[^\n]", " ", comment[0]), text)


def pieces(text: str) -> Iterator[tuple[int, str, bool]]:
    """Each comment, directive and declaration, with its line and whether a blank line follows."""
    code = without_comments(text)
    end = 0
    while text[end:].strip():
        start = len(text) - len(text[end:].lstrip())
        match = COMMENT.match(text, start) or DIRECTIVE.match(text, start)
        end = match.end() if match else end_of_declaration(code, start)
        yield text.count("\n", 0, start) + 1, text[start:end], text.startswith("\n\n", end)


def parse_macro(line: int, source: str, comment: Comment) -> Entry | None:
    match = re.fullmatch(r"# ?define (\w+)(\(.*?\))? ?(.*)", one_line(source.replace("\\\n", "")))
    if not match:
        return None
    name, parameters, body = match.groups()
    if not parameters:
        code = name if re.search(r"_\b", body) else f"#define {name} {body}"
        return Entry(name, Kind.CONSTANT, line, code, comment)
    if body.startswith(("__typeof__(", "struct {", "WEFT_HANDLE_(")):
        return Entry(name, Kind.TYPE, line, name + parameters, comment)
    first = one_line(comment.prose[0]) if comment.prose else ""
    has_signature = re.match(rf"(?:[\w *()]+[ *])?{name}\(", first) and not first.endswith(".")
    if has_signature:
        comment.prose.pop(0)
    return Entry(name, Kind.MACRO, line, first if has_signature else "", comment)


def parse_enum(line: int, source: str, tag: str, comment: Comment) -> Entry:
    members = re.findall(r"(\*/\s*)?^ +(\w+)(?: = [^,\n]*)?,?$", source, re.MULTILINE)
    if "\n" not in source:
        members = [("", name) for name in re.findall(r"[{,] *(\w+)", source)]
    enumerators = {name: bool(before) for before, name in members if is_public(name)}
    name = tag or next(iter(enumerators), "_")
    if not tag and len(enumerators) == 1:
        enumerators = {}  # the enum's own comment is the constant's
    kind = Kind.TYPE if tag else Kind.CONSTANT
    return Entry(name, kind, line, PRIVATE_MEMBER.sub("", source), comment, enumerators)


def parse_declaration(line: int, source: str, comment: Comment) -> Entry | None:
    code = one_line(without_comments(source))
    if match := re.fullmatch(r"(?:typedef )?enum ?(\w*) ?\{.*\} ?(\w*);", code):
        return parse_enum(line, source, match[2] or match[1], comment)
    if match := re.fullmatch(r"(?:typedef )?(?:struct|union) (\w+)(?: \{.*\})? ?(\w*);", code):
        shown = PRIVATE_MEMBER.sub("", source).replace("{\n}", "{ /* private */ }")
        return Entry(match[2] or match[1], Kind.TYPE, line, shown, comment)
    code = DECORATION.sub("", code).split(" {")[0].rstrip(";")
    is_type = code.startswith("typedef ")
    if match := re.fullmatch(r"[\w *()]+?[ *](\w+)\([^()]*\)", code):
        return Entry(match[1], Kind.TYPE if is_type else Kind.FUNCTION, line, code + ";", comment)
    if is_type and (match := re.fullmatch(r"[\w *]+[ *](\w+)", code)):
        return Entry(match[1], Kind.TYPE, line, code + ";", comment)
    return None


def is_forward(entry: Entry) -> bool:
    """The name is documented where its struct is defined, or else the scan of names finds it."""
    is_bare = re.fullmatch(r"(?:typedef )?struct [\w ]+;", entry.code)
    return bool(is_bare) and not entry.comment.prose


def read(path: Path) -> Header:
    header = Header(path, Comment(), [Section()], [])
    comment = Comment()
    for line, source, is_set_apart in pieces(path.read_text(encoding="utf-8")):
        attached, comment = comment, Comment()
        section = header.sections[-1]
        if title := re.fullmatch(r"/\* ---- (.*) ---- \*/", source):
            header.sections.append(Section(title[1]))
        elif source.startswith("/*") and line == 1:
            header.opening = parse_comment(source)
        elif source.startswith("/**") and not is_set_apart:
            comment = parse_comment(source)
        elif source.startswith("/*") and is_set_apart:
            if section.entries or section.opening != Comment():
                header.sections.append(Section())
            header.sections[-1].opening = parse_comment(source)
        elif not re.match(r"/[*/]|# *(?:if|else|elif|endif|include)", source):
            parse = parse_macro if source.startswith("#") else parse_declaration
            entry = parse(line, source, attached)
            if not entry:
                start = source.splitlines()[0]
                header.unreadable.append(Problem(path, line, start, "cannot be parsed"))
            elif is_public(entry.name) and entry.name != guard_of(path) and not is_forward(entry):
                section.entries.append(entry)
    return header
