"""Workbooks: XLSX, XLSM, XLSB, XLS and ODS."""

import datetime
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from itertools import product
from string import ascii_uppercase

import python_calamine as calamine
import xlrd

from bot.documents.formats import raised
from bot.documents.formats.archives import packed, unpacked
from bot.documents.formats.cell_formats import Codes, of_xls, of_xlsx, show_number
from bot.documents.output import TextBuffer
from bot.documents.result import Unreadable
from bot.documents.tables import Row, Spanned

_SPARSE = 1_000_000
"""This many empty places in a sheet are worth closing up."""
_COLUMNS = ["".join(name) for length in (1, 2, 3) for name in product(ascii_uppercase, repeat=length)]
_NUMBERS = {name: number for number, name in enumerate(_COLUMNS)}
_SHOWN_AS = re.compile(rb'office:value-type="(?:percentage|currency)"([^>]*?) office:value="[^"]*"')


def read(_suffix: str, data: bytes, out: TextBuffer) -> None:
    out.unit, old = "rows", None
    parts = raised.in_parts(unpacked(data)) if data.startswith(b"PK") else {}
    parts |= {name: _closed_up(xml) for name, xml in parts.items() if re.match(r"xl/worksheets/.*xml$", name)}
    if "content.xml" in parts:
        # ODS keeps "15%" beside 0.15, and the library takes that only from a cell of text.
        parts["content.xml"] = _SHOWN_AS.sub(rb'office:value-type="string"\1', parts["content.xml"])
    # The values of an XLS are still good where xlrd, which is stricter, gives up.
    with suppress(Exception):
        old = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True)
    out.omitted["number_formats"] += "xl/workbook.bin" in parts or not (parts or old)
    try:
        workbook = calamine.load_workbook(BytesIO(packed(parts) if parts else data))
        for about in workbook.sheets_metadata:
            if about.typ != calamine.SheetTypeEnum.WorkSheet:
                continue
            if about.visible != calamine.SheetVisibleEnum.Visible:
                # Its author did not mean it to be read.
                out.omitted["hidden_sheets"] += 1
            elif (sheet := workbook.get_sheet_by_name(about.name)).start is not None:
                codes, unsaved = (of_xls(old, about.name), 0) if old else of_xlsx(parts, about.name)
                out.omitted["unsaved_formulas"] += unsaved
                out.line(f"## {about.name}")
                out.table(_rows(sheet, codes))
    except calamine.PasswordError as error:
        raise Unreadable("encrypted") from error
    except calamine.CalamineError as error:
        raise Unreadable("too_complex" if "limit" in str(error) else "damaged") from error


def _closed_up(xml: bytes) -> bytes:
    """Shrinks a sparse sheet's gaps. It is held as a rectangle, which one stray cell in a far corner makes vast."""
    rows = {int(match[1]) for match in re.finditer(rb'row r="(\d+)"', xml)}
    columns = sorted(_NUMBERS[name.decode()] for name in {m[1] for m in re.finditer(rb' r="([A-Z]+)\d', xml)})
    if not (rows and columns) or max(rows) * (columns[-1] + 1) - len(rows) * len(columns) < _SPARSE:
        return xml
    kept = sorted(rows | {row - 1 for row in rows})

    def moved(match: re.Match[bytes]) -> bytes:
        if match[0].isdigit():
            return b"%d" % bisect_right(kept, int(match[0]))
        return _COLUMNS[max(bisect_right(columns, _NUMBERS[match[0].decode()]) - 1, 0)].encode()

    return re.sub(rb' (r|ref)="[A-Z\d:]+"', lambda place: re.sub(rb"[A-Z]+|\d+", moved, place[0]), xml)


def _rows(sheet: calamine.CalamineSheet, codes: Codes) -> Iterator[Row]:
    top, left = sheet.start or (0, 0)
    merges = defaultdict(list)
    for (first_row, first_column), (last_row, last_column) in sheet.merged_cell_ranges or ():
        if left <= first_column < left + sheet.width:
            merges[first_row + 1].append((first_column - left, last_column - left, last_row + 1))
    covering: list[tuple[str, int, int, int]] = []
    for number, values in enumerate(sheet.to_python(), top + 1):
        row = [_show(each, codes.get(f"{_COLUMNS[n]}{number}", "")) for n, each in enumerate(values, left)]
        covering = [merge for merge in covering if merge[3] >= number]
        covering += [(row[first], first, last, end) for first, last, end in merges.pop(number, ())]
        for text, first, last, _ in covering:
            row[first : last + 1] = [text] + [Spanned(text)] * (min(last, len(row) - 1) - first)
        yield row


def _show(value: object, code: str) -> str:
    match value:
        case "" if code and re.fullmatch(r"#[A-Z][A-Z/0_]+[!?]?", code):
            return code
        case bool():
            return "TRUE" if value else "FALSE"
        case float() | int():
            return show_number(value, code)
        case datetime.timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case datetime.datetime() if value.time() == datetime.time():
            return value.date().isoformat()
    return str(value)
