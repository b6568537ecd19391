"""What has been spent, by scope and day. `Turns.save` adds to it."""

from collections.abc import Sequence
from datetime import date

import sqlalchemy as sa

from storage.batches import Batches
from storage.database import Database
from storage.tables import spend

Totals = dict[str, dict[str, float]]

_TOTALS = (
    sa.select(
        spend.c.scope,
        sa.func.sum(sa.case((spend.c.day == sa.bindparam("today"), spend.c.cost), else_=0.0)),
        sa.func.sum(spend.c.cost),
    )
    .where(spend.c.scope.in_(sa.bindparam("scopes", expanding=True)), spend.c.day >= sa.bindparam("first"))
    .group_by(spend.c.scope)
)


class Spend:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._totals = Batches(self._totals_of_all)

    async def totals(self, scopes: Sequence[str], today: date) -> Totals:
        """For each scope, its `daily` and its `monthly` sum."""
        return await self._totals((scopes, today))

    async def _totals_of_all(self, asked: Sequence[tuple[Sequence[str], date]]) -> list[Totals]:
        everyone = [*{scope for scopes, _ in asked for scope in scopes}]
        found = {}
        async with self._database.read() as connection:
            for today in {today for _, today in asked}:
                values = {"scopes": everyone, "first": str(today.replace(day=1)), "today": str(today)}
                for scope, daily, monthly in await connection.execute(_TOTALS, values):
                    found[scope, today] = {"daily": daily, "monthly": monthly}
        nothing = {"daily": 0.0, "monthly": 0.0}
        return [{scope: found.get((scope, today), nothing) for scope in scopes} for scopes, today in asked]
