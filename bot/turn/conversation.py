"""The only writer of a thread's state, and of its chain."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Literal

from bot.chain import items
from bot.chain.chain import Chain
from bot.chain.history import Past
from bot.chain.items import Item
from bot.chain.transcript import transcript_of
from bot.draft import Source
from bot.markup.text import paragraphs
from bot.model.events import Call
from bot.process import metrics
from bot.state.progress import Progress, Task
from bot.state.thread import ThreadState, Unread
from bot.tools.log import TurnLog
from bot.tools.passages import mark_of
from bot.tools.scope import Scope
from bot.values import Attachment
from storage.turns import Turns

_TRANSCRIPT_TURNS = 500
_KEPT_ATTACHMENTS = 20
_KEPT_REPEATS = 3
_KEPT_PASSAGES = 500


class Conversation:
    def __init__(
        self, turn_id: int, scope: Scope, state: ThreadState, progress: Progress, log: TurnLog, turns: Turns
    ) -> None:
        self.state = state
        """For reading. A reset replaces it."""
        self._turn_id, self._progress, self._log, self._turns = turn_id, progress, log, turns
        self._mask, self._context = scope.config.mask, ""

    def follow(self, scope: Scope) -> None:
        self._mask = scope.config.mask

    @property
    def chain(self) -> Chain:
        return self.state.chain

    # What goes to the model

    def begin_task(self, task: Task) -> None:
        self._progress.task = task

    def tell_model(self, text: str, visuals: Sequence[Item] = (), *, shown: str | None = None) -> None:
        """Gives the model a message that a rebuilt chain must remember too.

        A rebuilt chain may answer anyone in the thread. If the text holds more than the thread does, give the part
        that it may remember as `shown`.
        """
        self.state.chain = self.chain.with_items(items.user(self._mask(text), visuals))
        self.remember(text if shown is None else shown)

    def tell_repeat(self, text: str) -> None:
        """Like `tell_model`, for messages that could pile up through an outage: only the newest few wait."""
        waiting = [item for item in self.chain.unsent if items.digest_of(item) in self.state.repeats]
        dropped = {id(item) for item in waiting[:-_KEPT_REPEATS]}
        self.keep_unsent(item for item in self.chain.unsent if id(item) not in dropped)
        self.tell_model(text)
        self.state.repeats = [*map(items.digest_of, (*waiting[-_KEPT_REPEATS:], self.chain.unsent[-1]))]

    async def give_background(self, texts: Sequence[str]) -> None:
        """Has the chain hold these messages, and no earlier ones of their kind. The transcript has none of them."""
        wanted = {items.digest(text): text for text in texts}
        if self.chain.background.keys() - wanted.keys():
            await self.rebuild("background")
        held = self.chain.background
        if new := [items.user(self._mask(text)) for digest, text in wanted.items() if not held.get(digest)]:
            changes = {"unsent": [*new, *self.chain.unsent], "background": dict.fromkeys(wanted, True)}
            self.state.chain = self.chain.model_copy(update=changes)

    def remember(self, text: str) -> None:
        """Adds to what a rebuilt chain is told of this turn."""
        self._progress.prompt_text = paragraphs(self._progress.prompt_text, self._mask(text))

    def keep_unsent(self, kept: Iterable[Item]) -> None:
        self.state.chain = self.chain.model_copy(update={"unsent": [*kept]})

    def take_back(self) -> None:
        """Takes this turn's messages back out, so that a refusal does not block the thread.

        Outputs stay. So does what others said, which is not read twice, as a message that can be left out alone.
        """
        said, self._progress.prompt_text = self._progress.prompt_text, ""
        self.keep_unsent(item for item in self.chain.unsent if not items.is_part_of(item, said))
        if self._context:
            self.tell_model(self._context)

    def note_refused(self, messages: Iterable[str]) -> None:
        self.state.refused = [*self.state.refused, *map(items.digest, messages)]

    # What comes from the model

    def count_step(self) -> None:
        self._progress.steps += 1

    def note_answer(self, text: str) -> None:
        self._progress.answer = paragraphs(self._progress.answer, text)

    def advance(self, chain: Chain) -> None:
        """Goes on from a chain that has a response as its head."""
        self.state.chain = chain

    def correct(self, text: str) -> None:
        self._progress.corrected = True
        self.state.chain = self.chain.with_items(items.user(text))

    def key_for(self, call: Call) -> str:
        """Names the next call of this id. It is the same when the step runs again after a crash."""
        repeats = self._progress.call_ids.count(call.id)
        self._progress.call_ids.append(call.id)
        return f"{self._turn_id}:{call.id}" + (f":{repeats}" if repeats else "")

    def answer(
        self,
        call: Call,
        text: str,
        image: bytes | None = None,
        pictures: Sequence[Item] = (),
        *,
        acknowledge: bool = False,
    ) -> None:
        outputs = items.outputs(call, self._mask(text), image, pictures, acknowledge=acknowledge)
        self.state.chain = self.chain.answered(call, outputs)

    def close_calls(self, why: str) -> None:
        """Gives every open call an output, without which the thread's next request would be refused."""
        for call in self.chain.calls:
            self.answer(call, f"{items.NO_RESULT} {why}")

    # Who and what has had a part in it

    def note_influence(self, *people: str) -> None:
        self.state.influenced_by = (*sorted({*self.state.influenced_by, *people}),)

    def note_grants(self, grants: Iterable[str]) -> None:
        self.state.grants = sorted(grants)

    def draw_on(self, grants: Sequence[str], person: str, *, private: bool) -> None:
        """Records that a tool's result has entered the chain by these grants of this person's."""
        state = self.state
        state.read_private |= private
        if grants:
            state.chain = self.chain.model_copy(update={"drawn_on": sorted({*self.chain.drawn_on, *grants})})
            state.used_by = state.used_by | {person: sorted({*state.used_by.get(person, ()), *grants})}

    def note_context(self, text: str, until: float, unread: Unread | None) -> None:
        self._context = text
        self.state.context_until, self.state.unread = max(self.state.context_until, until), unread

    def note_passages(self, sources: Iterable[Source]) -> None:
        new = {mark_of(source): source for source in sources}
        old = [each for each in self.state.passages.items() if each[0] not in new]
        self.state.passages = dict([*old, *new.items()][-_KEPT_PASSAGES:])

    def note_attachments(self, oldest_first: Iterable[Attachment]) -> None:
        """Keeps each person's newest, so that a colleague's files never take the place of the asker's."""
        files = [*self.state.attachments, *oldest_first]
        by = [file.posted_by for file in files]
        self.state.attachments = [
            file for at, file in enumerate(files) if by[at:].count(file.posted_by) <= _KEPT_ATTACHMENTS
        ]

    def wait_for(self, approval_id: str | None) -> None:
        self.state.approval = approval_id

    def wait_for_sign_in(self, person: str) -> None:
        self.state.signing_in = self.state.signing_in | {person: self._progress.task.asked}

    def end_sign_in(self, person: str) -> str | None:
        """Takes out the request that waited for this person, if there is one."""
        return self.state.signing_in.pop(person, None)

    def set_mode(self, mode: Literal["think", "quick"]) -> None:
        self.state.mode = mode

    def halt(self) -> None:
        self.state.halted = True

    # The items that the provider does not keep

    async def earlier(self) -> list[Item]:
        """The items up to the head of a replayed chain. If they are damaged, the chain is rebuilt and has none."""
        past = self.chain.past
        stored = await self._turns.chain_items(self.state.thread.id) if past.stored else []
        with suppress(ValueError, TypeError):
            if len(stored) >= past.stored:
                batches = (*map(json.loads, stored[: past.stored]), *past.fresh)
                return [item for batch in batches for item in batch]
        await self.rebuild("chain_lost")
        return []

    def take_fresh(self) -> Past:
        """Returns the chain's past as it was. Its fresh batches count as stored from now on."""
        if (past := self.chain.past).fresh:
            self.state.chain = self.chain.model_copy(
                update={"past": Past(stored=past.stored + len(past.fresh))}
            )
        return past

    # New chains

    async def transcript(self) -> list[Item]:
        state = self.state
        turns = await self._turns.transcript(
            state.thread.id, after=state.since, before=self._turn_id, most=_TRANSCRIPT_TURNS
        )
        kept = ((said, answer) for said, answer in turns if items.digest(said) not in state.refused)
        return transcript_of(kept, state.summary, self._mask)

    async def transcript_text(self) -> str:
        texts = (item["content"] for item in await self.transcript())
        return "\n\n".join(
            f"Assistant: {text}" if isinstance(text, str) else text[0]["text"] for text in texts
        )

    def keep_summary(self, summary: str) -> None:
        """Puts a summary in the place of the earlier turns, for the next rebuild."""
        self.state.summary, self.state.since = summary, self._turn_id - 1

    async def rebuild(self, reason: str) -> None:
        """Starts a chain from the transcript. Call outputs are left behind: it has no calls for them to answer."""
        progress, waiting = self._progress, items.visuals(self.chain.unsent)
        new = await self.transcript()
        if progress.prompt_text:
            new.append(items.user(progress.prompt_text, () if reason == "images" else waiting))
        if progress.tool_steps or progress.answer:
            new.append(items.assistant(paragraphs(progress.answer, "; ".join(progress.tool_steps))))
            new.append(items.developer("Your latest steps are lost from view. Look again before you go on."))
        self.state.chain, self.state.erased = Chain(unsent=new), False
        self.state.passages = {}
        progress.rebuilt_for.append(reason)
        self._note_new_chain(reason)

    def reset(self, reason: str, **changes: object) -> None:
        """Forgets the conversation, except for what this turn was asked, and who had a part in that."""
        progress, influenced_by = self._progress, self.state.influenced_by
        self.state = self.state.emptied(since=self._turn_id - 1, **changes)
        progress.answer, progress.tool_steps = "", []
        self._note_new_chain(reason)
        if progress.prompt_text:
            self.state.chain = Chain(unsent=[items.user(progress.prompt_text)])
            self.note_influence(*influenced_by)

    def adopt(self, pending: ThreadState) -> None:
        """Goes on from the state that this turn built while it had no thread."""
        self.state = pending.model_copy(
            update=self.state.survivors | {"halted": self.state.halted or pending.halted}
        )

    def absorb(self, pending: ThreadState) -> None:
        """Keeps the thread's own chain, and tells it what this turn found while it had no thread."""
        progress, state = self._progress, self.state
        found = [items.assistant(progress.answer)] if progress.answer else []
        state.chain = self.chain.with_items(items.user(progress.prompt_text), *found)
        state.repeats = [*state.repeats, items.digest(progress.prompt_text)]
        state.read_private |= pending.read_private
        self.note_grants({*state.grants, *pending.grants})
        self.note_influence(*pending.influenced_by)

    def _note_new_chain(self, reason: str) -> None:
        metrics.NEW_CHAINS.labels(reason).inc()
        self._log.event("new_chain", reason)
