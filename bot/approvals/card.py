"""An approval as a card that reads well on a phone. It is always built anew from what is stored."""

import json
from collections import Counter
from collections.abc import Iterator
from urllib.parse import urlsplit

from bot.approvals.states import Approval, Question
from bot.cards import MAX_CARD_CHARS, MAX_FIELDS, MAX_LABEL_CHARS, MAX_VALUE_CHARS, Button, Card, CardField
from bot.text import clock, cut, one_line, visible
from bot.words import Words
from sandbox.wire import Delivery, HeldRequest

_MAX_DETAILS = 10
_DETAIL_CHARS = 900
# What the lead, the note and the small print leave for the fields.
_FIELD_CHARS = MAX_CARD_CHARS - _DETAIL_CHARS - 1500


def request_line(request: HeldRequest) -> str:
    return one_line(f"{request.method} {urlsplit(request.url).path}", 80)


def card_of(approval: Approval) -> Card:
    question, words = approval.question, Words(approval.question.locale)
    name, site = one_line(question.requester.name, 60), one_line(approval.site, 40)
    asked = one_line(question.task.asked, 300)
    fields, details, whole = _content(question, words)
    lead = [words("approval.asked", name=name, asked=asked), words("approval.account", site=site, name=name)]
    if question.task.sent:
        lead.append(words("approval.already_sent", sent=cut("; ".join(reversed(question.task.sent)), 200)))
    if question.hold and question.hold.dialog:
        lead.append(words("approval.dialog", text=one_line(question.hold.dialog, 200)))
    if not whole:
        lead.append(words("approval.cut"))
    is_open, note = approval.state == "open", standing(approval, words)
    title = "approval.title" if question.hold else "approval.title_flagged"
    return Card(
        id=approval.id,
        summary=words("approval.summary", name=name, site=site, asked=cut(asked, 120)) if is_open else note,
        title=words(title if is_open else "approval.title_closed", site=site),
        notify=question.notify if is_open else (),
        lead=tuple(lead),
        fields=fields,
        details=details,
        note=note,
        reason_label=words("approval.reason") if is_open else "",
        buttons=tuple(_buttons(approval, words)),
    )


def _buttons(approval: Approval, words: Words) -> Iterator[Button]:
    if approval.state == "open":
        yield Button(action="approve", label=words("approval.approve"), style="primary")
        yield Button(action="deny", label=words("approval.deny"), style="danger")
        if approval.question.hold:
            yield Button(action="silence", label=words("approval.silence"))
        yield Button(action="withdraw", label=words("approval.withdraw"))
    elif approval.state == "expired":
        yield Button(action="again", label=words("approval.again"))


def standing(approval: Approval, words: Words) -> str:
    """Where the approval stands, in a sentence of plain text."""
    decision, outcome, state = approval.decision, approval.outcome, approval.state
    key = {
        "claimed": "approved",
        "withdrawn": f"withdrawn_{decision.cause}",
        "not_sent": f"not_sent_{outcome.cause}",
    }
    if state == "sent" and approval.question.flagged:
        state = "ran"
    elif state == "sent" and any(delivery.state != "sent" for delivery in outcome.deliveries):
        state = "sent_in_part"
    sentence = words(
        f"approval.{key.get(state, state)}",
        name=one_line(decision.by.name, 60) if decision.by else "",
        time=clock(approval.expires_at, approval.question.timezone),
        answers=cut(", ".join(site_answer(delivery, words) for delivery in outcome.deliveries), 200),
    )
    reason = one_line(decision.reason, 200)
    return f"{sentence} {words('approval.because', reason=reason)}" if reason else sentence


def site_answer(delivery: Delivery, words: Words) -> str:
    if delivery.state != "sent" or delivery.status is None:
        return words("approval.unsent_part" if delivery.state == "not_sent" else "approval.no_answer")
    return f"HTTP {delivery.status}" + (f" → {one_line(delivery.location, 100)}" if delivery.location else "")


def _rows(question: Question, words: Words) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    fields: list[tuple[str, str]] = []
    details: list[tuple[str, str]] = []
    for call in question.flagged.chain.calls if question.flagged else ():
        fields += [
            (words("approval.warning"), str(c.get("message") or c.get("code"))) for c in call.safety_checks
        ]
        details += [
            (words("approval.action"), json.dumps(action, ensure_ascii=False)) for action in call.actions
        ]
    requests = question.hold.requests if question.hold else []
    for number, request in enumerate(requests, 1):
        mark = f"{number}. " if len(requests) > 1 else ""
        shown_first = sorted(request.fields, key=lambda field: field.hidden)
        labelled = Counter(label for label, _ in {(field.label, field.name) for field in request.fields})
        fields += [
            (
                mark + (f"{field.label} ({field.name})" if labelled[field.label] > 1 else field.label),
                words("approval.left_out") if field.left_out else field.value,
            )
            for field in shown_first
        ]
        if request.body and not request.fields:
            fields.append((mark + words("approval.body"), request.body))
        details += [(mark + request.method, request.url), *request.headers.items()]
        # A label is the page's word for a field, and the name is what the site is sent.
        if any(field.label != field.name for field in shown_first):
            names = dict.fromkeys(field.name for field in shown_first)
            details.append((mark + words("approval.names"), ", ".join(names)))
    return fields, details


def _content(question: Question, words: Words) -> tuple[tuple[CardField, ...], tuple[CardField, ...], bool]:
    rows, small_rows = _rows(question, words)
    empty = words("approval.empty")
    fields, all_fields = _fit(rows, MAX_FIELDS, _FIELD_CHARS, empty)
    details, all_details = _fit(small_rows, _MAX_DETAILS, _DETAIL_CHARS, empty)
    return fields, details, all_fields and all_details


def _fit(rows: list[tuple[str, str]], most: int, room: int, empty: str) -> tuple[tuple[CardField, ...], bool]:
    """As many rows as fit, and whether that is all of them, uncut."""
    kept: list[CardField] = []
    whole = len(rows) <= most
    for label, value in rows[:most]:
        whole = whole and len(value) <= MAX_VALUE_CHARS and len(label) <= MAX_LABEL_CHARS
        field = CardField(
            label=one_line(label, MAX_LABEL_CHARS) or empty,
            value=visible(cut(value, MAX_VALUE_CHARS)) if value.strip() else empty,
        )
        room -= len(field.label) + len(field.value)
        if room < 0:
            return tuple(kept), False
        kept.append(field)
    return tuple(kept), whole


def whole_text(question: Question) -> str | None:
    """All that was held, secrets masked, if the card cannot show it all."""
    words = Words(question.locale)
    if _content(question, words)[2]:
        return None
    fields, details = _rows(question, words)
    bodies = [request.body for request in question.hold.requests if request.fields] if question.hold else []
    return visible("\n".join([*(f"{label}: {value}" for label, value in details + fields), "", *bodies]))
