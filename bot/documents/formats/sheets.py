"""Workbooks: XLSX, XLSM, XLSB, XLS and ODS."""

import datetime
from collections import defaultdict
from collections.abc import Iterator
from io import BytesIO

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from bot.documents.formats.cell_formats import CellFormats, Position, SheetFormats, show_number
from bot.documents.output import Output
from bot.documents.result import Unreadable
from bot.documents.tables import Row, Spanned


def read(_suffix: str, data: bytes, out: Output) -> None:
    try:
        workbook = CalamineWorkbook.from_filelike(BytesIO(data))
    except PasswordError as error:
        raise Unreadable("encrypted") from error
    out.unit = "rows"
    formats = CellFormats(data)
    for about in workbook.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        if about.visible != SheetVisibleEnum.Visible:
            # Its author did not mean it to be read.
            out.omitted["hidden_sheets"] += 1
            continue
        sheet = _load(workbook, about.name)
        if sheet.start is not None:
            shown = formats.of(about.name)
            out.omitted["unsaved_formulas"] += shown.unsaved
            out.line(f"## {about.name}")
            out.table(_rows(sheet, shown))


def _load(workbook: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return workbook.get_sheet_by_name(name)
    except CalamineError as error:
        # A sheet is held as a rectangle, and one stray cell in the far corner makes that vast.
        raise Unreadable("too_complex" if "limit" in str(error) else "damaged") from error


def _rows(sheet: CalamineSheet, formats: SheetFormats) -> Iterator[Row]:
    top, left = sheet.start or (0, 0)
    merges = defaultdict(list)
    for (first_row, first_column), (last_row, last_column) in sheet.merged_cell_ranges or ():
        if left <= first_column < left + sheet.width:
            merges[first_row].append((first_column - left, last_column - left, last_row))
    covering: list[tuple[str, int, int, int]] = []
    for number, values in enumerate(sheet.to_python(), top):
        row = [_show(value, (number, column), formats) for column, value in enumerate(values, left)]
        covering = [merge for merge in covering if merge[3] >= number]
        covering += [(row[first], first, last, end) for first, last, end in merges.pop(number, ())]
        for text, first, last, _ in covering:
            row[first : last + 1] = [text] + [Spanned(text)] * (min(last, len(row) - 1) - first)
        yield row


def _show(value: object, at: Position, formats: SheetFormats) -> str:
    match value:
        case str():
            return value or formats.errors.get(at, "")
        case bool():
            return "TRUE" if value else "FALSE"
        case float() | int():
            return show_number(value, formats.codes.get(at))
        case datetime.datetime() if value.time() == datetime.time():
            return value.date().isoformat()
        case datetime.timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)
