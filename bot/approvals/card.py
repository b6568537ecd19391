"""An approval as a card that reads well on a phone. It is always built anew from what is stored."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

from bot.approvals.states import Approval, Question
from bot.cards import MAX_CARD_CHARS, MAX_FIELDS, MAX_LABEL_CHARS, MAX_VALUE_CHARS, Button, Card, CardField
from bot.text import DATE_TIME, clock, cut, one_line, visible
from bot.words import Words
from sandbox.wire import MASK, Delivery, HeldRequest

_MAX_DETAILS = 10
_DETAIL_CHARS = 900
_SHORTEST_ADDRESS = 60
# What the lead, the note and the small print leave for the fields.
_FIELD_CHARS = MAX_CARD_CHARS - _DETAIL_CHARS - 1900


def request_line(request: HeldRequest) -> str:
    return one_line(f"{request.method} {urlsplit(request.url).path}", 80)


def card_of(approval: Approval) -> Card:
    question, words = approval.question, Words(approval.question.locale)
    name, site = one_line(question.requester.name, 60), one_line(approval.site, 40)
    asked = one_line(question.task.asked, 300)
    content = _content(question, words)
    lead = [words("approval.asked", name=name, asked=asked), words("approval.account", site=site, name=name)]
    if question.task.sent:
        lead.append(words("approval.already_sent", sent=cut("; ".join(reversed(question.task.sent)), 200)))
    if question.hold and question.hold.dialog:
        lead.append(words("approval.dialog", text=one_line(question.hold.dialog, 200)))
    lead += content.left_out
    is_open, note = approval.state == "open", standing(approval, words)
    title = "approval.title" if question.hold else "approval.title_flagged"
    return Card(
        id=approval.id,
        summary=words("approval.summary", name=name, site=site, asked=cut(asked, 120)) if is_open else note,
        title=words(title if is_open else "approval.title_closed", site=site),
        notify=question.notify if is_open else (),
        lead=tuple(lead),
        fields=content.fields,
        details=content.details,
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
        "denied": "denied_for_good" if decision.stop_asking else "denied",
        "withdrawn": f"withdrawn_{decision.cause}",
        "not_sent": f"not_sent_{outcome.cause}",
    }
    if approval.question.flagged and outcome.cause != "not_allowed":
        state = {"sent": "ran", "not_sent": "not_run", "unknown": "maybe_run"}.get(state, state)
    elif state == "sent" and any(delivery.state != "sent" for delivery in outcome.deliveries):
        state = "sent_in_part"
    sentence = words(
        f"approval.{key.get(state, state)}",
        name=one_line(decision.by.name, 60) if decision.by else "",
        time=clock(approval.expires_at, approval.question.timezone, DATE_TIME),
        answers=cut(", ".join(site_answer(delivery, words) for delivery in outcome.deliveries), 200),
    )
    reason = one_line(decision.reason, MAX_VALUE_CHARS) if approval.state == "denied" else ""
    return f"{sentence} {words('approval.because', reason=reason)}" if reason else sentence


def site_answer(delivery: Delivery, words: Words) -> str:
    if delivery.state != "sent" or delivery.status is None:
        return words("approval.unsent_part" if delivery.state == "not_sent" else "approval.no_answer")
    return f"HTTP {delivery.status}" + (f" → {one_line(delivery.location, 100)}" if delivery.location else "")


Row = tuple[str, str]


class _Rows(NamedTuple):
    """All that Approve sends, most important first."""

    requests: list[Row]
    fields: list[Row]
    details: list[Row]


class _Content(NamedTuple):
    fields: tuple[CardField, ...]
    details: tuple[CardField, ...]
    left_out: list[str]
    """Sentences that count what does not fit. Empty if the card is whole."""


def _rows(question: Question, words: Words) -> _Rows:
    rows = _Rows([], [], [])
    for call in question.flagged.chain.calls if question.flagged else ():
        rows.requests.extend(
            (words("approval.warning"), str(c.get("message") or c.get("code"))) for c in call.safety_checks
        )
        rows.fields.extend(
            (words("approval.action"), json.dumps(action, ensure_ascii=False)) for action in call.actions
        )
    requests = question.hold.requests if question.hold else []
    headers = Counter(header for request in requests for header in request.headers.items())
    rows.details.extend(header for header, count in headers.items() if count == len(requests))
    for number, request in enumerate(requests, 1):
        mark = f"{number}. " if len(requests) > 1 else ""
        rows.requests.append((mark + request.method, request.url))
        rows.fields.extend((mark + label, value) for label, value in _fields(request, words))
        own = [header for header in request.headers.items() if headers[header] < len(requests)]
        rows.details.extend((mark + name, value) for name, value in own)
        # A label is the page's word for a field, and the name is what the site is sent.
        if any(field.label != field.name for field in request.fields):
            names = dict.fromkeys(field.name for field in sorted(request.fields, key=lambda f: f.hidden))
            rows.details.append((mark + words("approval.names"), ", ".join(names)))
    masked = dict.fromkeys(name for name, value in headers if value == MASK)
    details = [row for row in rows.details if row[1] != MASK]
    return rows._replace(
        details=details + [(words("approval.masked_headers"), ", ".join(masked))] * bool(masked)
    )


def _fields(request: HeldRequest, words: Words) -> Iterator[Row]:
    labelled = Counter(label for label, _ in {(field.label, field.name) for field in request.fields})
    for field in sorted(request.fields, key=lambda field: field.hidden):
        # Without a body the fields are the query's, and the address shows all there is to an empty one.
        if request.body or field.value or field.left_out or field.name not in urlsplit(request.url).query:
            label = f"{field.label} ({field.name})" if labelled[field.label] > 1 else field.label
            yield label, words("approval.left_out") if field.left_out else field.value
    if request.body and not request.fields:
        yield words("approval.body"), request.body


def _content(question: Question, words: Words) -> _Content:
    rows, empty = _rows(question, words), words("approval.empty")
    share = max(_FIELD_CHARS // max(len(rows.requests), 1) - 15, _SHORTEST_ADDRESS)
    requests = [(label, _shortened(address, share)) for label, address in rows.requests]
    fields, all_fields = _fit(requests + rows.fields, MAX_FIELDS, _FIELD_CHARS, empty)
    unnamed = max(len(requests) - len(fields), 0)
    details, all_details = _fit(rows.details, 0 if unnamed else _MAX_DETAILS, _DETAIL_CHARS, empty)
    if all_fields and all_details and requests == rows.requests:
        return _Content(fields, details, [])
    others = sum(map(len, rows)) - len(fields) - len(details) - unnamed
    left_out = [
        words("approval.requests_left_out", count=unnamed, total=len(requests)) if unnamed else "",
        words("approval.rows_left_out", count=others) if others else "",
        words("approval.cut"),
    ]
    return _Content(fields, details, [" ".join(filter(None, left_out))])


def _shortened(address: str, most: int) -> str:
    """The query goes first, and then the middle: the end of a path tells one request from another."""
    most = min(most, MAX_VALUE_CHARS)
    if len(address) > most and "?" in address:
        address = f"{address.partition('?')[0]}?…"
    return address if len(address) <= most else f"{address[: most // 2]}…{address[1 - most // 2 :]}"


def _fit(rows: list[Row], most: int, room: int, empty: str) -> tuple[tuple[CardField, ...], bool]:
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
    if not _content(question, words).left_out:
        return None
    lines = [f"{label}: {value}" for rows in _rows(question, words) for label, value in rows]
    bodies = [request.body for request in question.hold.requests if request.fields] if question.hold else []
    return visible("\n".join([*lines, "", *bodies]))
