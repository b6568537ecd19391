"""Writes replies: as a native stream where Teams allows one, else as a post and its edits."""

from typing import get_args

from cachetools import TTLCache

from adapters.teams import pages
from adapters.teams.activity import text_at
from adapters.teams.cache import MAX_ENTRIES
from adapters.teams.connector import Connector, ConnectorRefusal, Json
from adapters.teams.settings import TeamsSettings
from bot.platform import (
    CannotEdit,
    Limits,
    Op,
    StoppedByUser,
    StreamEnded,
    StreamRefused,
    TooLong,
    Unavailable,
    Write,
)
from bot.values import Thread

REFUSAL_SECONDS = 15 * 60
# Stop sends no event: only the next frame fails.
KEEPALIVE_SECONDS = 3


class Replies:
    def __init__(self, settings: TeamsSettings, connector: Connector) -> None:
        self._settings = settings
        self._connector = connector
        self._refusals: TTLCache[str, bool] = TTLCache(MAX_ENTRIES, REFUSAL_SECONDS)

    def limits(self, thread: Thread) -> Limits:
        return Limits(
            budgets=dict.fromkeys(get_args(Op), self._connector.budgets(thread.channel)),
            size=pages.size,
            has_history=False,
            max_size=pages.MAX_SIZE,
            can_stream=not self._refusals.get(thread.channel),
            stream_seconds=self._settings.stream_seconds,
            after_stream="edits",
            keepalive_seconds=KEEPALIVE_SECONDS,
            one_stream_per=thread.channel,
            stream_gap=1.0,
        )

    async def write(self, thread: Thread, write: Write) -> str:
        if write.op == "start":
            return await self._start(thread, write)
        if write.op == "post":
            return text_at(await self._send(thread, write, pages.message(write.page, write.reply)), "id")
        if not write.message_id:
            raise CannotEdit("no_message_id", locked=True)
        if write.op == "edit":
            await self._send(thread, write, pages.message(write.page, write.reply), write.message_id)
        else:
            await self._continue(thread, write)
        return write.message_id

    async def _start(self, thread: Thread, write: Write) -> str:
        if not write.reply.reply_to:
            raise StreamRefused("proactive")
        try:
            stream_id = text_at(await self._send(thread, write, _frame(write)), "id")
        except ConnectorRefusal as refusal:
            if refusal.status < 500:
                self._refusals[thread.channel] = True
            raise StreamRefused(str(refusal)) from refusal
        if not stream_id:
            self._refusals[thread.channel] = True
            raise StreamRefused("no_stream_id")
        return stream_id

    async def _continue(self, thread: Thread, write: Write) -> None:
        # A stream with text in it shows no more statuses, and cannot take a line back. Edits can do both.
        hand_over = write.op == "append" and bool(write.page.text.strip()) and pages.is_busy(write.page)
        closing = hand_over or write.op == "stop"
        try:
            answer = await self._send(thread, write, _final_frame(write) if closing else _frame(write))
        except Unavailable as error:
            # Every frame holds all the text, so repeating one does no harm.
            raise Unavailable(str(error)) from error
        except ConnectorRefusal as refusal:
            if "canceled by user" in refusal.message:
                raise StoppedByUser(str(refusal)) from refusal
            if "too large" in refusal.message:
                raise TooLong(str(refusal)) from refusal
            raise StreamEnded(str(refusal)) from refusal
        if hand_over:
            raise StreamEnded("status_in_mid_answer")
        # A dropped frame is made good by the next one, unless it was the last.
        if closing and (code := text_at(answer, "error", "code")):
            raise StreamEnded(code)

    async def _send(self, thread: Thread, write: Write, activity: Json, replacing: str | None = None) -> Json:
        activity["textFormat"] = self._settings.text_format
        if write.reply.reply_to and not replacing:
            activity["replyToId"] = write.reply.reply_to
        return await self._connector.send(thread, activity, replacing)


def _frame(write: Write) -> Json:
    has_text = bool(write.page.text.strip())
    info = {
        "type": "streaminfo",
        "streamType": "streaming" if has_text else "informative",
        "streamSequence": write.sequence if write.message_id else 1,
    }
    if write.message_id:
        info["streamId"] = write.message_id
    text = write.page.text if has_text else pages.status_frame(write.page, write.reply)
    return {"type": "typing", "text": text, "entities": [info]}


def _final_frame(write: Write) -> Json:
    activity = pages.message(write.page, write.reply)
    activity["entities"].insert(
        0, {"type": "streaminfo", "streamId": write.message_id, "streamType": "final"}
    )
    return activity
