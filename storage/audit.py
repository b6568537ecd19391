"""The audit record. The database refuses to change or remove an entry.

What people and pages wrote must still be erasable, so an entry is stored in two parts: the facts, for ever,
and the text, for as long as its turn's. The facts carry a salted digest of the text, which shows a change to
it and, once the text and its salt are gone, gives nothing away.
"""

import hashlib
import json
import re
import secrets
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from storage.database import Database
from storage.tables import audit, audit_texts, turns

_PAGE = 1000

# A key that is not named here is text, so a new one cannot outlive retention by an oversight.
_FACTS = {
    *("changed", "config", "host", "needs_restart", "replica"),
    *("approval", "automation", "cause", "channel", "code", "counts", "method", "operator", "origin", "path"),
    *(
        "profile",
        "requester",
        "role",
        "site",
        "size",
        "stop_asking",
        "timetable",
        "tool",
        "triggers",
        "turns",
        "verdict",
        "why",
    ),
}


def _without_query(url: str) -> str:
    return re.split("[?#]", url, maxsplit=1)[0]


_OUTLINES: dict[str, Callable[[Any], object]] = {
    "url": _without_query,
    "requests": lambda requests: [
        {
            "method": request["method"],
            "url": _without_query(request["url"]),
            "fields": [{"name": field["name"]} for field in request["fields"]],
        }
        for request in requests
    ],
    "deliveries": lambda deliveries: [
        {key: value for key, value in delivery.items() if key != "location"} for delivery in deliveries
    ],
}


@dataclass(frozen=True)
class StoredEntry:
    id: int
    at: float
    kind: str
    person: str
    thread_id: str
    turn_id: int | None
    detail: dict[str, Any]
    text: Literal["none", "kept", "erased", "altered", "missing"]
    """What has become of the erasable part. `detail` includes it only if it is kept."""


def _digest(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()


async def append(connection: AsyncConnection, entries: Sequence[dict[str, Any]]) -> None:
    rows, texts = [], []
    for entry in entries:
        detail, digest = entry["detail"], None
        facts = {key: value for key, value in detail.items() if key in _FACTS}
        facts |= {key: outline(detail[key]) for key, outline in _OUTLINES.items() if key in detail}
        if text := {key: value for key, value in detail.items() if key not in facts or facts[key] != value}:
            body = json.dumps({"salt": secrets.token_hex(16), "detail": text})
            digest = _digest(body)
            texts.append({"digest": digest, "turn_id": entry["turn_id"], "body": body})
        rows.append(entry | {"detail": facts, "digest": digest})
    await connection.execute(_ADD, rows)
    if texts:
        await connection.execute(_ADD_TEXT, texts)


_ADD, _ADD_TEXT = audit.insert(), audit_texts.insert()
_ENTRIES = (
    sa.select(
        *audit.c["id", "at", "kind", "person", "thread_id", "turn_id", "detail", "digest"],
        audit_texts.c.body,
        turns.c.erased_at,
    )
    .outerjoin(audit_texts, audit_texts.c.digest == audit.c.digest)
    .outerjoin(turns, turns.c.id == audit.c.turn_id)
)


def _entry(row: Any) -> StoredEntry:
    head = (row.id, row.at, row.kind, row.person, row.thread_id, row.turn_id)
    if row.digest is None:
        return StoredEntry(*head, row.detail, "none")
    if row.body is None:
        return StoredEntry(*head, row.detail, "erased" if row.erased_at else "missing")
    if _digest(row.body) != row.digest:
        return StoredEntry(*head, row.detail, "altered")
    return StoredEntry(*head, row.detail | json.loads(row.body)["detail"], "kept")


async def entries(
    database: Database, since: float, until: float, kinds: Collection[str] = ()
) -> AsyncIterator[StoredEntry]:
    """Yields audit entries, oldest first. Each page is its own read, so a slow reader holds no transaction."""
    query = _ENTRIES.where(audit.c.at < until, audit.c.kind.in_(kinds) if kinds else sa.true())
    query, at, number = query.order_by(audit.c.at, audit.c.id).limit(_PAGE), since, 0
    while True:
        later = query.where(audit.c.at >= at, sa.or_(audit.c.at > at, audit.c.id > number))
        async with database.read() as connection:
            rows = (await connection.execute(later)).all()
        for row in rows:
            yield _entry(row)
        if len(rows) < _PAGE:
            return
        at, number = rows[-1].at, rows[-1].id


async def newest(
    database: Database, terms: Collection[str], before: int | None, most: int
) -> list[tuple[StoredEntry, dict[str, Any]]]:
    """The newest entries that have each term as their kind, person or thread, each with its facts alone."""
    named = (sa.or_(*(column == term for column in audit.c["kind", "person", "thread_id"])) for term in terms)
    query = _ENTRIES.where(*named, audit.c.id < before if before else sa.true())
    async with database.read() as connection:
        rows = await connection.execute(query.order_by(audit.c.id.desc()).limit(most))
        return [(_entry(row), row.detail) for row in rows]
