"""A thread's working status, set without holding up the turn."""

import asyncio

import structlog

from adapters.slack.api import Api, Lacking
from adapters.slack.ids import place
from bot.platform import PlatformError, WorkState
from bot.values import Thread

log = structlog.get_logger()

SESSION_STATUS: dict[WorkState, str] = {"working": "processing", "waiting": "suspended", "idle": "active"}

_METHOD = "agents.sessions.setStatus"
_CLEARING_WAIT = 0.25


class States:
    """Sets threads' work states, one call at a time in each. The newest wins, so a slow call leaves none stuck."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._wanted: dict[str, WorkState] = {}
        self._senders: dict[str, asyncio.Task[None]] = {}

    async def set(self, thread: Thread, state: WorkState) -> None:
        if self._api.lacks(_METHOD):
            return
        self._wanted[thread.id] = state
        if thread.id not in self._senders:
            self._senders[thread.id] = asyncio.create_task(self._send(thread))
        if state != "working":
            # The process may be about to end, and Slack would show it working for an hour.
            await asyncio.wait([self._senders[thread.id]], timeout=_CLEARING_WAIT)

    def set_by_stream(self, thread: Thread, state: WorkState) -> None:
        """Notes the state that a stream's stop has set, so that a call still on its way does not undo it."""
        if thread.id in self._senders:
            self._wanted[thread.id] = state

    async def _send(self, thread: Thread) -> None:
        where = place(thread)
        arguments = {"channel_id": where["channel"], "thread_ts": where["thread_ts"]}
        try:
            while state := self._wanted.pop(thread.id, None):
                # Only the clearing of a status is worth a wait and another try.
                if state == "working" and not self._api.pacer.free(self._api.budgets(_METHOD)):
                    continue
                try:
                    status = {**arguments, "status": SESSION_STATUS[state]}
                    await self._api.paced(_METHOD, status, patience=0 if state == "working" else 30)
                except PlatformError as error:
                    log.debug("a Slack status was not set", thread=thread.id, error=str(error))
                    if isinstance(error, Lacking):
                        self._api.note_lack(_METHOD)
        finally:
            del self._senders[thread.id]
