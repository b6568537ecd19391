"""A replayed hold counts as the approved one only if nothing but the site's own tokens differ."""

import json
import random
import string
from dataclasses import dataclass, replace
from urllib.parse import quote, urlencode

import pytest

from sandbox.fingerprint import IssuedTokens, essence, fingerprint
from sandbox.request import Request

ROUNDS = 1500
GUARDS = (
    "csrfmiddlewaretoken",
    "_csrf",
    "authenticity_token",
    "__RequestVerificationToken",
    "_xsrf",
    "f[_token]",
)
DATA = (
    *("amount", "id", "note", "account", "token", "payment_token", "payment_method_nonce", "csrf_account_id"),
    *("csrf_amount", "pin", "password", "__VIEWSTATE", "session", "version", "비고", "row[0][_token]x"),
)
"""Names that are no token's, however much they or their values look it."""
AWKWARD = ('"', "\\", "&", "=", "%41", "+", " ", "\r\n", "{", "]", "é", "\x00", '","_csrf":"', "&_csrf=")


def random_token(dice):
    return "".join(
        dice.choice(kind) for _ in range(8) for kind in (string.ascii_letters, string.digits, "+/-_a")
    )


def random_value(dice):
    return dice.choice(
        [
            str(dice.randrange(10 ** dice.randint(1, 20))),
            f"{dice.randrange(10_000)}.{dice.randrange(100)}",
            random_token(dice),
            "".join(dice.choices([*AWKWARD, random_token(dice)], k=dice.randint(0, 5))),
        ]
    )


@dataclass(frozen=True)
class Write:
    """What a page sends. Each `request` has new tokens, and all else that a browser makes anew."""

    encoding: str
    guard: str
    fields: tuple[tuple[str, str], ...]
    method: str = "POST"
    path: str = "/pay/7"
    version: str = "1"

    def request(self, dice):
        pairs = [(self.guard, random_token(dice)), *self.fields]
        url, boundary = f"https://pay.test{self.path}", f"----{dice.getrandbits(64):x}"
        headers = {"x-csrftoken": random_token(dice), "cookie": random_token(dice), "if-match": self.version}
        parts = (
            f'--{boundary}\r\nContent-Disposition: form-data; name="{n}"\r\n\r\n{v}\r\n' for n, v in pairs
        )
        kind, body = {
            "query": ("", ""),
            "form": ("application/x-www-form-urlencoded", urlencode(pairs)),
            "json": (
                "application/json",
                f"{{{','.join(':'.join(map(json.dumps, pair)) for pair in pairs)}}}",
            ),
            "parts": (f"multipart/form-data; boundary={boundary}", f"{''.join(parts)}--{boundary}--\r\n"),
        }[self.encoding]
        query = f"?{urlencode(pairs, quote_via=quote)}" if self.encoding == "query" else ""
        return Request(self.method, url + query, headers | {"content-type": kind}, body.encode())


def random_write(dice):
    fields = tuple((dice.choice(DATA), random_value(dice)) for _ in range(dice.randint(1, 6)))
    return Write(dice.choice(["query", "form", "json", "parts"]), dice.choice(GUARDS), fields)


def changed(write, dice):
    fields, at = [*write.fields], dice.randrange(len(write.fields))
    name, value = fields[at]
    middle = dice.randint(0, len(value))
    fields[at : at + 1] = dice.choice(
        [
            [(name, random_value(dice))],
            [(name, value[:middle] + dice.choice([*AWKWARD, "0"]) + value[middle:])],
            [(name, value.swapcase())],
            [(dice.choice(DATA), value)],
            [(name, value), (name, value)],
            [(name, value), (write.guard, value)],
            [],
        ]
    )
    others = [{"method": "PUT"}, {"path": "/pay/8"}, {"version": "2"}, {"fields": write.fields[::-1]}]
    return replace(write, **dice.choice([{"fields": tuple(fields)}] * 8 + others))


def same(first, second, tokens=None):
    return essence([first], tokens or IssuedTokens()) == essence([second], tokens or IssuedTokens())


def test_new_tokens_change_nothing_and_any_other_change_does():
    for seed in range(ROUNDS):
        dice = random.Random(seed)
        write = random_write(dice)
        assert same(write.request(dice), write.request(dice)), seed
        other = changed(write, dice)
        assert same(write.request(dice), other.request(dice)) == (other == write), seed


def test_a_token_s_name_does_not_make_a_token():
    for seed in range(ROUNDS):
        dice = random.Random(seed)
        write, looks = random_write(dice), [random_token(dice), random_token(dice)]
        name = dice.choice([each for each in GUARDS if each != write.guard])
        values, tokens = dice.choice(
            [
                (looks, IssuedTokens(typed=looks[:1])),
                (looks, IssuedTokens(typed=[*looks[0]])),
                (looks, IssuedTokens(typed=[f"{looks[0][4:14]}\n"])),
                (looks, IssuedTokens(typed=[f"https://pay.test/?next={looks[0]}"])),
                (looks, IssuedTokens(typed=looks, listed=[name])),
                (looks, IssuedTokens(visible=[name])),
                ([str(10**20 + seed), str(10**21)], None),
                ([f"{seed}.50", f"{seed}.51"], None),
                ([f"invoice-2027-{seed:06}", "invoice-2026-000001"], None),
            ]
        )
        first, second = (replace(write, fields=(*write.fields, (name, value))) for value in values)
        assert not same(first.request(dice), second.request(dice), tokens), seed


FILE = '--b\r\nContent-Disposition: form-data; name="_csrf"; filename="a"\r\n\r\n%s\r\n--b--'
A, B = "aB3dE5gH7jK9mN1pQ", "zY2xW4vU6tS8rQ0pO"


@pytest.mark.parametrize(
    ("kind", "form", "first", "second"),
    [
        ("application/json", '{"amount": %s}', "1", '"1"'),
        ("application/json", '{"card": {"_token": "%s"}}', A, B),
        ("application/json", '{"note": "\\"", "list": ["_csrf", "%s"]}', A, B),
        ("application/x-www-form-urlencoded", '{"note": "&_csrf=%s&"}', A, B),
        ("application/x-www-form-urlencoded", "name=%s", "%FF", "%FE"),
        ("multipart/form-data; boundary=b", FILE, A, B),
        ("text/plain", "_csrf=%s", A, B),
    ],
    ids=["type", "nested", "list", "json as a form", "bytes", "file", "text"],
)
def test_what_a_card_would_show_alike_still_differs(kind, form, first, second):
    requests = (
        Request("POST", "/", {"content-type": kind}, (form % each).encode()) for each in (first, second)
    )
    assert not same(*requests)


def test_a_site_can_list_its_own_tokens():
    first, second = (Request("POST", f"/?formTime={at}", {"x-request-id": at}) for at in ("171", "172"))
    assert not same(first, second, IssuedTokens(listed=["formTime"]))
    assert same(first, second, IssuedTokens(listed=["formTime", "X-Request-Id"]))


def test_the_stored_digest_is_salted_and_counts_every_request():
    one, tokens = Request("POST", "/a"), IssuedTokens()
    digests = [
        fingerprint(essence(held, tokens), salt)
        for held, salt in (([one], "a"), ([one], "b"), ([one, one], "a"))
    ]
    assert len({*digests, fingerprint(essence([one], tokens), "a")}) == 3
