"""Which requests leave a live view: reads, and what it takes to sign in. Nobody is there to approve another."""

import posixpath
from collections.abc import Collection
from urllib.parse import urlsplit

from sandbox.policy import is_handshake, judge, matches
from sandbox.request import Request, words_of
from sandbox.wire import Login, SiteRules

_SIGN_IN = {
    *("login", "logon", "signin", "signon", "session", "sessions", "auth", "authn", "authenticate", "sso"),
    *("authentication", "twofactor", "secondfactor", "fa", "mfa", "otp", "totp", "securitycheck", "webauthn"),
}
_RECORDS = {"user", "users", "account", "accounts", "sessions"}
"""A path that ends in one of these lists records, as Django's `/admin/auth/user/` does."""
_BESIDE = _RECORDS | {
    *("admin", "api", "rest", "v", "j", "wp", "php", "jsp", "aspx", "do", "html", "action", "cgi"),
    *("verify", "challenge", "check", "code", "scratch", "sms", "assertion", "callback"),
}
_PAIRS = ("sign in", "sign on", "log in", "log on", "two factor", "second factor", "security check")
_ANSWERS = {"SAMLRequest", "SAMLResponse", "id_token", "code"}


def is_sign_in_path(rules: SiteRules, path: str) -> bool:
    """Whether a path speaks of signing in and of nothing else, apart from the sign-in page's own folder."""
    folder = posixpath.dirname(urlsplit(rules.login.url).path.rstrip("/")) if rules.login else ""
    text = " ".join(words_of(path.removeprefix(folder.rstrip("/") + "/")))
    for pair in _PAIRS:
        text = text.replace(pair, pair.replace(" ", ""))
    words = set(text.split())
    return ".." not in path and bool(words & _SIGN_IN) and words <= _SIGN_IN | _BESIDE


def carries(request: Request, passwords: Collection[str]) -> bool:
    return any(value and value in passwords for _, value in request.fields or [])


def verdict_in_view(rules: SiteRules, request: Request, passwords: Collection[str] | None) -> str:
    """As `judge`. `passwords` are in the page's password fields, and None once one has been accepted."""
    login = rules.login or Login(url=rules.origins[0])
    if not _signs_in(rules, login, request, passwords):
        return judge(rules, request)
    # `deny` and `ask` still come first.
    anywhere = login.model_copy(update={"origins": rules.reachable})
    return judge(rules.model_copy(update={"login": anywhere}), request, ())


def _signs_in(rules: SiteRules, login: Login, request: Request, passwords: Collection[str] | None) -> bool:
    if request.origin not in rules.origins or matches(login.writes, request):
        return True
    if request.method != "POST":
        return False
    answers = (
        login.origins
        and is_handshake(request)
        and any(name in _ANSWERS for name, _ in request.body.fields or [])
    )
    if answers or (is_sign_in_path(rules, request.path) and words_of(request.path)[-1] not in _RECORDS):
        return True
    # Some apps take every form at one address, and an admin's form for a new user has a password too.
    at_form = rules.login is not None and request.url.partition("?")[0] == login.url.partition("?")[0]
    return passwords is not None and (at_form or carries(request, passwords))
