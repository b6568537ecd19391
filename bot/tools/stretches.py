"""Cuts a document's text into passages, by its headings and pages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_HEADING = re.compile(r"(#{1,6}) +(\S.*)")
_PAGE = re.compile(r"\[Page (\d{1,6})\]")
_RULE = re.compile(r"[-|: ]+")
_SECTION_CHARS = 200
WITHIN = " › "


@dataclass(frozen=True, slots=True)
class Stretch:
    page: int | None
    section: str
    """The headings that it stands under, outermost first."""
    text: str


def _pieces(line: str, most: int) -> Iterator[str]:
    """A line in pieces of at most so many bytes, cut after a sentence or else a word."""
    start = 0
    while start < len(line):
        piece = line[start : start + most].encode()[:most].decode(errors="ignore")
        if start + len(piece) < len(line):
            ends = (piece.rfind(mark, len(piece) // 2) + 1 for mark in (". ", "。", " "))
            piece = piece[: next(filter(None, ends), len(piece))]
        start += len(piece)
        yield piece


def _lines(text: str) -> Iterator[tuple[str, int]]:
    """Each line, with its level if it is a heading.

    One with nothing under it counts as text, or it would be lost: a slide's only words, or a script's comment.
    """
    lines, levels, fenced = text.splitlines(), list[int](), False
    for line in lines:
        fenced ^= line.startswith("```")
        heading = not fenced and len(line) <= _SECTION_CHARS and _HEADING.fullmatch(line)
        levels.append(len(heading[1]) if heading else 0)
    following = 1
    for number in reversed(range(len(lines))):
        if lines[number].strip() and not _PAGE.fullmatch(lines[number]):
            level = levels[number]
            levels[number], following = 0 if 0 < following <= level else level, level
    return zip(lines, levels, strict=True)


def stretches(title: str, text: str, most_bytes: int) -> list[Stretch]:
    """Each stays within a section and a page. One that begins inside a table starts with its first row."""
    found: list[Stretch] = []
    headings: dict[int, str] = {}
    lines: list[str] = []
    header: list[str] = []
    page, size = None, 0

    def close() -> None:
        nonlocal size
        if body := "\n".join(lines).strip():
            section = WITHIN.join(heading for heading in headings.values() if heading != title)
            found.append(Stretch(page, section[-_SECTION_CHARS:], body))
        lines.clear()
        size = 0

    for line, level in _lines(text):
        if turned := _PAGE.fullmatch(line):
            close()
            page = int(turned[1])
        elif level:
            close()
            header = []
            headings = {depth: each for depth, each in headings.items() if depth < level}
            headings[level] = line[level:].strip()
        else:
            rows_before = header if "|" in line else []
            is_header = "|" in line and (not header or (len(header) == 1 and _RULE.fullmatch(line)))
            header = [*rows_before, line[: most_bytes // 8]] if is_header else rows_before
            for piece in _pieces(line, most_bytes) if line else [""]:
                if size + len(piece.encode()) > most_bytes:
                    close()
                if not lines and not is_header:
                    lines += header
                lines.append(piece)
                size += len(piece.encode()) + 1
    close()
    return found or [Stretch(None, "", text[: most_bytes // 4])]
