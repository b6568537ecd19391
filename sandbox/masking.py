"""Keeps passwords and tokens out of everything that leaves the sandbox."""

import html
import json
import re
from collections import OrderedDict
from urllib.parse import quote, quote_plus, unquote_plus

from sandbox.request import words_of

MASK = "••••••"
_MIN_LENGTH = 4
"""Masking a shorter value wherever it occurs would hide more than it protects."""
_MAX_VALUES = 200
_WORDS = {"pass", "pwd", "pw", "pin", "otp", "totp", "cvv", "cvc", "jwt", "sid", "sig", "auth", "nonce"}
_ENDINGS = (
    *("password", "passwd", "passphrase", "passcode", "secret", "token", "csrf", "xsrf", "credential"),
    *("credentials", "authorization", "cookie", "sessionid", "sesskey", "apikey", "accesskey", "secretkey"),
    *(
        "privatekey",
        "sessionkey",
        "samlrequest",
        "samlresponse",
        "assertion",
        "viewstate",
        "비밀번호",
        "암호",
    ),
)
_DESCRIBING = {"name", "type", "scope", "scopes", "description", "expiry", "expires", "policy", "method"}
"""`token_name` is about a secret, and an approver needs to see it."""
_ADDRESS_NAMES = ("code", "ticket", "key", "signature", "session", "x-amz-signature")
"""In an address these are one-time credentials; in a form they are ordinary data."""
_TOKEN = re.compile(r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+|(?<=Bearer )[\w.~+/=-]{8,}")
_NAME = re.compile(r"""(?<![\w%.\[\]-])([\w%.\[\]-]++)(=|\\?["']\s*+:\s*+|>)""")
_QUOTED = re.compile(r"""\\"(?:(?!\\").)*+\\"|"(?:\\.|[^"\\])*+"|'[^']*+'""")
_BARE = {"=": re.compile(r"[^&#\s\"'<]+"), ">": re.compile("[^<]+"), ":": re.compile(r"[\w.+-]+")}


def is_secret(name: str, value: str) -> bool:
    words = words_of(name[-200:])
    if value.strip().lower() in ("", "true", "false", "on", "off", "null") or not words:
        return False
    joined = [*words, *map("".join, zip(words, words[1:], strict=False))]
    named = any(word in _WORDS or word.endswith(_ENDINGS) for word in joined)
    return named and words[-1] not in _DESCRIBING


class Masker:
    """Masks by name, by shape, and by the values known to be secret in one browser."""

    def __init__(self) -> None:
        self._kept: set[str] = set()
        self._seen: OrderedDict[str, None] = OrderedDict()
        self._spellings: list[str] = []

    def learn(self, value: str, *, keep: bool = False) -> None:
        """A page can show any number of values, so only those to `keep` are sure to be remembered."""
        if len(value) < _MIN_LENGTH or value in self._kept or value in self._seen:
            return
        if keep:
            self._kept.add(value)
        else:
            self._seen[value] = None
            if len(self._seen) > _MAX_VALUES:
                self._seen.popitem(last=False)
        spellings = {
            spelling
            for known in (*self._kept, *self._seen)
            for spelling in (known, quote(known, safe=""), quote_plus(known), json.dumps(known)[1:-1])
            + (html.escape(known, quote=False), json.dumps(known, ensure_ascii=False)[1:-1])
        }
        self._spellings = sorted(spellings, key=len, reverse=True)

    def field(self, name: str, value: str) -> str:
        return MASK if is_secret(name, value) else self.text(value)

    def url(self, url: str) -> str:
        return self.text(re.sub(r"(?<=://)[^/?#@]*@", "", url, count=1), _ADDRESS_NAMES)

    def text(self, text: str, also: tuple[str, ...] = ()) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, MASK)
        # Half of a surrogate pair is legal in a page, and cannot be written as UTF-8.
        return _mask_pairs(_TOKEN.sub(MASK, text), also).encode(errors="replace").decode()


def _mask_pairs(text: str, also: tuple[str, ...]) -> str:
    """Finds `name=value`, `"name": "value"` and `<name>value` in text of any form."""
    pieces, done = [], 0
    for match in _NAME.finditer(text):
        name, start = unquote_plus(match[1]), match.end()
        if start <= done or not (name.lower() in also or is_secret(name, "?")):
            continue
        if match[2] == ">" and text[match.start() - 1 : match.start()] == "/":
            continue
        value = _QUOTED.match(text, start, start + 10_000) or _BARE.get(match[2], _BARE[":"]).match(
            text, start
        )
        if value and is_secret("secret", value[0]):
            pieces += [text[done:start], MASK]
            done = value.end()
    return "".join([*pieces, text[done:]])
