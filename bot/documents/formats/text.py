"""Everything that is text at heart: prose, code, delimited tables, Markdown and web pages."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from functools import partial
from io import StringIO
from itertools import islice

from charset_normalizer import from_bytes
from markdown_it import MarkdownIt
from markdown_it.rules_block.table import escapedSplit

from bot.documents.formats.html import write_html
from bot.documents.limits import MAX_BYTES
from bot.documents.output import TextBuffer
from bot.documents.result import Unreadable
from bot.documents.tables import Row, Table

_CODE_PAGES = {"cp949": "CP949", "cp932": "Shift JIS", "gb18030": "GB18030", "cp950": "Big5"}
_CODE_PAGES |= {"cp1252": "Windows-1252", "cp1251": "Windows-1251"}
# Among all code pages, a few Korean or German words are often taken for another language.
_ENCODINGS = ["utf_8", "ascii", "utf_16", "utf_32", *_CODE_PAGES]
_DELIMITERS = "\t;,|"
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?\n')
_COLOURS = re.compile(r"\x1b\[[\d;]{0,20}m|\0")
_rows = partial(csv.reader, skipinitialspace=True)

csv.field_size_limit(MAX_BYTES)


def decode(data: bytes, out: TextBuffer) -> str:
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False)
    # The library's own favourite is CP949 for a UTF-8 table of measures such as 10×20.
    match = min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
    # A log may have a stray NUL. A program or an archive has many.
    if match is None or (text := str(match)).count("\0") > 1 + len(text) / 1000:
        raise Unreadable("unsupported")
    out.guessed_encoding = _CODE_PAGES.get(match.encoding, "")
    return _COLOURS.sub("", text).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read(suffix: str, data: bytes, out: TextBuffer) -> None:
    text = decode(data, out)
    if suffix in (".html", ".htm", ".xhtml") or (suffix in (".xls", ".doc") and text.lstrip()[:1] == "<"):
        out.unit = "rows" if suffix == ".xls" else out.unit
        write_html(text, out)
    elif suffix in (".csv", ".tsv", ".tab", ".xls") or (suffix == ".txt" and _is_tabbed(text)):
        out.unit = "rows"
        out.table(_delimited(text))
    elif suffix in (".md", ".markdown") and "|" in text:
        _write_markdown(text, out)
    else:
        out.line(text.rstrip().lstrip("\n"))


def _is_tabbed(text: str) -> bool:
    """Whether the text is separated by tabs, as Excel saves "Unicode Text"."""
    lines = [line for line in islice(StringIO(text), 60) if line.strip()]
    tabs = Counter(line.count("\t") for line in lines if line.strip().count("\t"))
    return len(lines) > 1 and any(count >= max(2, len(lines) * 0.7) for count in tabs.values())


def _delimited(text: str) -> Iterator[Row]:
    if hint := _SEPARATOR_HINT.match(text):
        text, delimiter = text[hint.end() :], hint[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda candidate: _regularity(text[:50_000], candidate))
    try:
        deque(_rows(StringIO(text), delimiter=delimiter, strict=True), maxlen=0)
    except csv.Error as error:
        if "unexpected end of data" in str(error):
            # A quote that never closes would swallow every later row, so quotes are only text here.
            return csv.reader(StringIO(text), delimiter=delimiter, quoting=csv.QUOTE_NONE)
    return _rows(StringIO(text), delimiter=delimiter)


def _regularity(sample: str, delimiter: str) -> tuple[int, int]:
    """How many rows split into the same number of cells. `csv.Sniffer` is misled by a title line."""
    widths = Counter(map(len, islice(_rows(StringIO(sample), delimiter=delimiter), 200)))
    return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))


def _write_markdown(text: str, out: TextBuffer) -> None:
    """Writes Markdown, rewriting only tables: a long one is split between chunks, and would lose its header."""
    lines, done = text.split("\n"), 0
    for token in MarkdownIt().enable("table").disable("inline").parse(text):
        if token.type == "table_open" and token.map:
            out.line("\n".join(lines[done : token.map[0]]).strip("\n"))
            header, _, *rows = lines[token.map[0] : (done := token.map[1])]
            cells = (escapedSplit(line.strip("> \t").removeprefix("|")) for line in (header, *rows))
            out.table(cells, Table(headed=True))
    out.line("\n".join(lines[done:]).rstrip().lstrip("\n"))
