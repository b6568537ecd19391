"""The writer's calls: native streams, posts and edits."""

from functools import partial

import structlog

from adapters.slack import pages
from adapters.slack.api import Api, BadBlocks, Json, Lacking
from adapters.slack.directory import Directory
from adapters.slack.ids import place, theirs
from adapters.slack.posts import Posts, new_mark
from adapters.slack.states import SESSION_STATUS, States
from bot.platform import Limits, Op, Page, PlatformError, StreamRefused, TooLong, Write
from bot.values import Thread

log = structlog.get_logger()

_METHODS: dict[Op, str] = {
    "start": "chat.startStream",
    "append": "chat.appendStream",
    "stop": "chat.stopStream",
    "post": "chat.postMessage",
    "edit": "chat.update",
}
_MAX_BARE_CHARS = 3500
"""An edit takes 4,000 characters of top-level text."""


class Streaming:
    def __init__(self, api: Api, directory: Directory, posts: Posts, states: States) -> None:
        self._api = api
        self._directory = directory
        self._posts = posts
        self._states = states

    def limits(self, thread: Thread) -> Limits:
        settings = self._api.settings
        wanted = settings.streaming in ("always", thread.kind)
        return Limits(
            budgets={
                op: self._api.budgets(method, theirs(thread.channel)) for op, method in _METHODS.items()
            },
            size=pages.size,
            max_size=pages.MAX_BYTES,
            can_stream=wanted and not self._api.lacks(_METHODS["start"]),
            stream_seconds=settings.stream_seconds,
            after_stream="new_message",
            stream_interval=settings.stream_interval,
            edit_interval=settings.edit_interval,
        )

    async def write(self, thread: Thread, write: Write) -> str:
        if write.op == "start":
            return await self._start(thread, write)
        if write.op == "post":
            return await self._show(write, place(thread))
        assert write.message_id
        target = {"channel": theirs(thread.channel), "ts": write.message_id}
        if write.op == "edit":
            return await self._show(write, {**target, "parse": "none"})
        chunks = pages.chunks(write.page, write.shown) if write.shown else []
        if write.op == "stop":
            await self._stop(write, target, chunks)
            self._states.set_by_stream(thread, write.then)
        elif chunks:
            await self._api.call(_METHODS["append"], {**target, "chunks": chunks})
        return write.message_id

    async def _start(self, thread: Thread, write: Write) -> str:
        arguments: Json = {**place(thread), "chunks": pages.chunks(write.page, Page())}
        if asker := write.reply.asker:
            arguments["recipient_user_id"] = theirs(asker.id)
            arguments["recipient_team_id"] = asker.home or self._directory.me.team
        try:
            return str((await self._posts.start_stream(arguments))["ts"])
        except PlatformError as error:
            # The writer has a way to meet each of the more particular errors.
            if type(error) not in (PlatformError, Lacking, BadBlocks):
                raise
            if isinstance(error, Lacking):
                self._api.note_lack(_METHODS["start"])
            raise StreamRefused(str(error)) from error

    async def _stop(self, write: Write, target: Json, chunks: list[Json]) -> None:
        async def stop(**content: list[Json]) -> None:
            given = {name: value for name, value in content.items() if value}
            ending = {"session_status": SESSION_STATUS[write.then], "metadata": new_mark(write.reply.turn_id)}
            await self._api.call(_METHODS["stop"], {**target, **given, **ending})

        try:
            await stop(chunks=chunks, blocks=pages.footer(write.page, write.reply) if write.shown else [])
        except BadBlocks as error:
            log.warning("Slack refused a reply's blocks", turn=write.reply.turn_id, error=str(error))
            if sources := pages.sources_as_markdown(write.page):
                chunks = [*chunks, {"type": "markdown_text", "text": sources}]
            await stop(chunks=chunks)

    async def _show(self, write: Write, target: Json) -> str:
        post = partial(self._posts.post, turn_id=None if write.reply.aside else write.reply.turn_id)
        send = post if write.op == "post" else partial(self._api.call, _METHODS["edit"])
        try:
            answer = await send({**target, **pages.message(write.page, write.reply)})
        except BadBlocks as error:
            log.warning("Slack refused a reply's blocks", turn=write.reply.turn_id, error=str(error))
            text = pages.bare(write.page, write.reply)
            if len(text) > _MAX_BARE_CHARS:
                raise TooLong(str(error)) from error
            answer = await send({**target, "text": text})
        return write.message_id or str(answer["ts"])
