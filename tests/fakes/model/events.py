"""Writes server-sent events."""

import json
from collections.abc import Callable
from typing import Any

from aiohttp import web


class Events:
    """Numbers events and sends those between two flushes in one write. Without a stream, it drops them."""

    def __init__(self, stream: web.StreamResponse | None, edit: Callable[[Any], Any] | None) -> None:
        self._edit = edit
        self._stream = stream
        self._pending: list[str] = []
        self._count = 0

    def add(self, kind: str, /, **fields: Any) -> None:
        if self._stream is not None:
            data = json.dumps({"type": kind, "sequence_number": self._count, **fields})
            if self._edit:
                data = json.dumps(self._edit(json.loads(data)))
            self._pending.append(f"event: {kind}\ndata: {data}\n\n")
            self._count += 1

    async def flush(self) -> None:
        if self._stream is not None and self._pending:
            data, self._pending = "".join(self._pending).encode(), []
            await self._stream.write(data)
