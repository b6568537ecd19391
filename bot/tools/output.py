"""The reply that a turn is writing."""

from collections.abc import Callable
from functools import cached_property
from typing import Literal

from bot.draft import Draft, Source, Status
from bot.markup.fences import close_fence
from bot.markup.text import paragraphs
from bot.reply.writer import Writer
from bot.state.progress import Progress
from bot.tools.scope import Scope
from bot.values import Thread


class Output:
    """Edits the draft. A turn that has no thread yet is `silent`: it keeps its draft, and shows nothing."""

    def __init__(
        self,
        scope: Scope,
        progress: Progress,
        new_writer: Callable[[], Writer],
        *,
        silent: bool,
        delivered: Callable[[], bool],
    ) -> None:
        self.thread = scope.thread
        """Where the reply goes."""
        self.silent = silent
        self.moved = False
        self.delivered = delivered
        """Whether the platform has taken the reply's last message."""
        self._words, self._progress, self._new_writer = scope.words, progress, new_writer

    @cached_property
    def writer(self) -> Writer:
        return self._new_writer()

    def move_to(self, thread: Thread) -> None:
        """Gives a silent turn its thread. Its next step runs in that thread's queue."""
        self.thread, self.moved = thread, True

    def draft(self, streaming: str = "", state: Literal["working", "waiting", "done"] = "working") -> Draft:
        progress = self._progress
        return Draft(paragraphs(progress.text, streaming), (*progress.statuses,), (*progress.sources,), state)

    def show(self, streaming: str = "") -> None:
        """Shows the draft now, followed by the response that is streaming. The turn's end shows it anyway."""
        self._progress.from_model = True
        if not self.silent:
            # Half a structured result is raw JSON.
            self.writer.show(self.draft("" if self._progress.task.output_schema else streaming))

    async def abandon(self) -> None:
        if "writer" in vars(self):
            await self.writer.abandon()

    # Text

    def write(self, markdown: str, *, on_record: str | None = None) -> None:
        """Adds a paragraph. `on_record` is stored in place of a reply that quotes other threads."""
        self._progress.text = paragraphs(self._progress.text, close_fence(markdown))
        self._progress.on_record = on_record or self._progress.on_record

    def say(self, key: str, /, **values: object) -> None:
        """Adds one of the bot's own sentences."""
        self.write(self._words(key, **values))

    def say_once(self, key: str, /, **values: object) -> None:
        if (sentence := self._words(key, **values)) not in self._progress.text:
            self.write(sentence)

    def write_answer(self, text: str) -> None:
        """Adds a finished response: as it is, or as fields if it has a schema."""
        progress, schema = self._progress, self._progress.task.output_schema
        if schema is None or not text:
            self.write(text)
        elif progress.text or not (self.silent and schema.is_quiet(text)):
            marks = " ".join(f"[{number}]" for number in range(1, len(progress.sources) + 1))
            self.write(paragraphs(schema.as_fields(text, self._words), marks))

    def replace_text(self, markdown: str) -> None:
        self._progress.text = markdown

    # Statuses and sources

    def set_status(self, status: Status) -> None:
        statuses = {each.id: each for each in self._progress.statuses} | {status.id: status}
        self._progress.statuses = [*statuses.values()]

    def settle_statuses(self, state: Literal["done", "failed"], *, but: tuple[Status, ...] = ()) -> None:
        """Ends the statuses that are still running."""
        for status in self._progress.statuses:
            if status.state == "running" and status not in but:
                self.set_status(status.model_copy(update={"state": state}))

    def add_step(self, name: str) -> list[str]:
        """Notes a step of a tool, which a rebuilt chain is reminded of. Returns the turn's steps so far."""
        self._progress.tool_steps.append(name)
        return [*self._progress.tool_steps]

    def add_source(self, source: Source) -> int:
        """Lists a source, unless it is listed. Returns its number."""
        sources = self._progress.sources
        *known, name = ((each.url or each.document or each.title, each.place) for each in (*sources, source))
        if name not in known:
            sources.append(source)
        return [*known, name].index(name) + 1

    def keep_sources(self, count: int) -> None:
        del self._progress.sources[count:]

    # The card

    def set_card(self, approval_id: str | None, screenshot: bytes | None = None) -> None:
        """Has an approval's card posted before the reply is closed."""
        self._progress.card, self._progress.screenshot = approval_id, screenshot

    def note_card_posted(self) -> None:
        self._progress.attached, self._progress.screenshot = True, None
