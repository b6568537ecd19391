"""What has been spent, by scope and day. `Turns.save` adds to it."""

from collections.abc import Sequence

import sqlalchemy as sa

from storage.database import Database
from storage.tables import spend

_TOTALS = (
    sa.select(
        spend.c.scope,
        sa.func.sum(sa.case((spend.c.day == sa.bindparam("today"), spend.c.cost), else_=0.0)),
        sa.func.sum(spend.c.cost),
    )
    .where(spend.c.scope.in_(sa.bindparam("scopes", expanding=True)), spend.c.day >= sa.bindparam("first"))
    .group_by(spend.c.scope)
)


async def totals(
    database: Database, scopes: Sequence[str], first: str, today: str
) -> dict[str, dict[str, float]]:
    """For each scope, its `daily` sum for `today` and its `monthly` sum since `first`. Days are ISO dates."""
    async with database.read() as connection:
        rows = await connection.execute(_TOTALS, {"scopes": scopes, "first": first, "today": today})
        found = {scope: {"daily": daily, "monthly": monthly} for scope, daily, monthly in rows}
    return {scope: found.get(scope, {"daily": 0.0, "monthly": 0.0}) for scope in scopes}
