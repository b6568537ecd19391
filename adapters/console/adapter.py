"""The platform port, over the console's own tables."""

import math
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import get_args

import structlog
from aiohttp import web

from adapters.base import Check, Parts
from adapters.console.chat import ChatPage, Welcome
from adapters.console.entries import (
    CHANNEL,
    PEOPLE,
    CardEntry,
    Entry,
    FileEntry,
    OpeningEntry,
    ReplyEntry,
    email_of,
    key_of,
    thread_at,
)
from adapters.console.markdown import OWN_ORIGIN
from adapters.console.threads import Threads, new_id
from bot.cards import Card, Posted
from bot.draft import Reply
from bot.platform import Gone, Limits, Op, PlatformError, TooLong, Unavailable, WorkState, Write, Written
from bot.runtime.inbox import Inbox
from bot.values import Attachment, File, Locale, Message, Thread
from storage.console import ConsoleStore
from storage.database import Database, DatabaseDown

log = structlog.get_logger()

LIMITS = Limits(
    budgets=dict.fromkeys(get_args(Op), ()),
    size=lambda page: len(page.text),
    # Each write stores and renders the whole message, so its size bounds the work of a write.
    max_size=12_000,
    # An edit already reaches the page at once, so a native stream would add nothing.
    can_stream=False,
    stream_seconds=math.inf,
    after_stream="edits",
    edit_interval=0.12,
    has_history=False,
)


@contextmanager
def _as_platform() -> Iterator[None]:
    try:
        yield
    except DatabaseDown as error:
        raise Unavailable("database") from error


def _link(thread: Thread, entry_id: str) -> str:
    return f"{OWN_ORIGIN}/threads/{key_of(thread.id)}#entry-{entry_id}"


class ConsoleAdapter:
    name = "console"

    def __init__(
        self,
        parts: Parts,
        database: Database,
        *,
        banner: str | Mapping[Locale, str] = "",
        suggestions: Sequence[str] = (),
        abilities: Sequence[str] = (),
    ) -> None:
        """Sets up the chat. `banner` is one text, or one per language. The welcome names the `abilities`."""
        self._pacer = parts.pacer
        self._threads = Threads(ConsoleStore(database))
        self._page = ChatPage(self._threads, Welcome(banner, suggestions, abilities))

    def offer(self, abilities: Sequence[str]) -> None:
        """Has the welcome name these."""
        self._page.welcome = replace(self._page.welcome, abilities=abilities)

    def routes(self) -> Sequence[web.AbstractRouteDef]:
        return self._page.routes()

    async def start(self, inbox: Inbox) -> None:
        self._page.listen(inbox)

    async def problem(self) -> str | None:
        return None

    async def checks(self) -> list[Check]:
        return []

    async def check_channel(self, channel: str) -> Check | None:
        return None

    async def close(self) -> None:
        self._page.close()

    def limits(self, thread: Thread) -> Limits:
        return LIMITS

    def escape(self, markdown: str, *, final: bool) -> str:
        """Returns the Markdown unchanged: there is nobody to ping, and the page draws no HTML or images."""
        return markdown

    async def write(self, thread: Thread, write: Write) -> str:
        page = write.page
        entry = ReplyEntry(
            turn_id=0 if write.reply.aside else write.reply.turn_id,
            text=page.text,
            statuses=page.statuses,
            sources=page.sources,
            closed=page.closed,
            rateable=page.closed and page.last and write.reply.from_model,
        )
        entry_id = write.message_id or new_id()
        with _as_platform():
            await self._put(thread, entry_id, entry)
        return entry_id

    async def find_reply(self, thread: Thread, reply: Reply, since: float) -> list[Written]:
        with suppress(DatabaseDown):
            return [
                Written(id=each.id)
                for each in await self._threads.entries(thread.id)
                if isinstance(each.entry, ReplyEntry) and each.entry.turn_id == reply.turn_id
            ]
        return []

    async def set_state(self, thread: Thread, state: WorkState) -> None:
        try:
            await self._threads.set_state(thread.id, state)
        except DatabaseDown:
            log.warning("a console thread's state was not stored", thread=thread.id, state=state)

    async def open_thread(self, to: str, title: str) -> Thread:
        thread, entry_id = thread_at(new_id(), to), new_id()

        async def attempt() -> None:
            await self._open(thread, to, title)
            await self._put(thread, entry_id, OpeningEntry(text=title))

        await self._retried(attempt)
        return thread

    async def show_card(self, where: str | Thread | Posted, card: Card) -> Posted:
        if isinstance(where, Posted):
            posted = where
        else:
            thread = where if isinstance(where, Thread) else thread_at(new_id(), where)
            entry_id = new_id()
            posted = Posted(thread=thread, message_id=entry_id, link=_link(thread, entry_id))

        async def attempt() -> None:
            if isinstance(where, str):
                await self._open(posted.thread, where, card.summary)
            await self._put(posted.thread, posted.message_id, CardEntry(card=card))

        await self._retried(attempt)
        return posted

    async def send_file(self, thread: Thread, file: File) -> None:
        entry_id = new_id()

        async def attempt() -> None:
            download = await self._threads.keep(thread.id, entry_id, file)
            await self._put(thread, entry_id, FileEntry(file=download))

        await self._retried(attempt)

    async def history(self, thread: Thread, after: float) -> Sequence[Message]:
        """Returns no messages: each one here starts a turn, so there is never anything to catch up on."""
        return ()

    async def channels_of(self, person: str, named: str) -> dict[str, str]:
        """Finds none: the console has one channel, and every thread is in it."""
        return {}

    async def channel_history(self, channel: str, after: float, before: float) -> None:
        return None

    def link_to(self, message: Message) -> str | None:
        return _link(message.thread, message.id)

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        if (attachment.size or 0) > max_bytes:
            raise TooLong("file_too_large")
        with _as_platform():
            file = await self._threads.store.file(attachment.address["file"])
        if file is None:
            raise PlatformError("file_not_found")
        return file.data

    async def people(self, ids: Sequence[str], *, seeing: Thread | str | None = None) -> set[str]:
        found = {each for each in ids if each in PEOPLE or email_of(each)}
        if seeing is None:
            return found
        channel = seeing.channel if isinstance(seeing, Thread) else seeing
        return found & ({channel} if email_of(channel) else PEOPLE)

    async def email(self, person_id: str, seen_in: Sequence[Thread | str]) -> str:
        return email_of(person_id)

    async def _open(self, thread: Thread, to: str, title: str) -> None:
        if to != CHANNEL and to not in PEOPLE and not email_of(to):
            raise Gone("channel_not_found")
        await self._threads.open(thread.id, title, to=to)

    async def _put(self, thread: Thread, entry_id: str, entry: Entry) -> None:
        if await self._threads.put(thread.id, entry_id, entry) is None:
            raise Gone("thread_not_found")

    async def _retried(self, work: Callable[[], Awaitable[None]]) -> None:
        async def attempt() -> None:
            with _as_platform():
                await work()

        await self._pacer.call((), attempt)
