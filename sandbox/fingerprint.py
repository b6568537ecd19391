"""Decides whether two holds are the same write: equal in every byte, apart from tokens that the site issued.

What is sent is not taken from the fields that a card shows. Those are masked, and drop a value's type and a
file's content.
"""

import hashlib
import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from email.message import Message
from urllib.parse import unquote_plus

from sandbox.request import Request
from sandbox.wire import HeldRequest

_FORGERY_GUARD = re.compile(
    r"(x[-_])?_*(anti[-_]?)?[cx]srf[-_]?(middleware)?(token)?|[@:]csrf|(\w+\[)?_token\]?|authenticity_token"
    r"|_*requestverificationtoken|form_(token|key)|atl_token",
    re.IGNORECASE,
)
"""Whole names. A bare `token` or a `payment_token` may be what says which record is meant."""
_RANDOM = re.compile(r"[\w+/=.:|~-]{16,}", re.ASCII)
_RUN = re.compile(r"[a-z]+|[A-Z]+|\d+")
_LEAST_RUNS = 5
"""Of digits, capitals or small letters. An amount or `order-2027-0012` has fewer."""
_LEAST_TYPED = 6
"""Less than this may be in a token by chance."""
_OF_THE_BROWSER = ("cookie", "content-length", "referer", "user-agent")
_PART = re.compile(r'\r\nContent-Disposition: form-data; name="([^"]*)"\r\n\r\n(.*)', re.DOTALL)


@dataclass(frozen=True)
class IssuedTokens:
    """Tells the values that a site issues anew with each page or session from all others."""

    listed: Collection[str] = ()
    """The site's `tokens`."""
    visible: Collection[str] = ()
    """The names of the fields that the page shows."""
    typed: Sequence[str] = ()
    """What the model has typed, and the addresses that it has given."""

    def include(self, name: str, value: str, *, header: bool = False) -> bool:
        if name in self.visible or self._is_typed(value):
            return False
        if name.lower() in map(str.lower, self.listed):
            return True
        if header and name == "authorization":
            value = value.removeprefix("Bearer ")
        elif not _FORGERY_GUARD.fullmatch(name):
            return False
        return bool(_RANDOM.fullmatch(value)) and len(_RUN.findall(value)) >= _LEAST_RUNS

    def _is_typed(self, value: str) -> bool:
        return value in "".join(self.typed) or any(
            len(text := each.strip()) >= _LEAST_TYPED and text in value for each in self.typed
        )


def essence(requests: Sequence[Request], tokens: IssuedTokens) -> bytes:
    """Equal for two holds only if they are the same write."""
    return json.dumps([[*_request(request, tokens)] for request in requests]).encode()


def overwritten(shown: Sequence[HeldRequest], tokens: IssuedTokens) -> bytes:
    """The old values that a card names. The same write would undo what a colleague has made of them since."""
    old = [(field.name, field.was) for each in shown for field in each.fields if field.was is not None]
    # By name alone: what a write leaves out is often the site's own, such as the time of the last visit.
    removed = [field.name for each in shown for field in each.removed]
    return json.dumps([[pair for pair in old if not tokens.include(*pair)], removed]).encode()


def fingerprint(write: bytes, salt: str) -> str:
    """A digest that may be stored. It is a slow one, since a masked value may be a short PIN."""
    return hashlib.scrypt(write, salt=salt.encode(), n=2**14, r=8, p=1, dklen=32).hex()


def _request(request: Request, tokens: IssuedTokens) -> Iterator[object]:
    address, mark, query = request.url.partition("?")
    yield request.method, address, mark, _form(query, tokens)
    content = Message()
    content["Content-Type"] = request.headers.get("content-type", "")
    kind, boundary = content.get_content_type(), content.get_boundary("")
    for name, value in sorted(request.headers.items()):
        if name == "content-type":
            yield name, value.replace(f"boundary={boundary}", "boundary")
        elif name not in _OF_THE_BROWSER and not name.startswith("sec-"):
            yield name, None if tokens.include(name, value, header=True) else value
    # One character for each byte, so that nothing is lost.
    body = (request.data or b"").decode("latin-1")
    if kind == "multipart/form-data" and boundary:
        yield [_part(part, tokens) for part in f"\r\n{body}".split(f"\r\n--{boundary}")]
    elif body.lstrip().startswith(("{", "[")):
        yield _json(body, tokens)
    else:
        yield _form(body, tokens) if kind == "application/x-www-form-urlencoded" else body


def _form(text: str, tokens: IssuedTokens) -> list[object]:
    pairs = (pair.partition("=") for pair in text.split("&"))
    return [
        (name, mark, None if tokens.include(unquote_plus(name), unquote_plus(value)) else value)
        for name, mark, value in pairs
    ]


def _part(part: str, tokens: IssuedTokens) -> object:
    field = _PART.fullmatch(part)
    return [field[1]] if field and tokens.include(field[1], field[2]) else part


def _json(body: str, tokens: IssuedTokens) -> object:
    """The text, cut at the tokens among the outermost object's values. Deeper down, all is data."""
    pieces, done, depth = [], 0, 0
    text = r'"((?:[^"\\]|\\.)*+)"'
    for found in re.finditer(rf'{text}(?:\s*+:\s*+{text})?|[\[\]{{}}]|".*+', body, re.DOTALL):
        depth += (found[0] in ("{", "[")) - (found[0] in ("}", "]"))
        if depth == 1 and found[2] and tokens.include(found[1], found[2]):
            pieces.append(body[done : found.start(2)])
            done = found.end(2)
    return [*pieces, body[done:]]
