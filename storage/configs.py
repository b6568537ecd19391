"""Which config each replica runs, and an admin's request that all reload it."""

import secrets
from dataclasses import asdict, dataclass, field

from storage.database import Database
from storage.key_values import KeyValues
from storage.records import AuditEntry, add_records
from storage.replicas import Heartbeats

_STATE, _REQUEST = "config of:", "config request"


@dataclass(frozen=True)
class ConfigState:
    replica: str
    host: str
    file: str
    digest: str
    loaded_at: float
    tried_at: float | None = None
    """Of the last reload, which the rest is about."""
    by: str = ""
    error: str = ""
    changed: list[str] = field(default_factory=list)
    needs_restart: list[str] = field(default_factory=list)
    """Variables that were changed in `.env`."""


class ConfigStates:
    def __init__(self, database: Database) -> None:
        self._database, self._memory = database, KeyValues(database)

    async def put(self, state: ConfigState, *entries: AuditEntry) -> None:
        async with self._database.write() as connection:
            await connection.execute(self._memory.putting(_STATE + state.replica, asdict(state)))
            await add_records(connection, entries)

    async def _all(self) -> dict[bool, list[ConfigState]]:
        """By whether the replica is alive."""
        states = [ConfigState(**each) for each in (await self._memory.under(_STATE)).values()]
        alive = await Heartbeats(self._database, "").alive() if self._database.shared else {"local"}
        return {kind: [each for each in states if (each.replica in alive) == kind] for kind in (True, False)}

    async def of_living(self) -> list[ConfigState]:
        return sorted((await self._all())[True], key=lambda state: (state.host, state.replica))

    async def prune(self) -> None:
        for state in (await self._all())[False]:
            await self._memory.delete(_STATE + state.replica)

    async def ask_all(self, by: str) -> dict[str, str]:
        await self._memory.put(_REQUEST, request := {"id": secrets.token_hex(8), "by": by})
        return request

    async def newest_request(self) -> dict[str, str] | None:
        return await self._memory.get(_REQUEST)
