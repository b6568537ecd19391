"""Builds a turn from what is stored, and stores each of its steps."""

import asyncio
import json
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import TypeAdapter

from bot.config import Config
from bot.draft import SOURCES, Reply
from bot.platform import Written
from bot.process import metrics
from bot.reply.platforms import Platforms
from bot.reply.writer import Writer
from bot.state.inputs import INPUT
from bot.state.progress import Progress
from bot.state.thread import ThreadState, is_queue
from bot.tools.deadline import Deadline
from bot.tools.log import TurnLog
from bot.tools.output import Output
from bot.tools.scope import Scope
from bot.tools.toolbox import Access
from bot.turn.conversation import Conversation
from bot.turn.spend import charges
from bot.turn.turn import InputHandler, Turn
from storage.database import Conflict, retry_while_down
from storage.records import ResponseRecord
from storage.turns import Checkpoint, StoredTurn, Turns

_WRITTEN = TypeAdapter(list[Written])
_BEHIND_SECONDS = 0.03
"""By then a quick read is over, and the model has its result."""


class Checkpoints:
    """One turn in memory, and the versions by which its next step is stored. Raises `ValidationError`."""

    def __init__(
        self,
        stored: StoredTurn,
        turns: Turns,
        config: Config,
        platforms: Platforms,
        handlers: Mapping[str, InputHandler[Any]],
        *,
        rescue: bool,
        maybe_begun: bool,
    ) -> None:
        self.queue = stored.thread_id
        self._turns, self._saved_state = turns, stored.thread_state
        self._version, self._thread_version = stored.version, stored.thread_version
        self._written = _WRITTEN.validate_json(stored.written or "[]")
        self._maybe_begun = maybe_begun
        self._first_text_at: float | None = None
        self._saving: asyncio.Task[None] | None = None
        given, silent = INPUT.validate_json(stored.input), is_queue(stored.thread_id)
        progress = Progress.model_validate_json(stored.progress) if stored.progress else Progress()
        saved = stored.thread_state
        state = progress.pending_state if silent else ThreadState.read(saved) if saved else None
        damaged = bool(saved and not state and not silent)
        # Of a damaged state it is not known what it was meant to forget, so it remembers nothing.
        state = state or ThreadState(thread=given.thread, since=stored.id - 1 if silent or damaged else 0)
        if given.thread_is_current:
            state.thread = given.thread
        # A damaged state does not say how many it had.
        self._stored_batches = -1 if damaged else state.chain.past.stored
        self._was_waiting = state.approval is not None
        profile_name = config.profile_name(state.thread, given.person.id)
        scope = Scope(config, profile_name, state.thread, given.person, platforms, progress.fallen_back)
        output = Output(scope, progress, self._new_writer, silent=silent, delivered=self._delivered)
        log = TurnLog(stored.id, scope, output, progress)
        self.turn = Turn(
            stored.id,
            given,
            handlers[given.kind],
            scope,
            output,
            log,
            Deadline(scope.profile.max_seconds, stopped=stored.stopped_by is not None),
            Conversation(stored.id, scope, state, progress, log, turns),
            progress,
            stored.created_at,
            recovered=rescue or stored.version > 0 or stored.written is not None,
        )
        if damaged and progress.phase != "finish":
            output.say("turn.state_damaged")
            log.event("new_chain", "the thread's stored state could not be read")

    def follow(self, config: Config, handlers: Mapping[str, InputHandler[Any]]) -> None:
        """Puts the turn under a reloaded config, between two steps. Its reply and its clock go on."""
        turn = self.turn
        if turn.scope.config is config:
            return
        name = config.profile_name(turn.scope.thread, turn.scope.person.id)
        scope = replace(turn.scope, config=config, profile_name=name)
        turn.log.follow(scope)
        turn.conversation.follow(scope)
        self.turn = replace(turn, scope=scope, handler=handlers[turn.input.kind], access=Access())

    def _new_writer(self) -> Writer:
        turn, scope = self.turn, self.turn.scope
        asker = scope.person if scope.person.kind == "member" else None
        was_busy = turn.recovered or self._maybe_begun or turn.deadline.stopped or self._was_waiting
        return Writer(
            scope.platform,
            scope.platforms.pacer,
            scope.thread,
            Reply(turn.id, scope.words.locale, asker, turn.input.reply_to, turn.progress.from_model),
            written=self._written,
            maybe_wrote_since=turn.created_at if self._maybe_begun else None,
            maybe_working=was_busy,
            remember=self._remember,
            on_stop=turn.deadline.stop,
            on_first_text=self._note_first_text,
        )

    def _delivered(self) -> bool:
        return bool(self._written and self._written[-1].id)

    async def _remember(self, written: list[Written]) -> None:
        self._written = written
        last = f"{self.turn.scope.thread.channel} {written[-1].id}" if written else ""
        ids = _WRITTEN.dump_json(written).decode()
        await retry_while_down(partial(self._turns.remember_written, self.turn.id, ids, last))

    def _note_first_text(self) -> None:
        self._first_text_at = time.time()
        metrics.FIRST_TEXT.observe(self._first_text_at - self.turn.created_at)

    async def save(self, *, behind: bool = False) -> None:
        """Stores the step. It waits out a database that is down: a response that was paid for may be at stake.

        With `behind` it returns at once, and the next step, which must change nothing, runs meanwhile.
        """
        point = self._checkpoint()
        # The next request is built from the stored items.
        if behind and not point.chain_items:
            self._saving = asyncio.create_task(self._store_soon(point, self._saving))
        else:
            await self.saved()
            await self._store(point)
        self._version += 1
        self._stored_batches = self.turn.conversation.chain.past.stored
        if point.thread_state is not None:
            self._saved_state, self._thread_version = point.thread_state, (self._thread_version or 0) + 1
        self.turn.log.clear()

    async def _store(self, point: Checkpoint) -> None:
        await retry_while_down(partial(self._turns.save, point))

    async def _store_soon(self, point: Checkpoint, earlier: asyncio.Task[None] | None) -> None:
        await asyncio.sleep(_BEHIND_SECONDS)
        if earlier:
            await earlier
        try:
            await self._store(point)
        except Conflict:
            # Our own commit may have gone through unconfirmed, and the steps since then have been paid for.
            stored = await retry_while_down(partial(self._turns.load, point.turn_id))
            if not stored or (stored.version, stored.progress) != (point.version + 1, point.turn["progress"]):
                raise

    async def saved(self) -> None:
        """Waits for a step that is being stored behind."""
        saving, self._saving = self._saving, None
        if saving:
            await saving

    def _checkpoint(self) -> Checkpoint:
        turn, chain_items = self.turn, None
        # A turn without a thread has nowhere to put them, so they stay in its pending state.
        if not turn.output.silent:
            past = turn.conversation.take_fresh()
            if past.fresh or past.stored != self._stored_batches:
                chain_items = past.stored, [*map(json.dumps, past.fresh)]
        progress, output, state = turn.progress, turn.output, turn.conversation.state.model_dump_json()
        # Before the turn is done, since the reply shows them first, and their links lead by this column.
        sources = SOURCES.dump_json(progress.sources).decode() if progress.sources else None
        columns: dict[str, Any] = {"profile": turn.scope.profile_name, "sources": sources}
        if output.silent:
            progress.pending_state = turn.conversation.state
            given = turn.input.model_copy(update={"thread": output.thread})
            columns |= {"thread_id": output.thread.id, "input": given.model_dump_json()}
        if progress.phase == "done":
            columns |= progress.model_dump(include={"prompt_text", "answer", "status", "error"})
            columns |= {"progress": None, "first_text_at": self._first_text_at, "finished_at": time.time()}
            columns["reply"] = progress.on_record or (
                None if progress.text == progress.answer else progress.text
            )
        else:
            columns["progress"] = progress.model_dump_json()
        cost = sum(record.cost for record in turn.log.records if isinstance(record, ResponseRecord))
        return Checkpoint(
            turn.id,
            self._version,
            columns,
            output.thread.id,
            self._thread_version,
            None if output.silent or state == self._saved_state else state,
            turn.log.records,
            charges(turn.scope, cost) if cost else (),
            turn.log.approval,
            chain_items,
        )
