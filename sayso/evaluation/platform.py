"""A platform with nobody on it: it shows nothing, and keeps the cards for the run to deny."""

from collections import defaultdict
from collections.abc import Sequence

from bot.cards import Card, Posted
from bot.platform import Limits, Platform, PlatformError, WorkState, Write
from bot.values import Attachment, File, Message, Thread


class NoChat(Platform):
    name = "eval"

    def __init__(self) -> None:
        self.cards: dict[str, list[Card]] = defaultdict(list)
        """By thread, as they were first shown."""

    def limits(self, thread: Thread) -> Limits:
        return Limits(
            {}, lambda page: 0, 1, can_stream=False, stream_seconds=0, after_stream="edits", edit_interval=0
        )

    def escape(self, markdown: str, *, final: bool) -> str:
        return markdown

    async def write(self, thread: Thread, write: Write) -> str:
        return write.message_id or str(write.reply.turn_id)

    async def set_state(self, thread: Thread, state: WorkState) -> None:
        return

    async def open_thread(self, to: str, title: str) -> Thread:
        raise PlatformError("no_chat")

    async def show_card(self, where: str | Thread | Posted, card: Card) -> Posted:
        if isinstance(where, str):
            raise PlatformError("no_chat")
        if isinstance(where, Posted):
            return where
        self.cards[where.id].append(card)
        return Posted(thread=where, message_id=card.id)

    async def send_file(self, thread: Thread, file: File) -> None:
        return

    async def history(self, thread: Thread, after: float) -> Sequence[Message]:
        return []

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        raise PlatformError("no_chat")

    async def people(self, ids: Sequence[str], *, seeing: Thread | str | None = None) -> set[str]:
        return set(ids)
