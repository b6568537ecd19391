"""A request as the gate sees it."""

import base64
import contextlib
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from sandbox.bodies import Body, Field, read_body, read_query
from sandbox.wire import MAX_FILE_BYTES, origin_of, shape_of

MAX_BODY_BYTES = MAX_FILE_BYTES + 2**20


def words_of(name: str) -> list[str]:
    """Splits a field's name into words: `user[apiKey]` is user, api and key."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_A-Za-z]+", name)]


def origin_or_none(url: str) -> str | None:
    with contextlib.suppress(ValueError):
        return origin_of(url)
    return None


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    headers: dict[str, str] = field(default_factory=dict)
    """With lower-case names."""
    data: bytes | None = b""
    """None when the browser does not show all of it, or it is too large."""
    kind: str = "XHR"
    """Chromium's resource type."""
    charset: str = "utf-8"

    @classmethod
    def paused(cls, event: dict[str, Any], page_charset: str) -> Self:
        request, kind = event["request"], event["resourceType"]
        entries = request.get("postDataEntries", [])
        shown = bool(entries) == request.get("hasPostData", False) and all("bytes" in e for e in entries)
        small = sum(len(entry.get("bytes", "")) for entry in entries) * 3 // 4 <= MAX_BODY_BYTES
        data = b"".join(base64.b64decode(entry["bytes"]) for entry in entries) if shown and small else None
        headers = {name.lower(): value for name, value in request["headers"].items()}
        # A form is sent in the page's charset; a script always sends UTF-8.
        charset = page_charset if kind == "Document" else "utf-8"
        return cls(request["method"], request["url"], headers, data, kind, charset)

    @cached_property
    def origin(self) -> str:
        return origin_or_none(self.url) or f"{self.url.partition(':')[0]}:"

    @cached_property
    def path(self) -> str:
        return unquote(urlsplit(self.url).path)

    @cached_property
    def query(self) -> list[Field] | None:
        try:
            return read_query(urlsplit(self.url).query)
        except ValueError:
            return None

    @cached_property
    def body(self) -> Body:
        if self.data is None:
            return Body(None, None)
        return read_body(self.data, self.headers.get("content-type", ""), self.charset)

    @cached_property
    def fields(self) -> list[Field] | None:
        """The fields of the query and the body. None when either cannot be read as fields."""
        return None if self.query is None or self.body.fields is None else self.query + self.body.fields

    @property
    def shape(self) -> tuple[str, str, str]:
        return shape_of(self.method, self.origin, self.path)
