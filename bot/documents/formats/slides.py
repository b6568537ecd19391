"""PPTX: text, tables, the numbers behind charts, and the speaker's notes."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import Any

from pptx import Presentation
from pptx.shapes.group import GroupShape

from bot.documents.limits import MAX_PAGES
from bot.documents.output import Output
from bot.documents.result import Unreadable
from bot.documents.tables import Cell, Row, unmerge


def read(_suffix: str, data: bytes, out: Output) -> None:
    slides = Presentation(BytesIO(data)).slides
    if len(slides) > MAX_PAGES:
        raise Unreadable("too_many_pages", MAX_PAGES)
    out.unit = "pages"
    for number, slide in enumerate(slides, 1):
        out.page(number)
        _write_shapes(slide.shapes, out)
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        if notes is not None and notes.text.strip():
            out.line(f"Notes: {notes.text}")
        out.count()


def _write_shapes(shapes: Iterable[Any], out: Output) -> None:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if isinstance(shape, GroupShape):
            _write_shapes(shape.shapes, out)
        elif shape.has_text_frame:
            out.line(shape.text_frame.text.replace("\v", "\n"))
        elif getattr(shape, "has_table", False):
            out.table(unmerge(_cells(row) for row in shape.table.rows))
        elif getattr(shape, "has_chart", False):
            out.table(_chart_rows(shape.chart))


def _cells(row: Any) -> list[Cell]:
    return [Cell(cell.text, cell.span_height, cell.span_width) for cell in row.cells if not cell.is_spanned]


def _chart_rows(chart: Any) -> Iterator[Row]:
    try:
        plots = list(chart.plots)
    except ValueError:
        # The library does not know three-dimensional charts, and the rest of the slide is still good.
        return
    for plot in plots:
        yield ["Chart category", *(series.name for series in plot.series)]
        for category, *values in zip(plot.categories, *(s.values for s in plot.series), strict=False):
            yield [str(category), *("" if value is None else f"{value:.15g}" for value in values)]
