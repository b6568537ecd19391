"""The number formats that change what a cell says: 0.15 shown as 15%, 42 as 00042, 9.5 as $9.5.

The library that reads the values does not give formats, so they come from an XLSX file's own XML, and from xlrd.
"""

import posixpath
import re
from functools import lru_cache
from io import BytesIO
from typing import Any

import xlrd
from lxml import etree

Codes = dict[str, str]
"""By a cell's name, such as B2: its format, or its error, which would pass for an empty cell."""

_UNSHOWN = re.compile(r"\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].")
_SIGNS = re.compile(r"\\?[+▲△▼▽]|(?<=0)\\?-(?=0)")
"""Those of the part for numbers above zero, and the dashes of a phone number."""
_QUOTED = re.compile(r'"[^"]*"|\\.')
_NUMBER = re.compile(r"((?:\"[^\"]*\"|\\.|[$€£¥₩ ])*)([#0?,.]+)((?:\"[^\"]*\"|\\.|[$€£¥₩% ])*)")
_RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_PLAIN = ("", 1, 1, "")


@lru_cache(maxsize=256)
def _parse(code: str) -> tuple[str, int, int, str]:
    """A format's prefix, its factor, its least number of digits, and its suffix."""
    plain = _UNSHOWN.sub(lambda match: f'"{match[1]}"' if match[1] else "", code[:255]).partition(";")[0]
    match = _NUMBER.fullmatch(_SIGNS.sub("", plain))
    # A comma at the end divides by a thousand, and the unit beside it would be wrong for the full value.
    if not match or match[2].endswith(","):
        return _PLAIN
    prefix, suffix = (re.sub(r'["\\]', "", part) for part in (match[1], match[3]))
    factor = 100 if "%" in _QUOTED.sub("", match[3]) else 1
    return prefix.lstrip(), factor, len(match[2]) if set(match[2]) == {"0"} else 1, suffix.rstrip()


def show_number(value: float, code: str) -> str:
    """Writes a number in its cell's format, rounded only to the fifteen digits that a spreadsheet holds."""
    prefix, factor, digits, suffix = _parse(code)
    return f"{'-' * (value < 0)}{prefix}{f'{abs(value) * factor:.15g}'.zfill(digits)}{suffix}"


def of_xls(book: Any, sheet: str) -> Codes:
    codes = {}
    for row, cells in enumerate(book.sheet_by_name(sheet).get_rows()):
        for column, cell in enumerate(cells):
            if cell.ctype == xlrd.XL_CELL_ERROR:
                codes[xlrd.cellname(row, column)] = xlrd.error_text_from_code[cell.value]
            elif cell.ctype == xlrd.XL_CELL_NUMBER:
                known = book.format_map.get(book.xf_list[cell.xf_index].format_key)
                codes[xlrd.cellname(row, column)] = (known and known.format_str) or ""
    return codes


def of_xlsx(parts: dict[str, bytes], sheet: str) -> tuple[Codes, int]:
    """A sheet's number formats, and how many formulas lack a result, as when a script wrote the file."""

    def find(part: str, path: str) -> Any:
        parser = etree.XMLParser(resolve_entities=False)
        return etree.fromstring(parts.get(f"xl/{part}", b"<a/>"), parser).iterfind(path)

    ids = [each.get(_RELATION) for each in find("workbook.xml", "*/{*}sheet") if each.get("name") == sheet]
    paths = [each.get("Target") for each in find("_rels/workbook.xml.rels", "*") if each.get("Id") in ids]
    xml = b"".join(parts.get(posixpath.join("/xl", path)[1:], b"") for path in paths)
    known = {"9": "0%", "10": "0%"}
    known |= {each.get("numFmtId"): each.get("formatCode", "") for each in find("styles.xml", "{*}numFmts/*")}
    used = enumerate(known.get(style.get("numFmtId"), "") for style in find("styles.xml", "{*}cellXfs/*"))
    styles = {str(index): code for index, code in used if _parse(code) != _PLAIN}
    codes, unsaved = {}, 0
    if xml and (styles or b"</f>" in xml or b't="e"' in xml):
        for _, row in etree.iterparse(BytesIO(xml), tag="{*}row", resolve_entities=False):
            for cell in row:
                if code := cell.findtext("{*}v") if cell.get("t") == "e" else styles.get(cell.get("s")):
                    codes[cell.get("r")] = code
            cells = (formula.getparent() for formula in row.iter("{*}f"))
            unsaved += sum(not cell.findtext("{*}v") and cell.get("t") != "str" for cell in cells)
            row.clear()
    return codes, unsaved
