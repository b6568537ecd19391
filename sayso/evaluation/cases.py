"""Reads a file of cases: TOML, or a table as a spreadsheet saves it."""

import csv
import difflib
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from io import StringIO
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from bot.config import Config
from bot.documents.formats.text import decode
from bot.documents.output import TextBuffer
from bot.documents.result import Unreadable
from sayso.settings import SetupError

TOOLS = ("file_search", "web_search", "browser", "propose_schedule", "hand_over", "analyse")
_DELIMITERS = ",;\t|"
# A phrase that is split too often fails aloud, and one that is left joined could never be found.
_PHRASES, _NAMES = re.compile(r"[|;\n]|,\s"), re.compile(r"[|;\n]")
_LISTS = {
    "must_say": _PHRASES,
    "must_not_say": _PHRASES,
    "must_cite": _NAMES,
    "must_use": re.compile(r"[|;,\s]"),
}

Text = Annotated[str, Field(min_length=1)]
Texts = Annotated[list[Text], BeforeValidator(lambda given: given if isinstance(given, list) else [given])]


class Case(BaseModel, frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True):
    question: Text
    profile: str
    must_say: Texts = []
    must_not_say: Texts = []
    must_cite: Texts = []
    must_use: Texts = []


_KEYS = (*Case.model_fields, "note")

Given = tuple[str, dict[str, Any]]
"""Where a case stands in its file, and what it says."""


def read_cases(file: Path, config: Config, profile: str) -> tuple[list[Case], list[str]]:
    """The cases, and notices on how they were read. Raises `SetupError` with every fault."""
    cases, faults, ignored, buffer = [], [], list[str](), TextBuffer(0, (), 0)
    try:
        text = unicodedata.normalize("NFC", decode(file.read_bytes(), buffer))
        for place, given in _from_toml(text) if file.suffix.lower() == ".toml" else _from_table(text):
            try:
                cases.append(_checked({"profile": profile} | given, config))
                ignored += (key for key in given if key not in _KEYS)
            except ValueError as error:
                faults.append(f"{place}: {error}")
    except Unreadable:
        faults.append("it is not text; save it as CSV or TOML")
    except OSError as error:
        faults.append(str(error.strerror))
    except ValueError as error:
        faults.append(str(error))
    if faults or not cases:
        raise SetupError("\n".join(f"{file}: {fault}" for fault in faults or ["it has no case"]))
    notices = [f"{key!r} is no check, and is ignored" for key in dict.fromkeys(ignored)]
    notices += [f"it is not UTF-8, and was read as {buffer.guessed_encoding}"] * bool(buffer.guessed_encoding)
    return cases, [f"{file}: {notice}" for notice in notices]


def _check_key(key: str, what: str) -> None:
    """A check with a misspelt name must not pass for want of being made."""
    near = "".join(
        f"did you mean {each}? " for each in difflib.get_close_matches(key, Case.model_fields, n=1)
    )
    if key not in _KEYS and (near or re.search("must|should", key)):
        raise ValueError(f"{key!r}: no such {what}; {near}accepted: {', '.join(_KEYS)}")


def _checked(given: dict[str, Any], config: Config) -> Case:
    for key in given:
        _check_key(key, "key")
    try:
        case = Case.model_validate(given)
    except ValidationError as invalid:
        raise ValueError("; ".join(f"{each['loc'][0]}: {each['msg']}" for each in invalid.errors())) from None
    if case.profile not in config.profiles:
        raise ValueError(f"there is no profile {case.profile!r}; defined: {', '.join(config.profiles)}")
    servers = [f"{name}__" for name in config.mcp]
    for tool in case.must_use:
        if not (tool.lower() in TOOLS or tool.startswith(tuple(servers))):
            known = ", ".join([*TOOLS, *(f"{server}<tool>" for server in servers)])
            raise ValueError(f"must_use: there is no tool {tool!r}; accepted: {known}")
    return case


def _from_toml(text: str) -> Iterator[Given]:
    tables = tomllib.loads(text)
    cases = tables.pop("case", [])
    if tables or not (isinstance(cases, list) and all(isinstance(case, dict) for case in cases)):
        raise ValueError(f"{next(iter(tables), 'case')}: start each case with the line [[case]]")
    return ((f"case {number}", case) for number, case in enumerate(cases, 1))


def _headings(row: list[str]) -> list[str]:
    return [re.sub(r"[\s_-]+", "_", cell.strip().lower()) for cell in row]


def _header(lines: list[str]) -> tuple[int, str]:
    """The first line with the heading `question`, and the delimiter that gives it one."""
    for number, line in enumerate(lines):
        for delimiter in _DELIMITERS:
            if "question" in _headings(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))):
                return number, delimiter
    raise ValueError('no column is headed "question"; a TOML file must end in .toml')


def _from_table(text: str) -> Iterator[Given]:
    lines = StringIO(text).readlines()
    start, delimiter = _header(lines)
    rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    place = f"line {start + 1}"
    try:
        header = _headings(next(rows))
        for heading in filter(None, header):
            _check_key(heading, "column")
        place = f"line {start + rows.line_num + 1}"
        for row in rows:
            # A table that was copied from a chat ends in a code fence.
            if _headings(row) not in (header, ["```"]) and (given := _cells(header, row)):
                yield place, given
            place = f"line {start + rows.line_num + 1}"
    except csv.Error:
        raise ValueError(
            f'{place}: a quoted cell does not end as it should; inside one, write " as ""'
        ) from None
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


def _cells(header: list[str], row: list[str]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for column, cell in enumerate(map(str.strip, row)):
        key = header[column] if column < len(header) else ""
        if not cell:
            continue
        if not key:
            raise ValueError(
                f"{cell!r} is under no heading; put a cell with the delimiter in quotation marks"
            )
        if key in _LISTS:
            given.setdefault(key, []).extend(filter(str.strip, _LISTS[key].split(cell)))
        elif given.setdefault(key, cell) != cell and key in Case.model_fields:
            raise ValueError(f"two columns are headed {key}")
    return given
