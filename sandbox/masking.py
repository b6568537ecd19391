"""Keeps passwords and tokens out of everything that leaves the sandbox."""

import html
import json
import re
from itertools import pairwise
from urllib.parse import quote, quote_plus, unquote_plus

from cachetools import FIFOCache

from sandbox.request import words_of
from sandbox.wire import MASK

_MIN_LENGTH = 4
"""Masking a shorter value wherever it occurs would hide more than it protects."""
_MIN_TOKEN_LENGTH = 16
_MAX_SPELLINGS = 300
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
    joined = [*words, *map("".join, pairwise(words))]
    named = any(word in _WORDS or word.endswith(_ENDINGS) for word in joined)
    return named and words[-1] not in _DESCRIBING


class Masker:
    """Masks by name, by shape, and by the values known to be secret in one browser."""

    def __init__(self) -> None:
        self._kept: list[str] = []
        self._seen: FIFOCache[str, None] = FIFOCache(_MAX_SPELLINGS)

    def learn(self, value: str, *, keep: bool = False) -> None:
        """Remembers a secret to mask. A page can show any number, so only those to `keep` are sure to stay."""
        if len(value) < _MIN_LENGTH:
            return
        in_json = (json.dumps(value, ensure_ascii=escaped)[1:-1] for escaped in (True, False))
        in_address = (encode(value.encode(errors="replace"), safe="") for encode in (quote, quote_plus))
        spellings = {value, html.escape(value, quote=False), *in_json, *in_address}
        if keep:
            self._kept = list({*self._kept, *spellings})
        else:
            self._seen.update(dict.fromkeys(spellings))

    def learn_token(self, value: str) -> None:
        """Remembers a token to mask, if it is long enough. A short cookie is a setting, such as a language."""
        if len(value) >= _MIN_TOKEN_LENGTH:
            self.learn(value)

    def field(self, name: str, value: str) -> str:
        return MASK if is_secret(name, value) else self.text(value)

    def url(self, url: str) -> str:
        return self.text(re.sub(r"(?<=://)[^/?#@]*@", "", url, count=1), _ADDRESS_NAMES)

    def text(self, text: str, also: tuple[str, ...] = ()) -> str:
        found = [spelling for spelling in (*self._kept, *self._seen) if spelling in text]
        for spelling in sorted(found, key=len, reverse=True):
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
