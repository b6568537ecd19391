"""The daily and monthly caps."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from bot.markup.text import DATE_TIME, clock
from bot.model.prices import Meter
from bot.reply.platforms import Notices
from bot.tools.scope import Scope
from bot.turn.turn import Finish, Turn
from storage.spend import Spend

WARN_SHARE = 0.8


def _now(scope: Scope) -> datetime:
    return datetime.now(ZoneInfo(scope.config.profiles["default"].timezone))


def _accounts(scope: Scope) -> dict[str, str]:
    return {"person": scope.person.id, "profile": f"profile:{scope.profile_name}", "overall": "overall"}


def charges(scope: Scope, cost: float) -> list[dict[str, Any]]:
    """The rows that add a cost to the person's, the profile's and the overall spend."""
    day = _now(scope).date().isoformat()
    return [{"scope": account, "day": day, "cost": cost} for account in _accounts(scope).values()]


class Caps:
    def __init__(self, spend: Spend, notices: Notices) -> None:
        self._spend, self._notices = spend, notices

    async def meters(self, scope: Scope) -> list[Meter]:
        accounts, today = _accounts(scope), _now(scope).replace(hour=0, minute=0, second=0, microsecond=0)
        next_month = (today.replace(day=1) + timedelta(days=32)).replace(day=1)
        resets = {"daily": today + timedelta(days=1), "monthly": next_month}
        caps = {"person": scope.profile.person_cap, "profile": scope.profile.cap, "overall": scope.config.cap}
        spent = await self._spend.totals([*accounts.values()], today.date())
        return [
            Meter(
                whose, account, period, spent[account][period], getattr(caps[whose], period), resets[period]
            )
            for whose, account in accounts.items()
            for period in resets
        ]

    async def check(self, turn: Turn) -> Finish | None:
        """Ends the turn, and says when the cap resets, if one is reached."""
        cost, scope = turn.progress.cost, turn.scope
        # The meters hold what this turn has stored so far, which the warning at its end adds again.
        # Its newest response may not be stored yet, so the others' share is no less than it was.
        known = {(meter.scope, meter.period, meter.resets): meter.spent for meter in turn.meters}
        turn.meters[:] = [
            replace(
                meter, spent=max(meter.spent - cost, known.get((meter.scope, meter.period, meter.resets), 0))
            )
            for meter in await self.meters(scope)
        ]
        if not (reached := [meter for meter in turn.meters if meter.reaches(1, more=cost)]):
            return None
        meter = max(reached, key=lambda each: each.resets)
        resets = clock(meter.resets.timestamp(), scope.timezone, DATE_TIME)
        turn.output.say(
            f"spend.reached_{meter.whose}", period=scope.words(f"spend.{meter.period}"), resets=resets
        )
        return Finish("failed", f"{meter.period} cap of {meter.scope}")

    async def warn_admins(self, turn: Turn) -> None:
        cost = turn.progress.cost
        for meter in turn.meters:
            if cost and meter.reaches(WARN_SHARE, more=cost):
                stage = "full" if meter.reaches(1, more=cost) else "warning"
                await self._notices.alert_admins(
                    f"spend:{stage}:{meter.scope}:{meter.period}:{meter.resets.date()}:{meter.cap}",
                    f"spend.{stage}_{meter.period}",
                    scope=meter.scope,
                    spent=meter.spent + cost,
                    cap=meter.cap,
                )
