"""Asks the real bot, on a database of its own, and denies every write that it asks for."""

import itertools
import re
import sys
import tempfile
import time
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

import openai

from bot.approvals.approval import blanked
from bot.cards import Click
from bot.config import Config, Site
from bot.draft import SOURCES
from bot.markup.text import paragraphs
from bot.reply.pacer import Pacer
from bot.reply.platforms import Platforms
from bot.runtime.retention import delete_responses, emptied
from bot.toolsets.knowledge.bases import KnowledgeBases
from bot.values import Message, Person, Thread
from bot.words import Words
from sayso.clients import open_database, open_model, open_sandbox
from sayso.evaluation.cases import Case
from sayso.evaluation.platform import NoChat
from sayso.evaluation.verdicts import CaseResult
from sayso.service import OpenBot, open_bot
from sayso.settings import Settings
from storage.erasure import BATCH
from storage.history import EventLine, History
from storage.store import Store
from storage.turns import Queued

_APPROVER = Person(id="eval:approver", name="the test run")
_TOOL_OF_EVENT = {
    "search_documents": "file_search",
    "search_web": "web_search",
    "browser": "browser",
    "schedule": "propose_schedule",
    "hand_over": "hand_over",
    "analysis": "analyse",
}
_MCP_CALL = re.compile(r"([\w-]+): (\S+)")
_REFUSAL = re.compile(r"(\S+ )?refused: ")


def _muted(site: Site) -> Site:
    """What a page sends on a listed socket gets no card that the run could deny."""
    fields = {name: getattr(site, name) for name in Site.model_fields}
    fields["sockets"] = [rule.model_copy(update={"send": False}) for rule in site.sockets]
    return Site.model_construct(**fields)


def for_trial(config: Config) -> Config:
    """Each profile has a channel here, the asker may use everything, and every card comes to the run."""
    policy = {"users": None, "approvers": [_APPROVER.id], "approval_channels": [], "approvals_required": 1}
    changes: dict[str, Any] = {
        "profiles": {
            name: profile.model_copy(
                update={
                    "users": None,
                    # Its answers would pass for those of the model that is tried.
                    "fallback": None,
                    "channels": [f"eval:in {name}"],
                    "hand_over_to": [_APPROVER.id] if profile.hand_over_to else [],
                }
            )
            for name, profile in config.profiles.items()
        },
        "sites": {name: _muted(site).model_copy(update=policy) for name, site in config.sites.items()},
        "mcp": {name: server.model_copy(update=policy) for name, server in config.mcp.items()},
        "admins": [],
        "automations": {},
        # The question, and `new`.
        "messages_per_minute": 2,
    }
    # Not a copy, which would keep what the config has cached.
    return Config.model_construct(**{name: getattr(config, name) for name in Config.model_fields} | changes)


class Trial:
    parts: OpenBot

    def __init__(self, store: Store) -> None:
        self.chat = NoChat()
        self._store, self._numbers = store, itertools.count(1)
        self._waiting: dict[str, deque[Queued]] = defaultdict(deque)
        self._ended: list[Queued] = []

    async def enqueue(self, turn: Queued) -> None:
        self._waiting[turn.thread_id].append(turn)

    async def ask(self, case: Case) -> CaseResult:
        """In a direct message of its own."""
        thread = Thread(id=f"eval:{next(self._numbers)}", channel=f"eval:in {case.profile}", kind="direct")
        result, began = CaseResult(case=case), time.monotonic()
        turns = await self._say(thread, case.question)
        # The list grows, if a denial leads to another card.
        for card in self.chat.cards[thread.id]:
            if approval := await self.parts.bot.approvals.find(card.id):
                action = approval.action
                names = self.parts.toolbox.executor(action).describe(action, Words("en")).names
                result.denied += names
                result.tools += _mcp_tools(*names)
                click = Click(card_id=card.id, action="deny", person=_APPROVER, channel=thread.channel)
                await self.parts.bot.inbox.click(click)
                turns += await self._run(thread)
        result.seconds = round(time.monotonic() - began, 2)
        for turn in turns:
            await self._read(turn, result)
        # That closes the thread's browser, whose place the next case or the running service needs.
        await self._say(thread, "new")
        return result

    async def _say(self, thread: Thread, text: str) -> list[Queued]:
        # A person of its own, so that no case uses up another's schedules or personal cap.
        asker = Person(id=thread.id, name="Alex")
        message = Message(id=str(next(self._numbers)), thread=thread, author=asker, text=text, at=time.time())
        await self.parts.bot.inbox.receive(message)
        return await self._run(thread)

    async def _run(self, thread: Thread) -> list[Queued]:
        waiting, turns = self._waiting[thread.id], []
        while waiting:
            turns.append(turn := waiting.popleft())
            while await self.parts.bot.runner.advance(turn) != "done":
                pass
            self._ended.append(turn)
        return turns

    async def _read(self, turn: Queued, result: CaseResult) -> None:
        detail = await History(self._store.database).turn(turn.id)
        assert detail
        result.answer = paragraphs(result.answer, detail.reply)
        result.sources += SOURCES.validate_json(detail.sources or "[]")
        result.tools = [*dict.fromkeys([*result.tools, *_tools_in(detail.events)])]
        result.cost += detail.turn.cost or 0
        if detail.turn.status != "done":
            result.error = result.error or detail.turn.error or detail.turn.status

    async def erase(self, client: openai.AsyncOpenAI) -> None:
        """Has the provider delete the responses, since neither retention nor `forget` will know of them."""
        erasure = self._store.erasure
        for start in range(0, len(self._ended), BATCH):
            await erasure.erase(self._ended[start : start + BATCH], emptied, blanked)
        if failure := await delete_responses(erasure, client):
            left, why = await erasure.count_deletions(), type(failure).__name__
            print(f"The provider did not delete {left} of the run's responses ({why}).", file=sys.stderr)


def _mcp_tools(*texts: str) -> list[str]:
    return [f"{call[1]}__{call[2]}" for call in map(_MCP_CALL.match, texts) if call]


def _tools_in(events: list[EventLine]) -> Iterator[str]:
    for event in events:
        if event.kind == "mcp":
            yield from _mcp_tools(event.text)
        elif event.kind in _TOOL_OF_EVENT and not _REFUSAL.match(event.text):
            yield _TOOL_OF_EVENT[event.kind]


@asynccontextmanager
async def open_trial(settings: Settings, config: Config) -> AsyncIterator[Trial]:
    """Of the service's data it reads only where the documents are, and the sites' saved logins."""
    config = for_trial(config)
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        model = await enter(open_model(settings, config))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sayso-eval-")))
        apart = settings.model_copy(update={"home": folder, "database_url": None})
        store = Store(await enter(open_database(apart)))
        synced = await enter(open_database(settings)) if config.knowledge else store.database
        bases = KnowledgeBases(synced, model.client, config)
        sandbox, trial = await enter(open_sandbox(settings, config)), Trial(store)
        platforms = Platforms([trial.chat], Pacer())
        trial.parts = await enter(
            open_bot(apart, config, store, model, bases, sandbox, platforms, trial.enqueue)
        )
        stack.push_async_callback(trial.erase, model.client)
        yield trial
