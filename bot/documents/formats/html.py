"""Web pages, and Word documents once they are HTML."""

from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from bot.documents.output import Output
from bot.documents.tables import Cell, Table, unmerge

_UNSEEN = ["script", "style", "template", "noscript", "svg", "head"]
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_MARKS = {"sup": ("^", ""), **dict.fromkeys(("s", "del", "strike"), ("~~", "~~"))}
"""Without these, a price that is struck out would still hold, and 10³ would be 103."""
_BLOCKS = {
    *_HEADINGS,
    *("p", "div", "br", "hr", "li", "ul", "ol", "dl", "dt", "dd", "blockquote", "form", "address"),
    *("section", "article", "header", "footer", "main", "nav", "aside", "figure", "details", "summary"),
    *("table", "caption", "tr", "td", "th", "figcaption"),
}


def write_html(html: str, out: Output) -> None:
    page = LexborHTMLParser(html)
    page.strip_tags(_UNSEEN)
    if page.body is not None:
        flow = _Flow(out)
        flow.walk(page.body)
        flow.end_line()


class _Flow:
    def __init__(self, out: Output) -> None:
        self._out = out
        self._mark = ""
        self._pieces: list[str] = []

    def end_line(self) -> None:
        if text := " ".join("".join(self._pieces).split()):
            self._out.line(self._mark + text)
            self._mark = ""
        self._pieces.clear()

    def walk(self, parent: LexborNode) -> None:
        items = _number(parent, "start") - 1
        for node in parent.iter(include_text=True):
            if node.tag == "-text":
                self._pieces.append(node.text_content or "")
            elif node.tag == "pre":
                self.end_line()
                self._out.line(node.text().strip("\n"))
            elif node.tag == "table" and _holds_data(node):
                self.end_line()
                self._table(node)
            elif node.tag in _BLOCKS:
                self.end_line()
                if node.tag == "li":
                    items += 1
                    self._mark = f"{items}. " if parent.tag == "ol" else "- "
                self._mark = _HEADINGS.get(node.tag, self._mark)
                self.walk(node)
                self.end_line()
                self._mark = ""
            elif node.is_element_node:
                before, after = _around(node)
                self._pieces.append(before)
                self.walk(node)
                self._pieces.append(after)

    def _table(self, table: LexborNode) -> None:
        for caption in _children(table, "caption"):
            self._out.line(_text(caption))
        rows = [list(_children(row, "td", "th")) for row in _rows(table)]
        cells = (
            [Cell(_text(cell), _number(cell, "rowspan"), _number(cell, "colspan")) for cell in row]
            for row in rows
        )
        # A form has its labels down the side, and its first row is no header.
        is_form = _is_label(rows[0][0]) and not _is_label(rows[0][-1]) and _is_label(rows[-1][0])
        self._out.table(unmerge(cells), Table(headed=not is_form))


def _children(node: LexborNode, *tags: str) -> Iterator[LexborNode]:
    return (child for child in node.iter() if child.tag in tags)


def _rows(table: LexborNode) -> list[LexborNode]:
    rows = (row for part in _children(table, "thead", "tbody", "tfoot") for row in _children(part, "tr"))
    return [row for row in rows if next(_children(row, "td", "th"), None) is not None]


def _holds_data(table: LexborNode) -> bool:
    """A table of one row, or around other tables only, is there for the layout."""
    rows = _rows(table)
    return len(rows) > 1 and any(
        len(list(_children(row, "td", "th"))) > 1 and row.css_first("table") is None for row in rows
    )


def _is_label(cell: LexborNode) -> bool:
    bold = "".join(node.text() for node in cell.css("strong, b")).strip()
    return cell.tag == "th" or (bool(bold) and bold == cell.text().strip())


def _number(node: LexborNode, attribute: str) -> int:
    value = node.attributes.get(attribute) or ""
    return int(value) if value.isdecimal() and len(value) < 7 else 1


def _around(node: LexborNode) -> tuple[str, str]:
    """What an element says beyond its text, to go before and after it."""
    if node.tag in _BLOCKS:
        return " ", " "
    if node.tag == "a" and (target := node.attributes.get("href") or "").startswith(("http://", "https://")):
        return "", "" if target == node.text().strip() else f" ({target})"
    if node.tag == "img" and (description := node.attributes.get("alt")):
        return "", f" [{description}] "
    return _MARKS.get(node.tag or "", ("", ""))


def _text(parent: LexborNode) -> str:
    return "".join(
        (node.text_content or "") if node.tag == "-text" else _text(node).join(_around(node))
        for node in parent.iter(include_text=True)
    )
