"""Finds the connections to PostgreSQL that have gone silent, and ends them.

A time limit could not tell those from a slow query, so the server is asked, over a new connection.
"""

import os
import socket
from collections import Counter
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import psycopg
import structlog

log = structlog.get_logger()

_LOOKS = 4
"""A connection that waits at so many looks in a row is suspect."""
_HEARD_FROM = """
    SELECT pid FROM pg_stat_activity
    WHERE state NOT LIKE 'idle%' OR state_change > clock_timestamp() - interval '1 second'
"""


class Stalls:
    look_seconds = 0.5

    def __init__(self, url: str) -> None:
        self._url = url
        self._backends: WeakKeyDictionary[psycopg.BaseConnection[Any], int] = WeakKeyDictionary()
        self._waited: Counter[psycopg.BaseConnection[Any]] = Counter()

    def add(self, connection: Any, _: object) -> None:
        """Watches a new connection. It is a pool's `connect` listener, and may be called in any thread."""
        cursor = connection.cursor()
        # Behind a pooler, the number that the driver was told is not the server's.
        cursor.execute("SELECT pg_backend_pid()")
        self._backends[getattr(connection, "driver_connection", connection)] = cursor.fetchone()[0]
        cursor.close()
        connection.commit()

    async def look(self) -> None:
        waiting = [each for ref in self._backends.keyrefs() if (each := ref()) and _waits(each)]
        self._waited = Counter({each: self._waited[each] + 1 for each in waiting})
        if suspects := [each for each in waiting if self._waited[each] >= _LOOKS]:
            # A server that cannot be reached at all is left to TCP's keepalive.
            with suppress(psycopg.Error, OSError):
                heard = await self._heard_from()
                for each in suspects:
                    if self._backends[each] not in heard and _waits(each):
                        _end(each)

    async def _heard_from(self) -> set[int]:
        async with await psycopg.AsyncConnection.connect(self._url, connect_timeout=2) as fresh:
            return {pid for (pid,) in await (await fresh.execute(_HEARD_FROM)).fetchall()}


def _waits(connection: psycopg.BaseConnection[Any]) -> bool:
    return connection.pgconn.transaction_status == psycopg.pq.TransactionStatus.ACTIVE


def _end(connection: psycopg.BaseConnection[Any]) -> None:
    """Gives whoever waits on it an error, upon which its pool drops all connections of that age."""
    log.warning("a connection to the database has gone silent, and is replaced")
    with socket.socket(fileno=os.dup(connection.fileno())) as end:
        end.shutdown(socket.SHUT_RDWR)
