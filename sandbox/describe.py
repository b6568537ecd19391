"""Turns a paused request into what an approver reads."""

import hashlib
from dataclasses import dataclass, field

from sandbox.bodies import Field
from sandbox.masking import Masker
from sandbox.request import Request
from sandbox.wire import MASK, HeldField, HeldRequest

_BROWSER_HEADERS = (
    *("accept", "accept-encoding", "accept-language", "cache-control", "content-length", "content-type"),
    *("cookie", "origin", "pragma", "priority", "referer", "upgrade-insecure-requests", "user-agent"),
)


@dataclass
class Form:
    address: str
    names: list[str]
    """Fields that it always sends."""


@dataclass
class Control:
    """What a page shows for one field."""

    label: str = ""
    hidden: bool = False
    password: bool = False
    choices: dict[str, str] = field(default_factory=dict)
    """The text of an option, by its value."""
    form: Form | None = None
    """Only of a checkbox or a multiple choice, which its form leaves out when nothing is chosen."""


def describe(request: Request, controls: dict[str, Control], masker: Masker) -> HeldRequest:
    sent = (request.body.fields if request.data else request.query) or []
    in_address = not request.data
    masked = [
        Field(masker.text(name), _mask(name, value, controls, masker, in_address)) for name, value in sent
    ]
    return HeldRequest(
        method=request.method,
        url=masker.url(request.url),
        headers={
            name: masker.field(name, value)
            for name, value in request.headers.items()
            if name not in _BROWSER_HEADERS and not name.startswith("sec-")
        },
        fields=[
            *(_labelled(name, value, _control(name, controls), masker) for name, value in masked),
            *_left_out(request, controls, masker),
        ],
        body=_body(request, masked, masker) if request.data else "",
    )


def _left_out(request: Request, controls: dict[str, Control], masker: Masker) -> list[HeldField]:
    """The form's fields that the request omits. Unticking a box may be the whole change, yet leaves no trace."""
    if "form" not in request.headers.get("content-type", "") or request.body.fields is None:
        return []
    sent = {name for name, _ in request.body.fields}
    return [
        HeldField(label=masker.text(control.label or name), name=masker.text(name), value="", left_out=True)
        for name, control in controls.items()
        if control.form
        and name not in sent
        and control.form.address.partition("#")[0] == request.url
        and sent.issuperset(control.form.names)
    ]


def _control(name: str, controls: dict[str, Control]) -> Control:
    """The control for a field, by its full name or its last part: JSON and XML often nest a flat form's fields."""
    return controls.get(name) or controls.get(name.rpartition(".")[2]) or Control()


def _mask(name: str, value: str, controls: dict[str, Control], masker: Masker, in_address: bool) -> str:
    if value and _control(name, controls).password:
        masker.learn(value)
        return MASK
    return MASK if in_address and masker.url(f"{name}=x").endswith(MASK) else masker.field(name, value)


def _labelled(name: str, value: str, control: Control, masker: Masker) -> HeldField:
    # The page's wording helps, but the value that is sent always shows.
    choice = masker.text(control.choices.get(value, ""))
    shown = f"{choice} ({value})" if choice and choice.casefold() != value.casefold() else value
    return HeldField(label=masker.text(control.label) or name, name=name, value=shown, hidden=control.hidden)


def _body(request: Request, masked: list[Field], masker: Masker) -> str:
    fields, text = request.body
    if text is not None and (fields is None or fields == masked):
        return masker.text(text)
    if fields is not None:
        return "\n".join(f"{name} = " + value.replace("\n", "\n    ") for name, value in masked)
    data, kind = request.data or b"", masker.text(request.headers.get("content-type", "binary data"))
    return f"{len(data):,} bytes of {kind}, SHA-256 {hashlib.sha256(data).hexdigest()}"
