"""Removes what has grown old: here, in the engine, and at the provider."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import structlog

from bot.approvals.approval import blanked
from bot.model.sdk import openai
from bot.state.thread import ThreadState
from storage.credentials import Credentials
from storage.database import Database
from storage.erasure import Cut, Erasure
from storage.key_values import KeyValues
from storage.overheard import UNJOINED_DAYS

log = structlog.get_logger()

DAY = 24 * 3600
EVERY_SECONDS = 3600
WORKFLOW_DAYS = 7
ALERT_DAYS = 32
"""How long it is remembered that an alert was given. The longest is about a month's cap."""
DELETION_DAYS = 90
"""How long the provider is asked to delete a response. A server without that call would refuse for ever."""

_PAUSE_SECONDS = 0.05
_AT_ONCE = 8
_UNREADABLE = "{}"
"""Takes the place of a state that cannot be read, which may hold text. The next turn starts afresh."""


def emptied(cut: Cut, context_until: float = 0) -> str:
    if (old := ThreadState.read(cut.state)) is None:
        return _UNREADABLE
    until = max(old.context_until, context_until)
    return old.emptied(since=max(old.since, cut.last), context_until=until, erased=True).model_dump_json()


def _aged(cut: Cut) -> str:
    """A thread's state once its old turns are erased. A chain holds every turn, so the rest get a new one."""
    if not cut.has_text or (old := ThreadState.read(cut.state)) is None:
        return emptied(cut)
    if cut.last <= old.since and not (old.summary or cut.withdrew):
        return cut.state
    kept = old.model_dump(exclude={"chain", "summary", "attachments", "signing_in"})
    return ThreadState.model_validate(
        kept | {"erased": True} | ({"approval": None} if cut.withdrew else {})
    ).model_dump_json()


def _names(error: "openai.APIError", response_id: str) -> bool:
    return isinstance(error.body, dict) and f"'{response_id}'" in str(error.body.get("message"))


async def delete_responses(erasure: Erasure, client: "openai.AsyncOpenAI") -> "openai.OpenAIError | None":
    """Has the provider delete the responses of erased turns. Those that fail stay listed; returns why."""

    async def delete(response_id: str) -> "openai.OpenAIError | None":
        try:
            await client.responses.delete(response_id, timeout=20)
        except openai.OpenAIError as error:
            # A gateway without this route answers 404 too, but does not name the response.
            return None if isinstance(error, openai.NotFoundError) and _names(error, response_id) else error
        return None

    after, failure = "", None
    while batch := await erasure.deletions(after, _AT_ONCE):
        errors = await asyncio.gather(*map(delete, batch))
        await erasure.deleted([each for each, error in zip(batch, errors, strict=True) if error is None])
        after, failure = batch[-1], next(filter(None, errors), failure)
        # A 400 is about one response. Anything else would meet the rest too.
        if all(error and not isinstance(error, openai.BadRequestError) for error in errors):
            break
    return failure


class Retention:
    def __init__(
        self,
        database: Database,
        client: "openai.AsyncOpenAI",
        prune_workflows: Callable[[float], Awaitable[int]],
        days: float | None,
    ) -> None:
        self._erasure = Erasure(database)
        self._memory = KeyValues(database)
        self._credentials = Credentials(database)
        self._client = client
        self._prune_workflows = prune_workflows
        self._days = days

    async def run(self) -> None:
        """Erases what is past its time. Replicas may run it at the same time: every step can be repeated."""
        erasure, now, removed = self._erasure, time.time(), {}
        if self._days:
            before = now - self._days * DAY
            removed["turns"] = await self._erase_turns(before)
            removed["overheard"] = await erasure.overheard(before, joined_too=True)
            removed["console"] = await erasure.console(before)
            removed["triggers"] = await erasure.waiting_triggers(before)
        removed["unjoined"] = await erasure.overheard(now - UNJOINED_DAYS * DAY, joined_too=False)
        removed["workflows"] = await self._prune_workflows(
            now - min(self._days or WORKFLOW_DAYS, WORKFLOW_DAYS) * DAY
        )
        await self._credentials.prune()
        await self._memory.prune_claims("alert:", now - ALERT_DAYS * DAY)
        if failure := await delete_responses(erasure, self._client):
            left = await erasure.count_deletions()
            log.warning("the provider did not delete some responses", left=left, error=type(failure).__name__)
        if given_up := await erasure.give_up_deletions(now - DELETION_DAYS * DAY):
            log.error("gave up asking the provider to delete some responses", count=given_up)
        if any(removed.values()):
            log.info("removed old data", **removed)

    async def _erase_turns(self, before: float) -> int:
        count, after = 0, (0.0, 0)
        while batch := await self._erasure.older(before, after):
            count += (await self._erasure.erase([*batch.values()], _aged, blanked)).turns
            after = max(batch)
            await asyncio.sleep(_PAUSE_SECONDS)
        if count:
            await self._erasure.flush()
        return count
