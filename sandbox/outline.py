"""Playwright's aria snapshot as short lines of text, with its secrets masked."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from sandbox.masking import Masker
from sandbox.wire import MASK

Node = dict[str, Any] | str

_FIELDS = {"textbox", "searchbox", "combobox", "spinbutton"}
_CELLS = {"cell", "gridcell", "rowheader", "columnheader"}
_WRAPPERS = {"generic", "rowgroup", "listitem", "group", "caption", *_CELLS}
_STATES = ("checked", "selected", "pressed", "expanded", "disabled", "required", "invalid")
_URL_CHARS = 200
_MAX_INDENT = 20


class Outline:
    """Writes a page as text, one element or table row a line. All that the page wrote is in quotation marks."""

    def __init__(self, masker: Masker, passwords: Collection[str] | None) -> None:
        """Takes the values of the page's password fields as `passwords`. If they are not known, no value shows."""
        self._masker, self._passwords = masker, passwords
        self.refs: set[str] = set()

    def lines(self, nodes: list[Node], depth: int = 0) -> Iterator[str]:
        indent = " " * min(depth, _MAX_INDENT)
        for node in nodes:
            children = _children(node)
            if _only_wraps(node):
                yield from self.lines(children, depth)
            elif _role(node) == "row" and not _has_rows(children):
                yield f"{indent}{self._line(node, named=not children)}: {' | '.join(map(self._cell, children))}"
            else:
                yield indent + self._line(node)
                yield from self.lines(children, depth + 1)

    def _cell(self, cell: Node) -> str:
        if isinstance(cell, dict) and _role(cell) in _CELLS and "children" not in cell:
            return f"{self._quoted(cell.get('text') or cell.get('name', ''))}{self._ref(cell)}"
        return ", ".join(line.strip() for line in self.lines([cell]))

    def _line(self, node: Node, *, named: bool = True) -> str:
        if isinstance(node, str):
            return self._quoted(node)
        role, name, text = _role(node), node.get("name", ""), node.get("text", "")
        words = [] if role in ("generic", "text") else [role]
        if name and named:
            words.append(self._quoted(name))
        if text and role in _FIELDS:
            hidden = self._passwords is None or text in self._passwords
            words.append(f"= {self._quoted(MASK if hidden else self._masker.field(name, text))}")
        elif text:
            words.append(self._quoted(text))
        elif node.get("placeholder"):
            words.append(f"placeholder {self._quoted(node['placeholder'])}")
        words += (
            state if node[state] is True else f"{state}={node[state]}" for state in _STATES if node.get(state)
        )
        if url := node.get("url"):
            words.append(f"to {self._quoted(self._masker.url(url)[:_URL_CHARS])}")
        return f"{' '.join(words) or role}{self._ref(node)}"

    def _ref(self, node: dict[str, Any]) -> str:
        if "ref" not in node:
            return ""
        self.refs.add(node["ref"])
        return f" [{node['ref']}]"

    def _quoted(self, text: str) -> str:
        # A label that holds a field takes on its value, however short that is.
        for password in self._passwords or ():
            if password in text:
                text = re.sub(rf"(?<!\S){re.escape(password)}(?!\S)", MASK, text)
        return json.dumps(self._masker.text(text), ensure_ascii=False)


def _role(node: Node) -> str:
    return "text" if isinstance(node, str) else str(node["role"])


def _children(node: Node) -> list[Node]:
    return [] if isinstance(node, str) else list(node.get("children", ()))


def _has_rows(nodes: list[Node]) -> bool:
    return any(_role(node) == "row" or _has_rows(_children(node)) for node in nodes)


def _only_wraps(node: Node) -> bool:
    """Whether its children say all that there is to it. A cell is named after what it holds."""
    if isinstance(node, str) or _role(node) not in _WRAPPERS or "children" not in node:
        return False
    own = any(node.get(key) for key in ("cursor", *_STATES))
    return not own and (_role(node) in _CELLS or not node.get("name"))
