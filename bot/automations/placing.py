"""Gives a firing its thread.

A firing's turn starts in the automation's lane, where firings go one at a time and nothing is shown. It moves
to a real thread at once, or, if it may stay quiet, when it has something to say or to ask.
"""

import asyncio
import time
from functools import partial

import structlog

from bot.automations import pausing
from bot.automations.values import Firing
from bot.cards import Card
from bot.chain import items
from bot.inputs import Fired
from bot.platform import Gone, PlatformError, Throttled, Unavailable
from bot.reply.markdown import literal
from bot.turn.restart import close_browser, start_empty
from bot.turn.run import Run, paragraphs
from bot.turn.state import Progress, ThreadState
from bot.values import Thread
from storage.database import patiently

log = structlog.get_logger()

_TITLES_IN_HEADING = 10
_LISTED_CHARS = 30_000
_PATIENCE = 300
_RETRY_SECONDS = 2
_PUT_BACK_SECONDS = 60
_REFUSED_SECONDS = 15 * 60
"""A refusal may be a passing fault. It may also be one call's own, which must not block the others for ever."""


def _firing_of(run: Run) -> Firing:
    assert isinstance(run.input, Fired), "only a firing runs in a lane"
    return run.input.firing


async def place(run: Run) -> None:
    """Posts the title, and moves the turn under it when this step ends. Raises `PlatformError`."""
    firing = _firing_of(run)
    run.move_to(firing.under or await _post_patiently(run, firing))


async def place_or_fail(run: Run) -> None:
    try:
        await place(run)
    except PlatformError as error:
        await _undelivered(run, _firing_of(run), error)


async def _post_patiently(run: Run, firing: Firing) -> Thread:
    gives_up = time.monotonic() + _PATIENCE
    while True:
        try:
            return await _post_title(run, firing)
        except (Throttled, Unavailable):
            if time.monotonic() > gives_up:
                raise
            await asyncio.sleep(_RETRY_SECONDS)


async def _post_title(run: Run, firing: Firing) -> Thread:
    store, now = run.core.store.automations, time.time()
    lead = (*filter(None, [firing.note]), *(f"• {title}" for title in firing.titles[:_TITLES_IN_HEADING]))
    known = await store.threads_of(firing.automation, firing.thread_keys, now) if firing.thread_keys else {}
    thread = None
    if firing.one_thread and known:
        card = Card(id=f"firing:{run.id}", summary=firing.title, title=firing.title, lead=lead)
        thread, known = (
            await _post_under(run, Thread.model_validate_json(known[firing.thread_keys[0]]), card),
            {},
        )
    thread = thread or await run.platform.open_thread(run.thread.channel, "\n".join([firing.title, *lead]))
    # An alert that has a thread of its own keeps it, though this repeat of it was merged with others.
    if keys := {*firing.thread_keys} - {*known}:
        until = now + firing.thread_hours * 3600
        # To start the step over would post the title again.
        await patiently(partial(store.keep_thread, firing.automation, keys, thread.model_dump_json(), until))
    return thread


async def _post_under(run: Run, thread: Thread, card: Card) -> Thread | None:
    """None if the thread takes no more, as when someone has deleted it."""
    try:
        return (await run.platform.show_card(thread, card)).thread
    except (Throttled, Unavailable):
        raise
    except PlatformError as error:
        log.warning("an alert's thread is closed, so it gets a new one", error=str(error))
        return None


def _preface(run: Run, firing: Firing) -> str:
    """What the title had no room for. It stands before the answer, so it needs no model either."""
    titles = firing.titles[0 if firing.under else _TITLES_IN_HEADING :]
    lines: list[str] = []
    room = _LISTED_CHARS
    for title in titles:
        if (room := room - len(title)) < 0:
            lines.append(run.words("automations.more_titles", count=len(titles) - len(lines), turn=run.id))
            break
        lines.append(f"- {literal(title)}")
    heading = firing.note if firing.under else run.words("automations.also_merged") if lines else ""
    return paragraphs(heading, "\n".join(lines))


async def _undelivered(run: Run, firing: Firing, error: PlatformError) -> None:
    log.error("a firing was not delivered", automation=firing.automation, error=str(error))
    store, now = run.core.store.automations, time.time()
    # A title that got no id is there to read, and would be repeated every minute.
    if firing.triggers and str(error) != "no_message_id":
        since = 0 if isinstance(error, Gone | Throttled | Unavailable) else now - _REFUSED_SECONDS
        await store.put_back(firing.automation, run.id, now + _PUT_BACK_SECONDS, since=since)
    if isinstance(error, Gone):
        await pausing.change(run.core, firing.automation, "left")
    run.progress.text = ""
    run.end("failed", f"not delivered: {error}")


async def arrive(run: Run, carried: ThreadState) -> None:
    """The first step in the real thread, which takes over what the lane has built."""
    progress = run.progress
    progress.carried = None
    await pausing.change(run.core, _firing_of(run).automation, None)
    if progress.steps and run.thread.external and not carried.thread.external:
        # Only the post has shown that outsiders read here. What was found without knowing that is thrown away.
        own, run.state = run.state, carried
        await close_browser(run)
        run.state, run.progress = own, Progress(cost=progress.cost)
    elif progress.said:
        await _adopt(run, carried)
    run.progress.text = paragraphs(_preface(run, _firing_of(run)), run.progress.text)


async def _adopt(run: Run, carried: ThreadState) -> None:
    progress, state = run.progress, run.state
    if state.chain.head or state.chain.unsent:
        if progress.phase == "finish" and carried.approval is None:
            # The thread keeps its own chain, and learns what was found.
            found = [items.assistant(progress.answer)] if progress.answer else []
            state.chain = state.chain.with_items(items.user(progress.said), *found)
            state.reach = sorted({*state.reach, *carried.reach})
            state.note_steering(*carried.steered_by)
            state.saw_page |= carried.saw_page
            return
        # Work in a site can go on only in its own chain and browser.
        await start_empty(run, "automation")
    own = {"thread": run.thread, "heard_until": state.heard_until, "halted": state.halted or carried.halted}
    run.state = carried.model_copy(update=own)
