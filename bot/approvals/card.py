"""An approval as a card that reads well on a phone. It is always built anew from what is stored."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from bot.approvals.approval import Approval
from bot.approvals.changes import change_text, is_short
from bot.cards import MAX_CARD_CHARS, MAX_FIELDS, MAX_LABEL_CHARS, MAX_VALUE_CHARS, Button, Card, CardField
from bot.markup.text import DATE_TIME, clock, cut, one_line, visible
from bot.tools.executor import Description, Executor, Receipt
from bot.tools.toolset import Change, Row
from bot.words import Words

_MAX_DETAILS = 10
_DETAIL_CHARS = 900
_SHORTEST_ADDRESS = 60
# What the lead, the note and the small print leave for the fields.
_FIELD_CHARS = MAX_CARD_CHARS - _DETAIL_CHARS - 1900


def describe(approval: Approval, executor: Executor, words: Words) -> Description:
    """What Approve sends: the action as its executor describes it, or the calls that were flagged."""
    if approval.request.flagged is None:
        return _with_changes(executor.describe(approval.action, words), approval.action.changes, words)
    calls = approval.request.flagged.chain.calls
    checks = (check for call in calls for check in call.safety_checks)
    steps = (step for call in calls for step in call.actions)
    return Description(
        names=[],
        parts=[(words("approval.warning"), str(each.get("message") or each.get("code"))) for each in checks],
        fields=[(words("approval.action"), json.dumps(step, ensure_ascii=False)) for step in steps],
    )


def _with_changes(rows: Description, first: Sequence[Change], words: Words) -> Description:
    """Turns the changes into the first fields. A diff shows part of a text, so the whole joins the folded rows."""
    changes, empty = [*first, *rows.changes], words("approval.empty")
    whole = [
        (words("approval.in_full", label=each.label), each.new) for each in rows.changes if not is_short(each)
    ]
    # Only a diff begins with a line break, or a value could pass for lines that are removed.
    others = [
        (label, f"↵{value}" if value.startswith(("\n", "\r\n")) else value) for label, value in rows.fields
    ]
    return replace(
        rows,
        changes=(),
        fields=[*((each.label, change_text(each, empty)) for each in changes), *others],
        unchanged=[*rows.unchanged, *whole],
    )


def card_of(approval: Approval, executor: Executor) -> Card:
    request, words = approval.request, Words(approval.request.locale)
    name, site = one_line(request.requester.name, 60), one_line(approval.action.target, 40)
    asked, described = one_line(request.task.asked, 300), describe(approval, executor, words)
    content = _content(described, words)
    folded = sum(row.folded for row in content.details)
    lead = [
        words("approval.asked", name=name, asked=asked),
        described.account or words("approval.account", site=site, name=name),
    ]
    if request.task.sent:
        lead.append(words("approval.already_sent", sent=cut("; ".join(reversed(request.task.sent)), 200)))
    is_open, note = approval.state == "open", status_text(approval, words)
    title = "approval.title_flagged" if request.flagged else "approval.title"
    return Card(
        id=approval.id,
        summary=words("approval.summary", name=name, site=site, asked=cut(asked, 120)) if is_open else note,
        title=words(title if is_open else "approval.title_closed", site=site),
        notify=request.notify if is_open else (),
        lead=(*lead, *described.lead, *content.left_out),
        fields=content.fields,
        details=content.details,
        fold=words("approval.fold", count=folded) if folded else "",
        note=note,
        reason_label=words("approval.reason") if is_open else "",
        buttons=tuple(_buttons(approval.state, described, words)),
        asker=request.requester.id,
    )


def _buttons(state: str, described: Description, words: Words) -> Iterator[Button]:
    if state == "open":
        yield Button(action="approve", label=words("approval.approve"), style="primary")
        yield Button(action="deny", label=words("approval.deny"), style="danger")
        if described.can_block:
            yield Button(action="silence", label=words("approval.silence"))
        yield Button(action="withdraw", label=words("approval.withdraw"))
    elif state == "expired":
        yield Button(action="again", label=words("approval.again"))


def expiry_time(approval: Approval) -> str:
    return clock(approval.expires_at, approval.request.timezone, DATE_TIME)


def status_text(approval: Approval, words: Words) -> str:
    """Where the approval stands, in a sentence of plain text."""
    decision, outcome, state = approval.decision, approval.outcome, approval.state
    approved_by = approval.panel.approved_by if state == "open" else ()
    key = {
        "open": "open_in_part"
        if approved_by
        else "open_for_several"
        if approval.panel.required > 1
        else "open",
        "claimed": "approved",
        "denied": "denied_for_good" if decision.stop_asking else "denied",
        "sent": "done" if all(receipt.answer == "done" for receipt in outcome.deliveries) else "sent",
        "withdrawn": f"withdrawn_{decision.cause}",
        "not_sent": f"not_sent_{outcome.cause or 'failed'}",
    }
    if approval.request.flagged and outcome.cause != "not_allowed":
        state = {"sent": "ran", "not_sent": "not_run", "unknown": "maybe_run"}.get(state, state)
    elif state == "sent" and any(receipt.state != "sent" for receipt in outcome.deliveries):
        state = "sent_in_part"
    sentence = words(
        f"approval.{key.get(state, state)}",
        name=", ".join(one_line(each.name, 60) for each in (approved_by or decision.approvers)),
        count=approval.panel.required,
        time=expiry_time(approval),
        answers=cut(", ".join(receipt_text(receipt, words) for receipt in outcome.deliveries), 200),
    )
    reason = one_line(decision.reason, MAX_VALUE_CHARS) if approval.state == "denied" else ""
    return f"{sentence} {words('approval.because', reason=reason)}" if reason else sentence


def receipt_text(receipt: Receipt, words: Words) -> str:
    if receipt.answer:
        return words(f"approval.answer_{receipt.answer}")
    if receipt.state != "sent" or receipt.status is None:
        return words("approval.unsent_part" if receipt.state == "not_sent" else "approval.no_answer")
    return f"HTTP {receipt.status}" + (f" → {one_line(receipt.location, 100)}" if receipt.location else "")


class _Content(NamedTuple):
    fields: tuple[CardField, ...]
    details: tuple[CardField, ...]
    left_out: list[str]
    """Sentences that count what does not fit. Empty if the card is whole."""


def _content(rows: Description, words: Words) -> _Content:
    empty = words("approval.empty")
    share = max(_FIELD_CHARS // max(len(rows.parts), 1) - 15, _SHORTEST_ADDRESS)
    parts = [(label, _shortened(address, share)) for label, address in rows.parts]
    shown = [*parts, *rows.fields]
    fitted, all_fields = _fit([*shown, *rows.unchanged], MAX_FIELDS, _FIELD_CHARS, empty)
    fields = fitted[: len(shown)]
    unnamed = max(len(parts) - len(fields), 0)
    details, all_details = _fit([*rows.details], 0 if unnamed else _MAX_DETAILS, _DETAIL_CHARS, empty)
    details = (*(row.model_copy(update={"folded": True}) for row in fitted[len(shown) :]), *details)
    if all_fields and all_details and parts == [*rows.parts]:
        return _Content(fields, details, [])
    others = len(shown) + len(rows.unchanged) + len(rows.details) - len(fields) - len(details) - unnamed
    left_out = [
        words("approval.requests_left_out", count=unnamed, total=len(parts)) if unnamed else "",
        words("approval.rows_left_out", count=others) if others else "",
        words("approval.cut"),
    ]
    return _Content(fields, details, [" ".join(filter(None, left_out))])


def _shortened(address: str, most: int) -> str:
    """Shortens an address: the query goes first, then the middle, as a path's end tells requests apart."""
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


def whole_text(approval: Approval, executor: Executor) -> str | None:
    """All that Approve sends, secrets masked, if the card cannot show it all."""
    words = Words(approval.request.locale)
    rows = describe(approval, executor, words)
    if not _content(rows, words).left_out:
        return None
    lines = [
        f"{label}: {value}" for label, value in (*rows.parts, *rows.fields, *rows.unchanged, *rows.details)
    ]
    return visible("\n".join([*lines, "", *rows.raw]))
