"""PDF, page by page. A table that runs over a page break keeps its headings."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import Any

import pypdfium2
from pypdfium2 import raw

from bot.documents.formats.images import recognise
from bot.documents.formats.pdf_layout import Line, layout
from bot.documents.formats.pdf_text import joined, runs
from bot.documents.limits import MAX_PAGES
from bot.documents.output import TextBuffer
from bot.documents.result import Extract, Unreadable
from bot.documents.tables import SHORT, Row, Table

Open = tuple[Line, Table] | None
"""The table that reached the foot of a page, and its columns."""


def read(_suffix: str, data: bytes, out: TextBuffer) -> Extract:
    out.unit, carried = "pages", None
    with closing(_open(data)) as document:
        # Blank pages do not count.
        scans = {n: _is_scan(page) for n, page in _pages(document) if next(page.get_objects(), None)}
        if scans and all(scans.values()) and "pdf" in out.seen:
            return Extract(pages=len(document), media_type="application/pdf")
        for number, page in _pages(document):
            out.page(number)
            if scans.get(number):
                recognise(partial(_photograph, page), out)
            elif not out.full:
                carried = _write(page, carried, out)
            out.count()
        return replace(out.finish(), pages=len(document))


def _pages(document: pypdfium2.PdfDocument) -> Iterator[tuple[int, pypdfium2.PdfPage]]:
    for number, page in enumerate(document, 1):
        with closing(page):
            yield number, page


def _photograph(page: pypdfium2.PdfPage) -> Any:
    """Renders a page as a grey picture, at 300 pixels to the inch if it is A4."""
    return page.render(3500 / max(page.get_size()), grayscale=True).to_pil()


def _open(data: bytes) -> pypdfium2.PdfDocument:
    """Opens a PDF, with the entries of a form made part of their pages."""
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            raise Unreadable("encrypted") from error
        raise Unreadable("drm" if error.err_code == raw.FPDF_ERR_SECURITY else "damaged") from error
    if len(document) > MAX_PAGES:
        raise Unreadable("too_many_pages", MAX_PAGES)
    # Purview wraps the real document in one page that asks for another viewer.
    if len(document) == 1 and b"MicrosoftIRMServices" in data:
        raise Unreadable("drm")
    if document.get_formtype() != raw.FORMTYPE_NONE:
        document.init_forms()
        for _, page in _pages(document):
            page.flatten()
    return document


def _is_scan(page: pypdfium2.PdfPage) -> bool:
    text = page.get_textpage()
    characters = text.count_chars()
    # A font need not say which letters its shapes are. Such a page is as good as a picture.
    sample = range(0, characters, characters // 100 + 1)
    if sum(raw.FPDFText_HasUnicodeMapError(text, index) == 1 for index in sample) * 2 >= len(sample):
        return True
    # Scanners stamp a page number or their own name on the picture.
    width, height = page.get_size()
    boxes = (item.get_bounds() for item in page.get_objects() if isinstance(item, pypdfium2.PdfImage))
    areas = ((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(characters < 60 and sum(areas) > width * height * 0.7)


def _write(page: pypdfium2.PdfPage, carried: Open, out: TextBuffer) -> Open:
    groups = [group for each in runs(page.get_textpage()) for group in _groups(layout(each))]
    left_open = None
    for place, group in enumerate(groups):
        width = max(map(len, group))
        columns = [joined([line[n] for line in group if len(line) == width]) for n in range(width)]
        rows = [_placed(line, columns) for line in group]
        if len(columns) == 1 or None in rows:
            for row, line in zip(rows, group, strict=True):
                out.line(" | ".join(row or (cell.text for cell in line)).strip(" "))
            continue
        # A running title or a page number may stand between a table's parts.
        at_foot = place >= len(groups) - 2 and -group[-1][0].bottom < page.get_height() / 4
        table = Table(headed=None if at_foot or len(rows) > SHORT else False)
        if carried and place < 2 and _line_up(columns, carried[0]):
            table = carried[1]
        out.table(filter(None, rows), table)
        left_open = (columns, table) if at_foot else None
    return left_open


def _groups(lines: list[Line]) -> list[list[Line]]:
    """Groups the rows that follow each other within three lines' height. Every other line is a group alone."""
    groups: list[list[Line]] = []
    for above, line in pairwise([[], *lines]):
        gap = (joined(line).top - joined(above or line).bottom) / (min(cell.height for cell in line) or 1)
        if min(len(line), len(above)) < 2 or not -1 < gap < 3:
            groups.append([])
        groups[-1].append(line)
    return groups


def _line_up(line: Line, columns: Line) -> bool:
    """Whether each cell keeps clear of its neighbours' columns. A number need not be right under its heading."""
    pairs = chain(zip(line, columns[1:], strict=False), zip(columns, line[1:], strict=False))
    return len(line) == len(columns) and all(a.right < b.left for a, b in pairs)


def _placed(line: Line, columns: Line) -> Row | None:
    """The cells in their columns, so that an empty one shifts none. None if that is in doubt."""
    if _line_up(line, columns):
        return [cell.text for cell in line]
    row = [""] * len(columns)
    for cell in line:
        places = [place for place, column in enumerate(columns) if cell.overlap(column) > 0]
        if len(places) != 1 or row[places[0]]:
            return None
        row[places[0]] = cell.text
    return row
