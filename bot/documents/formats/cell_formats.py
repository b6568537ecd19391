"""The number formats that change what a cell says: 0.15 shown as 15%, 42 as 00042, 9.5 as $9.5.

The library that reads the values does not give formats, so they come from the XLSX file's own XML.
"""

import posixpath
import re
import zipfile
from dataclasses import dataclass, field
from functools import lru_cache
from io import BytesIO
from typing import Any

from lxml import etree

Position = tuple[int, int]
"""Row and column, from 0."""

_BUILT_IN = {"9": "0%", "10": "0.00%"}
_UNSHOWN = re.compile(r"\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].")
_QUOTED = re.compile(r'"[^"]*"|\\.')
_NUMBER = re.compile(r"((?:\"[^\"]*\"|\\.|[$€£¥₩ ])*)([#0?,.]+)((?:\"[^\"]*\"|\\.|[$€£¥₩% ])*)")
_REFERENCE = re.compile(r"([A-Z]{1,3})(\d+)")
_RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"


@lru_cache(maxsize=256)
def _parse(code: str) -> tuple[str, int, int, str] | None:
    """A format's prefix, its factor, its least number of digits, and its suffix; None if it adds nothing."""
    plain = _UNSHOWN.sub(lambda match: f'"{match[1]}"' if match[1] else "", code[:255]).partition(";")[0]
    match = _NUMBER.fullmatch(plain)
    # A comma at the end divides by a thousand, and the unit beside it would be wrong for the full value.
    if not match or match[2].endswith(","):
        return None
    prefix, suffix = (re.sub(r'["\\]', "", part) for part in (match[1], match[3]))
    factor = 100 if "%" in _QUOTED.sub("", match[3]) else 1
    digits = len(match[2]) if set(match[2]) == {"0"} else 1
    parsed = (prefix.lstrip(), factor, digits, suffix.rstrip())
    return None if parsed == ("", 1, 1, "") else parsed


def show_number(value: float, code: str | None) -> str:
    """Never rounded for show: fifteen digits are all that a spreadsheet holds."""
    prefix, factor, digits, suffix = (_parse(code) if code else None) or ("", 1, 1, "")
    return f"{'-' * (value < 0)}{prefix}{f'{abs(value) * factor:.15g}'.zfill(digits)}{suffix}"


@dataclass
class SheetFormats:
    codes: dict[Position, str] = field(default_factory=dict)
    errors: dict[Position, str] = field(default_factory=dict)
    """Such as #DIV/0!, which would pass for an empty cell."""
    unsaved: int = 0
    """Formulas without a result, as programs other than spreadsheets write them."""


class CellFormats:
    def __init__(self, data: bytes) -> None:
        self._sheets: dict[str, str] = {}
        self._styles: dict[str, str] = {}
        if not zipfile.is_zipfile(BytesIO(data)):
            return
        self._archive = zipfile.ZipFile(BytesIO(data))
        targets = {
            relation.get("Id"): posixpath.join("/xl", relation.get("Target"))[1:]
            for relation in self._find("xl/_rels/workbook.xml.rels", "{*}Relationship")
        }
        for sheet in self._find("xl/workbook.xml", "{*}sheets/{*}sheet"):
            self._sheets[sheet.get("name")] = targets.get(sheet.get(_RELATION), "")
        custom = self._find("xl/styles.xml", "{*}numFmts/{*}numFmt")
        codes = _BUILT_IN | {entry.get("numFmtId"): entry.get("formatCode", "") for entry in custom}
        for index, style in enumerate(self._find("xl/styles.xml", "{*}cellXfs/{*}xf")):
            if _parse(code := codes.get(style.get("numFmtId"), "")):
                self._styles[str(index)] = code

    def _find(self, part: str, path: str) -> list[Any]:
        if part not in self._archive.namelist():
            return []
        parser = etree.XMLParser(resolve_entities=False)
        return list(etree.fromstring(self._archive.read(part), parser).iterfind(path))

    def of(self, sheet: str) -> SheetFormats:
        found = SheetFormats()
        part = self._sheets.get(sheet)
        if not part or part not in self._archive.namelist():
            return found
        xml = self._archive.read(part)
        if not self._styles and b"</f>" not in xml and b't="e"' not in xml:
            return found
        for _, row in etree.iterparse(BytesIO(xml), tag="{*}row", resolve_entities=False):
            for cell in row:
                code, is_error = self._styles.get(cell.get("s"), ""), cell.get("t") == "e"
                if (code or is_error) and (at := _position(cell.get("r", ""))):
                    found.codes[at] = code
                    if is_error:
                        found.errors[at] = cell.findtext("{*}v", "")
            cells = (formula.getparent() for formula in row.iter("{*}f"))
            found.unsaved += sum(not cell.findtext("{*}v") and cell.get("t") != "str" for cell in cells)
            row.clear()
        return found


def _position(reference: str) -> Position | None:
    if not (match := _REFERENCE.fullmatch(reference)):
        return None
    column = 0
    for letter in match[1]:
        column = column * 26 + ord(letter) - ord("A") + 1
    return int(match[2]) - 1, column - 1
