"""What a request's fields held before: in the JSON that the page read, or in the form as it was loaded.

A field that is taken for unchanged is folded on the card. So whatever is in doubt stays unknown.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import zip_longest

from sandbox.bodies import Field, json_fields
from sandbox.controls import Control, Version, control_for
from sandbox.request import Request

_MAX_ALIGNED_ITEMS = 300
_ABSENT = object()


@dataclass
class Before:
    values: dict[Field, str] = field(default_factory=dict)
    """The old value of each field that is sent, where it is known."""
    removed: list[Field] = field(default_factory=list)


def before_in_form(request: Request, left_out: Sequence[str], controls: Mapping[str, Control]) -> Before:
    """Nothing, unless it is an edit. A blank form's defaults are as new as what was typed into it."""
    sent: dict[str, list[str]] = defaultdict(list, {name: [] for name in left_out})
    for name, value in request.body.fields or []:
        sent[name].append(value)
    before, is_edit = Before(), False
    for name, values in sent.items():
        control, now = control_for(name, controls), _lines(values)
        if (old := _loaded(control.versions, now, request, exact=name in controls)) is None:
            continue
        is_edit |= any(old) and (old != now or not (control.hidden or control.choices))
        fields = [Field(name, value) for value in values or [""]]
        if old == now:
            before.values |= {each: each.value for each in fields}
        elif not values or max(len(old), len(now)) == 1:
            before.values[fields[0]] = ", ".join(old)
        elif control.choices:
            before.values |= {each: each.value if each.value in old else "" for each in fields}
            before.removed += (Field(name, value) for value in old if value not in now)
    return before if is_edit else Before()


def _lines(values: Sequence[str]) -> list[str]:
    return [value.replace("\r\n", "\n") for value in values]


def _loaded(versions: list[Version], now: list[str], request: Request, *, exact: bool) -> list[str] | None:
    """The loaded values of the form that the request is from. Other forms of the page may use the same name."""
    address = request.url.partition("?")[0]
    found = [each for each in versions if _lines(each.now) == now] or [
        # The page is read before each action, and the last one may both type and send.
        each
        for each in versions
        if exact and (each.focused or each.address.partition("#")[0].partition("?")[0] == address)
    ]
    found = [each for each in found if each.loaded != each.now] or found
    if not found or found[0].loaded is None or any(each.loaded != found[0].loaded for each in found):
        return None
    return _lines(found[0].loaded)


def before_in_json(request: Request, documents: Sequence[bytes]) -> Before:
    """Compares with the document that knows most of the body, since a page may also read only a summary."""
    found = []
    for document in documents:
        with suppress(ValueError, RecursionError):
            texts = (document, request.body.text or "")
            old, new = (json.loads(each, parse_int=str, parse_float=str) for each in texts)
            if (
                isinstance(old, dict)
                and isinstance(new, dict)
                and old.get("id") != new.get("id", old.get("id"))
            ):
                continue
            # A POST to a list adds to it, and removes nothing.
            if type(old) is type(new) and old and new and (isinstance(old, dict) or request.method == "PUT"):
                _compare(old, new, "", before := Before(), whole=request.method == "PUT")
                found.append(before)
    return max(found, key=_known, default=Before())


def _known(before: Before) -> int:
    return sum(value not in ("", "null") for value in before.values.values())


def _compare(old: object, new: object, name: str, before: Before, *, whole: bool) -> None:
    if isinstance(old, dict) and isinstance(new, dict) and old and new:
        # At the top a site adds fields of its own to what it is sent, and takes others that it never shows.
        for key in [*new, *(key for key in old if whole and key not in new)]:
            if name or (key in old and key in new):
                child = f"{name}.{key}".removeprefix(".")
                _compare(old.get(key, _ABSENT), new.get(key, _ABSENT), child, before, whole=whole)
    elif isinstance(old, list) and isinstance(new, list) and old and new:
        for was, now in _aligned(old, new):
            old_item, new_item = _ABSENT if was is None else old[was], _ABSENT if now is None else new[now]
            _compare(old_item, new_item, f"{name}[{was if now is None else now}]", before, whole=whole)
    else:
        olds, news = ({} if each is _ABSENT else dict(json_fields(each, name)) for each in (old, new))
        before.values |= {
            Field(key, value): olds.get(key, "") for key, value in news.items() if value or key in olds
        }
        before.removed += (
            Field(key, value)
            for key, value in olds.items()
            if key not in news and not (news and value in ("null", "[]", "{}"))
        )


def _aligned(old: list[object], new: list[object]) -> Iterator[tuple[int | None, int | None]]:
    """Pairs the places of two lists, so that one item put in front does not change all that follow."""
    spans = [(0, len(old), 0, len(new))]
    if max(len(old), len(new)) <= _MAX_ALIGNED_ITEMS:
        matcher = SequenceMatcher(None, [*map(_identity, old)], [*map(_identity, new)])
        spans = [code[1:] for code in matcher.get_opcodes()]
    for old_from, old_to, new_from, new_to in spans:
        yield from zip_longest(range(old_from, old_to), range(new_from, new_to))


def _identity(item: object) -> str:
    return json.dumps(item.get("id", item) if isinstance(item, dict) else item, sort_keys=True)
