"""Rows that are only ever added, in the transaction of the change that they describe."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy.ext.asyncio import AsyncConnection

from storage import audit, tables


@dataclass(frozen=True)
class Event:
    """One line of a turn's timeline."""

    turn_id: int
    kind: str
    text: str
    screenshot: bytes | None = None
    at: float = field(default_factory=time.time)


@dataclass(frozen=True)
class AuditEntry:
    kind: str
    person: str
    thread_id: str
    turn_id: int | None
    detail: dict[str, Any]
    at: float = field(default_factory=time.time)


@dataclass(frozen=True)
class ResponseRecord:
    turn_id: int
    response_id: str | None
    model: str
    input_tokens: int
    cached_tokens: int
    cache_write_tokens: int
    output_tokens: int
    web_searches: int
    file_searches: int
    dropped_reasoning: int
    miss_reason: str | None
    cost: float
    at: float = field(default_factory=time.time)


Record = Event | AuditEntry | ResponseRecord

_INSERTS = {
    Event: tables.events.insert(),
    ResponseRecord: tables.responses.insert(),
}


async def add_records(connection: AsyncConnection, records: Sequence[Record]) -> None:
    for kind, insert in _INSERTS.items():
        if rows := [vars(record) for record in records if isinstance(record, kind)]:
            await connection.execute(insert, rows)
    if entries := [vars(record) for record in records if isinstance(record, AuditEntry)]:
        await audit.append(connection, entries)
