"""Reads the HTML copy of a message, for what its plain text leaves out: links, emoji, quotes and tables."""

import re
from dataclasses import dataclass, field
from html import unescape
from typing import Literal

from adapters.teams.references import our_id
from bot.values import Quote

# Python's HTML parser takes ten seconds over 30 KB of unclosed tags. Teams' own HTML needs no more than this.
_TAG = re.compile(r"<(/?)([A-Za-z]\w*+)([^<>]*+)>")
_ATTRIBUTE = re.compile(r"""\s([\w-]++)=(?:"([^"]*+)"|'([^']*+)')""")
_KINDS: dict[str, Literal["quoted", "forwarded"]] = {"reply": "quoted", "forward": "forwarded"}
_LINE_BREAKS = {"br", "p", "div", "li", "tr", "pre", "h1", "h2", "h3"}
# The other placeholders, for quotes and cards, have numbers or bare hex as their ids.
_FILE_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


@dataclass
class _OpenQuote:
    kind: Literal["quoted", "forwarded"]
    depth: int = 1
    part: str = ""
    part_tag: str = ""
    author_id: str = ""
    parts: dict[str, list[str]] = field(default_factory=dict)
    """Text by its `itemprop`: the author is `mri`, and the words are a `copy`, a `preview` or unmarked."""

    def read(self, part: str) -> str:
        lines = "".join(self.parts.get(part, ())).splitlines()
        return "\n".join(" ".join(line.split()) for line in lines if line.strip())

    def closed(self) -> Quote:
        copy, preview = self.read("copy"), self.read("preview")
        text = copy or preview or self.read("")
        return Quote(
            kind=self.kind,
            text=text,
            author=self.read("mri"),
            author_id=self.author_id,
            truncated=bool(preview and not copy),
        )


class HtmlCopy:
    def __init__(self, html: str) -> None:
        self.links: list[tuple[str, str]] = []
        """The label and target of each link that the author wrote."""
        self.quotes: list[Quote] = []
        self.forwarded: list[list[str]] = []
        """The words of each forwarded message, with nothing added."""
        self.words: list[tuple[str, bool]] = []
        """What the author typed, word by word, and whether each is an emoji."""
        self.emoji_urls: set[str] = set()
        self.files = 0
        self._quote: _OpenQuote | None = None
        self._link: tuple[str, list[str]] | None = None
        self._rows: list[list[list[str]]] = []
        self._tables = 0
        done = 0
        for tag in _TAG.finditer(html):
            self._text(unescape(html[done : tag.start()]))
            done = tag.end()
            if tag[1]:
                self._end(tag[2].lower())
            else:
                self._start(tag[2].lower(), tag[3])

    def _start(self, tag: str, attributes: str) -> None:
        values = {name: unescape(double or single) for name, double, single in _ATTRIBUTE.findall(attributes)}
        if tag in _LINE_BREAKS:
            self._add("\n")
        if tag == "a" and values.get("href", "").lower().startswith(("https://", "http://")):
            self._link = values["href"], []
        elif tag == "emoji" or (tag == "img" and values.get("itemtype", "").endswith("/Emoji")):
            self.emoji_urls.add(values.get("src", ""))
            self._add(values.get("alt", ""), is_emoji=True)
        elif tag == "attachment" and _FILE_ID.fullmatch(values.get("id", "")):
            self.files += 1
        elif self._quote:
            self._start_in_quote(self._quote, tag, values)
        elif tag == "blockquote":
            if kind := _KINDS.get(values.get("itemtype", "").rpartition("/")[2].lower()):
                self._quote = _OpenQuote(kind)
                self.forwarded += [[]] if kind == "forwarded" else []
        elif tag == "table":
            self._tables += 1
        elif tag == "tr" and self._tables == 1:
            self._rows.append([])
        elif tag in ("td", "th") and self._tables == 1 and self._rows:
            self._rows[-1].append([])

    def _start_in_quote(self, quote: _OpenQuote, tag: str, values: dict[str, str]) -> None:
        part = values.get("itemprop", "")
        if tag == "blockquote":
            quote.depth += 1
        elif tag in ("td", "th"):
            self._add(" | ")
        elif quote.kind == "quoted" and part in ("mri", "copy", "preview"):
            quote.part, quote.part_tag = part, tag
            if part == "mri" and (entra_id := values.get("itemid", "").partition("8:orgid:")[2]):
                quote.author_id = our_id(entra_id.lower())

    def _end(self, tag: str) -> None:
        if tag == "a" and self._link:
            (target, pieces), self._link = self._link, None
            label = " ".join("".join(pieces).split())
            if not self._quote and not self._tables:
                self.links.append((label, target))
            elif label != target:
                self._add(f" ({target})")
        elif self._quote:
            if tag == self._quote.part_tag:
                self._quote.part = ""
            self._quote.depth -= tag == "blockquote"
            if not self._quote.depth:
                self.quotes.append(self._quote.closed())
                self._quote = None
        elif tag == "table" and self._tables:
            self._tables -= 1
            if not self._tables and self._rows:
                self.quotes.append(Quote(kind="table", text=_table(self._rows)))
                self._rows = []

    def _text(self, data: str) -> None:
        if self._quote and self._quote.kind == "forwarded":
            self.forwarded[-1].append(data)
        self._add(data)

    def _add(self, data: str, *, is_emoji: bool = False) -> None:
        if self._link:
            self._link[1].append(data)
        if self._quote:
            self._quote.parts.setdefault(self._quote.part, []).append(data)
        elif self._rows and self._rows[-1]:
            self._rows[-1][-1].append(data)
        else:
            self.words += ((word, is_emoji) for word in data.split())


def _table(rows: list[list[list[str]]]) -> str:
    cells = [[" ".join("".join(cell).split()).replace("|", r"\|") for cell in row] for row in rows]
    cells.insert(1, ["---"] * len(cells[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)
