"""Reads a request's body as named fields."""

import json
from collections.abc import Iterator
from email.message import Message
from email.parser import HeaderParser
from itertools import islice
from typing import NamedTuple
from urllib.parse import parse_qsl
from xml.etree import ElementTree

MAX_FIELDS = 10_000
MAX_DEPTH = 32
_MAX_NAME = 200
_SUPERSETS = {"euc-kr": "cp949", "shift_jis": "cp932", "gbk": "gb18030", "windows-874": "cp874"}
"""What browsers mean by these names."""


class Field(NamedTuple):
    name: str
    value: str


class Body(NamedTuple):
    fields: list[Field] | None
    """None when the body is not a form, JSON or XML within the limits."""
    text: str | None
    """The body as it was written, where that can be read: not for a form, and not for binary data."""


class _Pairs(list[tuple[str, object]]):
    """A JSON object with every repeated key kept: servers disagree on which one counts."""


def read_body(data: bytes, content_type: str, page_charset: str = "utf-8") -> Body:
    if not data:
        return Body([], None)
    header = Message()
    header["Content-Type"] = content_type
    kind = header.get_content_type()
    charset = _codec(header.get_content_charset() or page_charset)
    text = data.decode(charset, "replace")
    try:
        if kind == "multipart/form-data":
            return Body(_limited(_multipart(data, header.get_boundary(""), charset)), None)
        # Scripts often post JSON under a form's type, or under none.
        if text.lstrip().startswith(("{", "[")) and not (kind.endswith("urlencoded") and "&" in text):
            tree = json.loads(text, object_pairs_hook=_Pairs, parse_int=str, parse_float=str)
            return Body(_limited(json_fields(tree)), text)
        if kind == "application/x-www-form-urlencoded":
            return Body(read_query(text, charset), None)
        if text.lstrip().startswith("<") and "<!DOCTYPE" not in text:
            return Body(_limited(_xml(ElementTree.fromstring(text), "", 0)), text)
    except (ValueError, RecursionError, ElementTree.ParseError):
        pass
    return Body(None, None if "\0" in text else text)


def read_query(query: str, charset: str = "utf-8") -> list[Field]:
    pairs = parse_qsl(query, keep_blank_values=True, encoding=charset, max_num_fields=MAX_FIELDS)
    return [Field(*pair) for pair in pairs]


def _codec(charset: str) -> str:
    name = _SUPERSETS.get(charset.lower(), charset)
    try:
        b"a".decode(name, "replace")
    except (LookupError, ValueError):
        return "utf-8"
    return name


def _limited(fields: Iterator[Field]) -> list[Field]:
    found = list(islice(fields, MAX_FIELDS + 1))
    if len(found) > MAX_FIELDS:
        raise ValueError("too many fields")
    return found


def _child(parent: str, name: str, depth: int) -> str:
    if depth > MAX_DEPTH:
        raise ValueError("nested too deeply")
    return (parent[-_MAX_NAME:] + name).removeprefix(".")


def _multipart(data: bytes, boundary: str, charset: str) -> Iterator[Field]:
    before, *parts, after = (b"\r\n" + data).split(f"\r\n--{boundary}".encode(), MAX_FIELDS + 2)
    if before.strip() or after.strip() != b"--":
        raise ValueError("content outside the parts")
    for part in parts:
        head, _, content = part.partition(b"\r\n\r\n")
        headers = HeaderParser().parsestr(head.decode(charset, "replace").lstrip())
        name, filename = str(headers.get_param("name", "", "content-disposition")), headers.get_filename()
        if filename is None:
            yield Field(name, content.decode(charset, "replace"))
        elif headers.get_content_type() == "application/json" and filename == "blob":
            yield Field(name, content.decode(errors="replace"))
        else:
            yield Field(name, f"{filename} (file, {len(content):,} bytes)" if filename or content else "")


def json_fields(node: object, name: str = "", depth: int = 0) -> Iterator[Field]:
    if isinstance(node, dict):
        node = _Pairs(node.items())
    if isinstance(node, _Pairs):
        for key, value in node:
            yield from json_fields(value, _child(name, f".{key}", depth), depth + 1)
        if name and not node:
            yield Field(name, "{}")
    elif isinstance(node, list) and node:
        for index, value in enumerate(node):
            yield from json_fields(value, _child(name, f"[{index}]", depth), depth + 1)
    else:
        yield Field(name, node if isinstance(node, str) else json.dumps(node))


def _xml(element: ElementTree.Element, parent: str, depth: int) -> Iterator[Field]:
    name = _child(parent, "." + element.tag.rpartition("}")[2], depth)
    for attribute, value in element.attrib.items():
        yield Field(_child(name, "@" + attribute.rpartition("}")[2], depth), value)
    text = "".join([element.text or "", *(child.tail or "" for child in element)]).strip()
    if text or not (len(element) or element.attrib):
        yield Field(name, text)
    for child in element:
        yield from _xml(child, name, depth + 1)
