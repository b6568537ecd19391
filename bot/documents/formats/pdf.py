"""PDF, page by page. A table that runs over a page break keeps its headings."""

import math
import re
from contextlib import closing
from dataclasses import replace
from io import BytesIO
from statistics import mode

import pdfplumber
import pypdfium2
from pdfplumber.page import Page
from pypdfium2 import raw

from bot.documents.formats.pdf_columns import Box, Grid
from bot.documents.formats.pdf_layout import layout
from bot.documents.limits import MAX_PAGES
from bot.documents.output import Output
from bot.documents.result import Extract, Unreadable
from bot.documents.tables import Table

_MARGIN = 0.12
"""The share of a page's height, at its top and its bottom, in which running titles and page numbers stand."""
_LOW = 0.6
"""A table that ends above this share of the page had room for more rows, so it is complete."""
_PAGE_NUMBER = re.compile(r"\W{0,3}(page )?\d{1,4}( ?(/|of) ?\d{1,4})?\W{0,3}", re.IGNORECASE)


def read(_suffix: str, data: bytes, out: Output) -> Extract | None:
    pages, scans, legible = _survey(data)
    out.unit = "pages"
    if len(scans) < pages:
        writer = _Pages(out)
        with pdfplumber.open(BytesIO(legible)) as pdf:
            for page in pdf.pages:
                if not out.full:
                    if _has_only_shapes(page):
                        scans.add(page.page_number)
                    else:
                        out.page(page.page_number)
                        writer.write(layout(page, writer.open_grid), float(page.height))
                    page.close()
                out.count()
    if len(scans) >= pages:
        return Extract(unit="pages", total=pages, pages=pages, media_type="application/pdf")
    out.omitted["scanned_pages"] = len(scans)
    return replace(out.finish(), pages=pages)


def _has_only_shapes(page: Page) -> bool:
    """A font need not say which letters its shapes are. Such a page is as good as a picture."""
    return sum(char["text"].startswith("(cid:") for char in page.chars) * 2 > len(page.chars)


def _survey(data: bytes) -> tuple[int, set[int], bytes]:
    """How many pages show something, which of those have no text, and the file to take the text from.

    In that file, text stands upright and the entries of a form are part of their pages.
    """
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            raise Unreadable("encrypted") from error
        raise Unreadable("drm" if error.err_code == raw.FPDF_ERR_SECURITY else "damaged") from error
    with closing(document):
        if len(document) > MAX_PAGES:
            raise Unreadable("too_many_pages", MAX_PAGES)
        # Purview wraps the real document in one page that asks for another viewer.
        if len(document) == 1 and b"MicrosoftIRMServices" in data:
            raise Unreadable("drm")
        if changed := document.get_formtype() != raw.FORMTYPE_NONE:
            document.init_forms()
            for page in document:
                with closing(page):
                    page.flatten()
        shown, scans = 0, set()
        for number, page in enumerate(document, 1):
            with closing(page):
                if next(page.get_objects(), None) is None:
                    continue
                shown += 1
                if _is_scan(page):
                    scans.add(number)
                elif (turn := _turn_to_upright(page)) != page.get_rotation():
                    page.set_rotation(turn)
                    changed = True
        if not shown:
            raise Unreadable("empty")
        if changed:
            document.save(copy := BytesIO())
            data = copy.getvalue()
    return shown, scans, data


def _turn_to_upright(page: pypdfium2.PdfPage) -> int:
    """In degrees. Text that lies on its side would come out a letter to a line."""
    text = page.get_textpage()
    count = text.count_chars()
    # The spaces that PDFium puts between cells and lines have no angle.
    sample = [
        index for index in range(0, count, count // 50 + 1) if not raw.FPDFText_IsGenerated(text, index)
    ]
    turns = [round(-math.degrees(raw.FPDFText_GetCharAngle(text, index)) / 90) % 4 * 90 for index in sample]
    return int(mode(turns or [page.get_rotation()]))


def _is_scan(page: pypdfium2.PdfPage) -> bool:
    characters = page.get_textpage().count_chars()
    if not 0 < characters < 60:
        return not characters
    # Scanners stamp a page number or their own name on the picture.
    width, height = page.get_size()
    boxes = (item.get_bounds() for item in page.get_objects() if isinstance(item, pypdfium2.PdfImage))
    return any((right - left) * (top - bottom) > width * height * 0.7 for left, bottom, right, top in boxes)


class _Pages:
    def __init__(self, out: Output) -> None:
        self._out = out
        self._open: tuple[Grid, Table] | None = None
        """The table that reached the end of the previous page."""
        self._margins: set[str] = set()

    @property
    def open_grid(self) -> Grid | None:
        return self._open[0] if self._open else None

    def write(self, blocks: list[Box | Grid], height: float) -> None:
        carried, self._open = self._open, None
        margins = set()
        for block in blocks:
            if isinstance(block, Grid):
                table = carried[1] if carried and block.continues(carried[0]) else Table(headed=block.headed)
                self._out.table(block.rows, table)
                carried, self._open = None, (block, table) if block.bottom > height * _LOW else None
                continue
            self._out.line(block.text)
            pattern = re.sub(r"\d+", "#", block.text)
            at_top, at_bottom = block.top < height * _MARGIN, block.bottom > height * (1 - _MARGIN)
            if at_top:
                margins.add(pattern)
            # A first page often has no running title, so one that stands very high counts as it is.
            running = at_top and (pattern in self._margins or block.bottom < height * _MARGIN / 2)
            if not (running or at_bottom or _PAGE_NUMBER.fullmatch(block.text)):
                carried = self._open = None
        self._margins = margins
