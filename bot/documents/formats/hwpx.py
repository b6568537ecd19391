"""HWPX, the XML format of Hancom's word processor (KS X 6101)."""

import re
import zipfile
from collections.abc import Iterator
from io import BytesIO
from typing import Any

from lxml import etree

from bot.documents.output import Output
from bot.documents.tables import Cell, unmerge

_SECTION = re.compile(r"Contents/section(\d+)\.xml")


def read(_suffix: str, data: bytes, out: Output) -> None:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    with zipfile.ZipFile(BytesIO(data)) as archive:
        sections = [match for name in archive.namelist() if (match := _SECTION.fullmatch(name))]
        for section in sorted(sections, key=lambda match: int(match[1])):
            _write(etree.fromstring(archive.read(section[0]), parser), out)


def _write(element: Any, out: Output) -> None:
    pieces: list[str] = []
    for piece in _content(element):
        if isinstance(piece, str) and piece != "\n":
            pieces.append(piece)
            continue
        out.line("".join(pieces).strip())
        pieces.clear()
        if not isinstance(piece, str):
            _write_table(piece, out)
    out.line("".join(pieces).strip())


def _content(parent: Any) -> Iterator[Any]:
    """Pieces of text, a newline around each paragraph, and tables as their elements."""
    for element in parent.iterchildren("*"):
        name = etree.QName(element).localname
        if name == "tbl":
            yield element
        elif name == "t":
            yield element.text or ""
            for mark in element.iterchildren("*"):
                is_space = etree.QName(mark).localname in ("tab", "lineBreak", "nbSpace", "fwSpace")
                yield " " * is_space + (mark.tail or "")
        elif name == "p":
            yield from ("\n", *_content(element), "\n")
        else:
            yield from _content(element)


def _write_table(table: Any, out: Output) -> None:
    for caption in table.iterchildren("{*}caption"):
        _write(caption, out)
    rows = [list(row.iterchildren("{*}tc")) for row in table.iterchildren("{*}tr")]
    if all(len(row) < 2 for row in rows):
        # Korean documents put headings and whole passages in boxes of one cell.
        for row in rows:
            for cell in row:
                _write(cell, out)
    else:
        out.table(unmerge([_cell(cell) for cell in row] for row in rows))


def _cell(cell: Any) -> Cell:
    span = cell.find("{*}cellSpan")
    spans = {} if span is None else span.attrib
    return Cell(_text(cell), int(spans.get("rowSpan", 1)), int(spans.get("colSpan", 1)))


def _text(element: Any) -> str:
    return "".join(piece if isinstance(piece, str) else _text(piece) for piece in _content(element))
