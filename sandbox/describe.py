"""Turns a paused request into what an approver reads."""

import hashlib
from collections.abc import Sequence

from sandbox.before import Before, before_in_form, before_in_json
from sandbox.bodies import Field
from sandbox.controls import Control, control_for
from sandbox.masking import Masker
from sandbox.request import Request
from sandbox.wire import MASK, HeldField, HeldRequest

_BROWSER_HEADERS = (
    *("accept", "accept-encoding", "accept-language", "cache-control", "content-length", "content-type"),
    *("cookie", "origin", "pragma", "priority", "referer", "upgrade-insecure-requests", "user-agent"),
)


def describe(
    request: Request, controls: dict[str, Control], masker: Masker, documents: Sequence[bytes] = ()
) -> HeldRequest:
    """`documents` are what the page has read from the request's address, newest first."""
    sent = (request.body.fields if request.data else request.query) or []
    in_address, left_out = not request.data, _left_out(request, controls)
    masked = [
        Field(masker.text(name), _mask(name, value, controls, masker, in_address)) for name, value in sent
    ]
    before = before_in_json(request, documents) if request.body.fields else Before()
    before = before if before.values else before_in_form(request, left_out, controls)
    # Where nothing is seen to change, as on a page that asks "Are you sure?", all that is sent is the change.
    if not before.removed and all(old == each.value for each, old in before.values.items()):
        before = Before()

    def shown(name: str, value: str) -> str:
        value = _mask(name, value, controls, masker, in_address)
        # The page's wording helps, but the value that is sent always shows.
        choice = masker.text(control_for(name, controls).choices.get(value, ""))
        return f"{choice} ({value})" if choice and choice.casefold() != value.casefold() else value

    def held(each: Field, old: str | None = None, *, left_out: bool = False) -> HeldField:
        control, value = control_for(each.name, controls), "" if left_out else shown(*each)
        was = old and shown(each.name, old)
        return HeldField(
            label=masker.text(control.label or each.name),
            name=masker.text(each.name),
            value=value,
            hidden=control.hidden,
            left_out=left_out,
            # Two secrets can differ behind one mask, which is then neither a change to show nor unchanged.
            was=None if old == each.value or was == value else was,
            unchanged=old == each.value,
        )

    unsent = [Field(name, "") for name in left_out]
    return HeldRequest(
        method=request.method,
        url=masker.url(request.url),
        headers={
            name: masker.field(name, value)
            for name, value in request.headers.items()
            if name not in _BROWSER_HEADERS and not name.startswith("sec-")
        },
        fields=[
            *(held(each, before.values.get(each)) for each in sent),
            *(held(each, before.values.get(each), left_out=True) for each in unsent),
        ],
        body=_body(request, masked, masker) if request.data else "",
        removed=[held(each) for each in before.removed],
    )


def _left_out(request: Request, controls: dict[str, Control]) -> list[str]:
    """The form's fields that the request omits. Unticking a box may be the whole change, yet leaves no trace."""
    if "form" not in request.headers.get("content-type", "") or request.body.fields is None:
        return []
    sent = {name for name, _ in request.body.fields}
    return [
        name
        for name, control in controls.items()
        if control.form
        and name not in sent
        and control.form.address.partition("#")[0] == request.url
        and sent.issuperset(control.form.names)
    ]


def _mask(name: str, value: str, controls: dict[str, Control], masker: Masker, in_address: bool) -> str:
    if value and control_for(name, controls).password:
        masker.learn(value)
        return MASK
    return MASK if in_address and masker.url(f"{name}=x").endswith(MASK) else masker.field(name, value)


def _body(request: Request, masked: list[Field], masker: Masker) -> str:
    fields, text = request.body
    if text is not None and (fields is None or fields == masked):
        return masker.text(text)
    if fields is not None:
        return "\n".join(f"{name} = " + value.replace("\n", "\n    ") for name, value in masked)
    data, kind = request.data or b"", masker.text(request.headers.get("content-type", "binary data"))
    return f"{len(data):,} bytes of {kind}, SHA-256 {hashlib.sha256(data).hexdigest()}"
