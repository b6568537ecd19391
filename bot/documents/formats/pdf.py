"""PDF, page by page. A table that runs over a page break keeps its headings."""

import re
from contextlib import closing
from io import BytesIO

import pdfplumber
import pypdfium2
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY

from bot.documents.formats.pdf_columns import Box, Grid
from bot.documents.formats.pdf_layout import layout
from bot.documents.limits import MAX_PAGES
from bot.documents.output import Output
from bot.documents.result import Extract, Refused
from bot.documents.tables import Table

_MARGIN = 0.12
"""The share of a page's height, at its top and its bottom, in which running titles and page numbers stand."""
_LOW = 0.6
"""A table that ends above this share of the page had room for more rows, so it is complete."""
_PAGE_NUMBER = re.compile(r"\W{0,3}(page )?\d{1,4}( ?(/|of) ?\d{1,4})?\W{0,3}", re.IGNORECASE)


def read(_suffix: str, data: bytes, out: Output) -> Extract | None:
    pages, scans = _survey(data)
    if scans == pages:
        return Extract(unit="pages", total=pages, media_type="application/pdf")
    out.unit = "pages"
    out.omitted["scanned_pages"] = scans
    writer = _Pages(out)
    with pdfplumber.open(BytesIO(data)) as pdf:
        for page in pdf.pages:
            if not out.full:
                out.page(page.page_number)
                writer.write(layout(page, writer.open_grid), float(page.height))
                page.close()
            out.count()
    return None


def _survey(data: bytes) -> tuple[int, int]:
    """How many pages show something, and how many of those have no text. PDFium is quick at this."""
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code == FPDF_ERR_PASSWORD:
            raise Refused("encrypted") from error
        raise Refused("drm" if error.err_code == FPDF_ERR_SECURITY else "damaged") from error
    with closing(document):
        if len(document) > MAX_PAGES:
            raise Refused("too_many_pages", MAX_PAGES)
        # Purview wraps the real document in one page that asks for another viewer.
        if len(document) == 1 and b"MicrosoftIRMServices" in data:
            raise Refused("drm")
        shown, scans = 0, 0
        for page in document:
            with closing(page):
                if next(page.get_objects(), None) is not None:
                    shown += 1
                    scans += _is_scan(page)
    if not shown:
        raise Refused("empty")
    return shown, scans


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
