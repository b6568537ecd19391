"""Cuts a document's text into passages, and a text into the terms that the index knows."""

import re
import unicodedata
from collections.abc import Iterator

import regex

from storage.passages import NewPassage

_HEADING = re.compile(r"(#{1,6}) +(\S.*)")
_PAGE = re.compile(r"\[Page (\d{1,6})\]")
_RULE = re.compile(r"[-|: ]+")
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_RUN = regex.compile(rf"(?V1)([{_UNSPACED}]+)|[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]{{1,100}}")
_ACCENT = re.compile("[\u0300-\u036f]")
_SECTION_CHARS = 200


def terms_of(text: str) -> list[str]:
    """Words, in lower case. Korean, Japanese and Chinese become overlapping pairs, which need no dictionary."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    terms: list[str] = []
    for run in _RUN.finditer(text.casefold()):
        word = run[0]
        terms += [word[at : at + 2] for at in range(len(word) - 1)] if run[1] and len(word) > 1 else [word]
    return terms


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


def passages_of(title: str, text: str, most_bytes: int) -> list[NewPassage]:
    """A passage stays within a section and a page. One that begins inside a table starts with its first row."""
    found: list[NewPassage] = []
    headings: dict[int, str] = {}
    lines: list[str] = []
    header: list[str] = []
    page, size, fenced = None, 0, False

    def close() -> None:
        nonlocal size
        if body := "\n".join(lines).strip():
            section = " › ".join(heading for heading in headings.values() if heading != title)[
                -_SECTION_CHARS:
            ]
            found.append(NewPassage(page, section, body, terms_of(f"{title}\n{section}\n{body}")))
        lines.clear()
        size = 0

    for line in text.splitlines():
        fenced ^= line.startswith("```")
        if turned := _PAGE.fullmatch(line):
            close()
            page = int(turned[1])
        elif not fenced and (heading := _HEADING.fullmatch(line)) and len(line) <= _SECTION_CHARS:
            close()
            level, header = len(heading[1]), []
            headings = {depth: each for depth, each in headings.items() if depth < level} | {
                level: heading[2].strip()
            }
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
    # A document of headings alone can still be found by them.
    return found or [NewPassage(None, "", text[: most_bytes // 4], terms_of(f"{title}\n{text[:most_bytes]}"))]
