"""Writes the reference."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator

from .contracts import contract, is_callable
from .headers import Comment, Entry, Header, Section, one_line

WIDTH = 100
TOKEN = re.compile(r"`[^`]*`|\$?\b(?:weft|WEFT)_\w+|\b(?:docs/\w+\.md|\w+\.h)\b|-E[A-Z0-9]+\b|[*<]")

Chapters = dict[str, list[Header]]
Links = dict[str, str]


def links_of(chapters: Chapters) -> Links:
    """Anchors ignore case, so GitHub numbers the later of weft_join and WEFT_JOIN."""
    links = {}
    uses: Counter[str] = Counter()
    for header in (header for headers in chapters.values() for header in headers):
        links[header.path.name] = f"#{header.path.stem}h"
        for entry in header.entries:
            slug = entry.name.lower()
            anchor = f"#{slug}-{uses[slug]}" if uses[slug] else f"#{slug}"
            uses[slug] += 1
            links.update(dict.fromkeys((entry.name, *entry.enumerators), anchor))
    return links


def marked_up(text: str, links: Links) -> str:
    def mark(match: re.Match[str]) -> str:
        token = match[0]
        if token in links:
            return f"[`{token}`]({links[token]})"
        if token.startswith("docs/"):
            return f"[{token}]({token.removeprefix('docs/')})"
        return token if token.startswith("`") else f"`{token}`"

    return TOKEN.sub(mark, text)


def filled(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text, WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def bullets(items: list[str], links: Links) -> str:
    return "\n".join(filled(f"- {marked_up(one_line(item), links)}", "  ") for item in items)


def prose(comment: Comment, links: Links) -> Iterator[str]:
    for paragraph in comment.prose:
        if paragraph.startswith("- "):
            yield bullets(paragraph[2:].split("\n- "), links)
        else:
            yield filled(marked_up(one_line(paragraph), links))


def signature(entry: Entry) -> str:
    """Breaks between parameters, and aligns them."""
    if "\n" in entry.code or len(entry.code) <= WIDTH:
        return entry.code
    start, opening, rest = entry.code.partition(f"{entry.name}(")
    first, *others = rest.split(", ")
    lines = [start + opening + first]
    for parameter in others:
        lines[-1] += ","
        if len(lines[-1]) + len(parameter) + 2 > WIDTH:
            lines.append(" " * (len(start + opening) - 1))
        lines[-1] += f" {parameter}"
    return "\n".join(lines)


def entry_blocks(header: Header, section: Section, entry: Entry, links: Links) -> Iterator[str]:
    yield f"### {entry.name}"
    yield f"```h\n{signature(entry)}\n```"
    yield from prose(entry.comment, links)
    stated = contract(header, section, entry) if is_callable(entry) else entry.comment.statements
    if stated:
        items = (f"- **{label}:** {marked_up(text, links)}" for label, text in stated.items())
        yield "\n".join(filled(item, "  ") for item in items)


def header_blocks(header: Header, links: Links) -> Iterator[str]:
    yield f"## {header.path.name}"
    yield from prose(header.opening, links)
    yield filled(", ".join(marked_up(entry.name, links) for entry in header.entries))
    for section in header.sections:
        introduction = list(prose(section.opening, links))
        if section.entries and (section.title or introduction):
            yield "---"
            if section.title:
                yield f"**{section.title}**"
            yield from introduction
        for entry in section.entries:
            yield from entry_blocks(header, section, entry, links)


def render(conventions: Comment, chapters: Chapters) -> str:
    links = links_of(chapters)
    index = ["| topic | headers |", "|---|---|"]
    for topic, headers in chapters.items():
        index.append(f"| {topic} | {marked_up(', '.join(h.path.name for h in headers), links)} |")
    blocks = [
        "# Reference",
        "`tools/reference.py` writes this page from the [headers](../include/weft): edit those.",
        "\n".join(index),
        *prose(conventions, links),
    ]
    for headers in chapters.values():
        for header in headers:
            blocks += header_blocks(header, links)
    return "\n\n".join(blocks) + "\n"
