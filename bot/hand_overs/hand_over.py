"""A hand-over as it is stored, and its cards."""

from dataclasses import dataclass
from typing import Self

from bot.cards import Button, Card, CardField, Posted
from bot.markup.text import one_line
from bot.values import Locale, Person, Thread, Value
from bot.words import Words
from storage.hand_overs import StoredHandOver
from storage.records import AuditEntry

PREFIX = "hand_over:"
"""Starts the id of a hand-over, which is its cards' id too."""
HOUR = 3600


class HandOverRequest(Value):
    thread: Thread
    asker: Person
    question: int | None
    """The turn of the question that the bot did not settle."""
    summary: tuple[CardField, ...]
    to: tuple[str, ...]
    """The channels or people that get a card. Empty if the card in the thread is the help desk's too."""
    notify: tuple[str, ...]
    asker_locale: Locale
    desk_locale: Locale


class PostedCards(Value):
    own: Posted | None = None
    """In the asker's thread."""
    desk: dict[str, Posted] = {}
    error: str = ""
    """Why nobody could be told."""


@dataclass(frozen=True)
class HandOver:
    id: str
    turn_id: int
    state: str
    helper: str
    """The name of whoever claimed or closed it."""
    request: HandOverRequest
    cards: PostedCards

    @classmethod
    def of(cls, row: StoredHandOver) -> Self:
        request, cards = (
            HandOverRequest.model_validate_json(row.request),
            PostedCards.model_validate_json(row.cards),
        )
        return cls(row.id, row.turn_id, row.state, one_line(row.helper_name, 60), request, cards)

    def entry(self, state: str, by: Person | None = None) -> AuditEntry:
        asker = self.request.asker
        detail = {"requester": asker.id}
        return AuditEntry(
            f"hand_over_{state}", (by or asker).id, self.request.thread.id, self.turn_id, detail
        )

    def card(self, *, own: bool) -> Card:
        """The card in the asker's thread, or else the help desk's."""
        request, state = self.request, self.state
        words, name = (
            Words(request.asker_locale if own else request.desk_locale),
            one_line(request.asker.name, 60),
        )
        for_desk = not (own and request.to)
        title = words("hand_over.title_proposed" if state == "proposed" else "hand_over.title", name=name)
        actions = {
            "share": state == "proposed",
            "claim": for_desk and state == "open",
            "close": for_desk and state == "claimed",
            "withdraw": own and state in ("proposed", "open", "claimed"),
        }
        # No helper can open a direct message.
        is_direct = request.thread.kind == "direct"
        link = None if own or is_direct or not self.cards.own else self.cards.own.link
        return Card(
            id=self.id,
            summary=title,
            title=title,
            notify=request.notify if for_desk and state == "open" else (),
            lead=(words("hand_over.write_to", name=name),) if is_direct and not own else (),
            fields=request.summary,
            link=(words("hand_over.open_thread"), link) if link else None,
            note=words(f"hand_over.is_{state}", helper=self.helper, name=name, code=self.cards.error),
            buttons=tuple(
                Button(
                    action=action,
                    label=words(f"hand_over.button_{action}"),
                    style="plain" if action == "withdraw" else "primary",
                )
                for action, is_shown in actions.items()
                if is_shown
            ),
            asker=request.asker.id,
        )

    def reminder(self, about: Posted) -> Card:
        words, name = Words(self.request.desk_locale), one_line(self.request.asker.name, 60)
        title = words("hand_over.reminder", name=name)
        return Card(
            id=f"reminder:{self.id}",
            summary=title,
            title=title,
            notify=self.request.notify,
            link=(words("hand_over.open_card"), about.link) if about.link else None,
        )
