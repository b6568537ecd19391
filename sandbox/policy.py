"""What the gate does with a request: a pure function of the site's rules and the request."""

import posixpath
import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import Literal

from sandbox import graphql
from sandbox.request import Request, words_of
from sandbox.wire import Login, Rule, SiteRules, SocketRule, Verdict

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_BEACONS = ("Ping", "CSPViolationReport")
_ASSET = re.compile(r"\.(css|m?js|map|png|gif|jpe?g|svg|webp|avif|ico|woff2?|ttf)$")
_NAMES_ACTION = re.compile(
    r"(action( type| name)?|\b(a|act|cmd|command|do|event|fn|func|function|method|mode|op|operation|page|r|route"
    r"|submit|task|verb|view))$"
)
_OVERRIDES = ("_method", "x-http-method-override", "x-http-method", "x-method-override")
_SAML = {"SAMLRequest", "SAMLResponse", "RelayState", "SigAlg", "Signature"}
_OPENID = {"code", "state", "id_token", "access_token", "token_type", "expires_in", "session_state", "iss"}


def judge(
    rules: SiteRules, request: Request, login_secrets: Collection[str] | None = None
) -> Verdict | Literal["pass"]:
    """Judges a request; the first match wins. `login_secrets` are those of the running scripted login, or None."""
    if request.origin not in rules.reachable:
        return "refused"
    if any(_may_match(rule, request) for rule in rules.deny):
        return "denied"
    overridden = bool(_overrides(request) - {*SAFE_METHODS, request.method})
    only_reads = request.method in SAFE_METHODS and not overridden and not graphql.mutates(request)
    signs_in = not only_reads and rules.login is not None and _signs_in(rules.login, request, login_secrets)
    if not (only_reads or signs_in) and request.origin not in rules.origins:
        return "dropped" if request.kind in _BEACONS else "denied"
    if any(_may_match(rule, request) for rule in rules.ask) or _has_ask_word(rules, request):
        return "held"
    if only_reads:
        return "pass"
    if signs_in:
        return "login"
    if matches(rules.reads, request) and not overridden and not graphql.may_write(request):
        return "read"
    if request.kind in _BEACONS or matches(rules.drop, request):
        return "dropped"
    return "held"


def socket_rule(rules: SiteRules, url: str) -> SocketRule | None:
    """The first rule for a WebSocket at this http(s) address. None too where a GET would be denied or held."""
    request = Request("GET", url)
    if judge(rules, request) != "pass":
        return None
    found = (each for each in rules.sockets if matches([Rule(path=each.path, origin=each.origin)], request))
    return next(found, None)


def is_autosave(rules: SiteRules, request: Request) -> bool:
    whole_put = request.method == "PUT" and "content-range" not in request.headers
    return whole_put or matches(rules.autosaves, request)


def replaces(rules: SiteRules, newer: Request, older: Request) -> bool:
    """Whether a newer autosave replaces an older. One with other fields may not: many APIs PUT part of a record."""
    names = [{name for name, _ in each.body.fields or []} for each in (newer, older)]
    same_place = (newer.method, newer.url) == (older.method, older.url)
    return same_place and (names[0] >= names[1] or matches(rules.autosaves, newer))


def matches(rules: list[Rule], request: Request) -> bool:
    """Whether a rule that lets requests through matches: only if no server could read the request otherwise."""
    if re.search(r"(^|[/\\])\.\.([/\\;]|$)", request.path):
        return False
    return any(
        _is_aimed_at(rule, request)
        and _surely_at(request.path, rule.path)
        and all(_surely_has(request, name, glob) for name, glob in rule.fields.items())
        for rule in rules
    )


def _surely_at(path: str, glob: str) -> bool:
    """Whether a path fits a glob. Only a first or last * spans a /, or "/*/*/preview" could cover saving a file."""
    parts, segments = glob.split("/"), path.split("/")
    if glob.startswith("*"):
        return fnmatchcase(path, glob)
    if glob.endswith("*"):
        segments = path.split("/", len(parts) - 1)
    return len(segments) == len(parts) and all(map(fnmatchcase, segments, parts))


def _surely_has(request: Request, name: str, glob: str) -> bool:
    if request.fields is None:
        return False
    values = [field.value for field in request.fields if field.name == name]
    return all(fnmatchcase(value, glob) for value in values) if values else not glob


def _may_match(rule: Rule, request: Request) -> bool:
    """Whether a rule that stops requests matches: it does if any server might read the request that way."""
    path = request.path.lower()
    plain = posixpath.normpath(re.sub(r"[/\\]+", "/", re.sub(r";[^/]*", "", path)))
    return (
        _is_aimed_at(rule, request, _overrides(request))
        and any(fnmatchcase(spelling, rule.path.lower()) for spelling in (path, plain, f"{plain}/"))
        and all(_may_have(request, name, glob) for name, glob in rule.fields.items())
    )


def _may_have(request: Request, name: str, glob: str) -> bool:
    if request.fields is None:
        return True
    values = [field.value.lower() for field in request.fields if field.name.lower() == name.lower()]
    return any(fnmatchcase(value, glob.lower()) for value in values) if values else not glob


def _is_aimed_at(rule: Rule, request: Request, also: Collection[str] = ()) -> bool:
    return rule.method in (None, request.method, *also) and rule.origin in (None, request.origin)


def _has_ask_word(rules: SiteRules, request: Request) -> bool:
    words = [] if request.kind != "Document" and _ASSET.search(request.path) else words_of(request.path)
    for name, value in request.query or []:
        # `action=delete_user` names what is to be done. Under any other name a value is what someone typed.
        names_action = _NAMES_ACTION.search(" ".join(words_of(name)[-2:]))
        words += words_of(f"{name} {value}" if names_action else name)
    if not any(word.lower() in words for word in rules.ask_words):
        return False
    return not matches([rule for rule in rules.reads if rule.method in SAFE_METHODS], request)


def _overrides(request: Request) -> set[str]:
    """The methods that a request asks the server to use in place of its own."""
    named = [*request.headers.items(), *(request.query or []), *(request.body.fields or [])]
    return {value.upper() for name, value in named if name.lower() in _OVERRIDES and value}


def _signs_in(login: Login, request: Request, login_secrets: Collection[str] | None) -> bool:
    address = request.url.partition("?")[0]
    if login_secrets is None:
        return address in login.renewals and is_handshake(request)
    return (
        request.origin in login.origins
        or address == login.url.partition("?")[0]
        or is_handshake(request)
        or any(value in login_secrets for _, value in request.fields or [])
        or matches(login.writes, request)
    )


def is_handshake(request: Request) -> bool:
    """Whether it is a single sign-on message, which carries no password and no data of the site's."""
    fields = request.body.fields or []
    names = {name for name, _ in fields}
    if request.method != "POST" or not names:
        return False
    if grants := {value for name, value in fields if name == "grant_type"}:
        return grants <= {"refresh_token", "authorization_code"}
    return request.kind == "Document" and (names <= _SAML or names <= _OPENID)
