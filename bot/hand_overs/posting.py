"""Keeps the cards in chat equal to what is stored, through outages and restarts, and chases a case once."""

from collections.abc import Awaitable
from dataclasses import replace

import structlog

from bot.cards import Card, Posted
from bot.hand_overs.hand_over import HandOver
from bot.markup.markdown import literal
from bot.platform import PlatformError, Throttled, Unavailable
from bot.reply.platforms import Platforms
from bot.values import Thread
from bot.words import Words
from storage.hand_overs import LIVE, HandOverStore

log = structlog.get_logger()

_OUTAGE_PAUSE_SECONDS = 15


class CardPoster:
    def __init__(self, store: HandOverStore, platforms: Platforms) -> None:
        self._store, self._platforms = store, platforms

    async def step(self) -> None:
        for it in map(HandOver.of, await self._store.due()):
            if it.request.thread.platform not in self._platforms:
                continue
            if await self._store.lease(it.id):
                await self.draw(it.id)
            elif await self._store.claim_chase(it.id):
                await self._chase(it)

    async def draw(self, name: str) -> None:
        """Posts or redraws the cards of a hand-over whose lease the caller holds, and ends the lease."""
        if (row := await self._store.get(name)) is None:
            return
        try:
            await self._draw(HandOver.of(row))
        except (Throttled, Unavailable) as error:
            log.warning("a hand-over's cards wait for their platform", error=str(error))
            await self._store.release(name, pause=_OUTAGE_PAUSE_SECONDS)
        else:
            await self._store.release(name, drawn=row.state)

    async def _draw(self, it: HandOver) -> None:
        request, is_live = it.request, it.state in LIVE
        if where := it.cards.own or (request.thread if is_live else None):
            shown = await self._show(it, where, it.card(own=True))
            if isinstance(shown, Posted):
                it = await self._keep(it, own=shown)
            elif not it.cards.own:
                return await self._fail(it, shown)
        error = ""
        for to in request.to:
            if place := it.cards.desk.get(to) or (to if it.state == "open" else None):
                shown = await self._show(it, place, it.card(own=False))
                if isinstance(shown, Posted):
                    it = await self._keep(it, desk=it.cards.desk | {to: shown})
                else:
                    error = shown
        if error and not it.cards.desk:
            await self._fail(it, error)
        elif it.state == "claimed":
            # A changed card notifies nobody.
            key = "hand_over.taken_direct" if request.thread.kind == "direct" else "hand_over.taken"
            text = Words(request.asker_locale)(key, helper=literal(it.helper))
            await _if_possible(self._platforms.post(request.thread, text, it.turn_id, request.asker_locale))
        return None

    async def _show(self, it: HandOver, where: str | Thread | Posted, card: Card) -> Posted | str:
        """Where the card is, or why it cannot be there. Raises in an outage."""
        try:
            return await self._platforms[it.request.thread.platform].show_card(where, card)
        except (Throttled, Unavailable):
            raise
        except PlatformError as error:
            log.error("a hand-over's card was not delivered", error=str(error))
            return str(error)

    async def _keep(self, it: HandOver, **changes: object) -> HandOver:
        if (cards := it.cards.model_copy(update=changes)) != it.cards:
            await self._store.keep_cards(it.id, cards.model_dump_json())
        return replace(it, cards=cards)

    async def _fail(self, it: HandOver, error: str) -> None:
        await self._keep(it, error=error)
        await self._store.move(it.id, LIVE, it.entry("failed"), state="failed")

    async def _chase(self, it: HandOver) -> None:
        platform = self._platforms[it.request.thread.platform]
        # In a channel it is a new message, since a reply under the card would reach nobody.
        cards: list[tuple[str | Thread, Posted]] = [*it.cards.desk.items()]
        if it.cards.own and not it.request.to:
            cards.append((it.request.thread, it.cards.own))
        errors = [await _if_possible(platform.show_card(to, it.reminder(posted))) for to, posted in cards]
        if all(errors) and any(isinstance(error, Throttled | Unavailable) for error in errors):
            await self._store.chase_later(it.id, _OUTAGE_PAUSE_SECONDS)


async def _if_possible(posting: Awaitable[object]) -> PlatformError | None:
    """Returns why it was not delivered."""
    try:
        await posting
    except PlatformError as error:
        log.warning("a word on a hand-over was not delivered", error=str(error))
        return error
    return None
