"""Posts a firing's title, under which its thread then goes on."""

import asyncio
import time
from functools import partial

import structlog

from bot.cards import Card
from bot.markup.markdown import literal
from bot.markup.text import paragraphs
from bot.platform import PlatformError, Throttled, Unavailable
from bot.state.firing import Firing
from bot.turn.turn import Turn
from bot.values import Thread
from storage.automations import AutomationStore
from storage.database import retry_while_down

log = structlog.get_logger()

_TITLES_IN_HEADING = 10
_LISTED_CHARS = 30_000
_PATIENCE = 300
_RETRY_SECONDS = 2


async def open_thread(store: AutomationStore, turn: Turn, firing: Firing) -> Thread:
    """Posts the title, waiting out a short outage, and returns its thread. Raises `PlatformError`."""
    gives_up = time.monotonic() + _PATIENCE
    while True:
        try:
            return firing.under or await _post_title(store, turn, firing)
        except (Throttled, Unavailable):
            if time.monotonic() > gives_up:
                raise
            await asyncio.sleep(_RETRY_SECONDS)


async def _post_title(store: AutomationStore, turn: Turn, firing: Firing) -> Thread:
    now, scope = time.time(), turn.scope
    lead = (*filter(None, [firing.note]), *(f"• {title}" for title in firing.titles[:_TITLES_IN_HEADING]))
    known = await store.threads_of(firing.automation, firing.thread_keys, now) if firing.thread_keys else {}
    thread = None
    if firing.one_thread and known:
        card = Card(id=f"firing:{turn.id}", summary=firing.title, title=firing.title, lead=lead)
        thread = await _post_under(turn, Thread.model_validate_json(known[firing.thread_keys[0]]), card)
        known = {}
    thread = thread or await scope.platform.open_thread(
        scope.thread.channel, "\n".join([firing.title, *lead])
    )
    # An alert that has a thread of its own keeps it, though this repeat of it was merged with others.
    if keys := {*firing.thread_keys} - {*known}:
        until = now + firing.thread_hours * 3600
        # To start the step over would post the title again.
        await retry_while_down(
            partial(store.keep_thread, firing.automation, keys, thread.model_dump_json(), until)
        )
    return thread


async def _post_under(turn: Turn, thread: Thread, card: Card) -> Thread | None:
    """Posts the title in an earlier firing's thread. None if that takes no more, as when it has been deleted."""
    try:
        return (await turn.scope.platform.show_card(thread, card)).thread
    except (Throttled, Unavailable):
        raise
    except PlatformError as error:
        log.warning("an alert's thread is closed, so it gets a new one", error=str(error))
        return None


def preface(turn: Turn, firing: Firing) -> str:
    """Lists what the title had no room for. It stands before the answer, and needs no model."""
    words, titles = turn.scope.words, firing.titles[0 if firing.under else _TITLES_IN_HEADING :]
    lines: list[str] = []
    room = _LISTED_CHARS
    for title in titles:
        if (room := room - len(title)) < 0:
            lines.append(words("automations.more_titles", count=len(titles) - len(lines), turn=turn.id))
            break
        lines.append(f"- {literal(title)}")
    heading = firing.note if firing.under else words("automations.also_merged") if lines else ""
    return paragraphs(heading, "\n".join(lines))
