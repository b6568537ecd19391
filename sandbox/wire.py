"""What the bot and the sandbox say to each other. The only part of the sandbox that the bot imports.

Every request carries `Authorization: Bearer <SAYSO_SANDBOX_TOKEN>`.

    GET  /health                   -> Health
    POST /browsers/{id}/commands   Command -> Result
    POST /browsers/{id}/rest       its turn is over, so it may give way -> 204
    PUT  /logins/{site}            a Playwright storage state -> 204
    POST /views/{id}               ViewOrder -> Sight

A sandbox outlives an upgrade of the bot, and the other way round. So commands are strict, lest a rule be ignored,
and answers may gain fields. A closed set such as `Problem` never gains a value: add a field.
"""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

VERSION = 2
VERSION_HEADER = "Sayso-Wire"
"""The bot's `VERSION`. Release 0.1 sends none, and refuses an answer with a field that it does not know."""

ASKER_HEADER = "Sayso-Asker"
"""Stands for the person whose work a command is. A bot that sends none cannot replay, so its holds stay open."""

OWN_SHARE = "share"
"""The cause of `busy` when the asker has as many browsers at work as one person may."""

SECRET_PREFIX = "SAYSO_SECRET_"
"""A login can name only these variables, and they are all that a child sandbox inherits of ours."""

MAX_FILE_BYTES = 25 * 2**20
"""The most that one upload, or the downloads of one step, may weigh."""

SNAPSHOT_CHARS = 12_000
"""The most of a page's text that one result holds."""

MASK = "••••••"
"""Stands for a secret in all that leaves the sandbox."""

_DEFAULT_PORTS = {"http": 80, "https": 443}


def origin_of(url: str) -> str:
    """Scheme, host and port of an http(s) address, spelled as a browser spells them."""
    try:
        parts = urlsplit(url.strip())
        name = parts.hostname or ""
        host = f"[{name}]" if ":" in name else name.encode("idna").decode()
        port = "" if parts.port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
        if re.fullmatch(r"[\w.-]+|\[[\da-f:.]+\]", host):
            return f"{parts.scheme}://{host}{port}"
    except (KeyError, ValueError):
        pass
    raise ValueError(f"{url!r} is not an origin; write it as https://host or https://host:port")


def _address(url: str) -> str:
    parts = urlsplit(url.strip())
    return parts._replace(scheme="", netloc="", path=origin_of(url) + (parts.path or "/")).geturl()


def _method(method: str) -> str:
    if not re.fullmatch("[A-Za-z-]+", method):
        raise ValueError(f'{method!r} is not a method; write one, such as "POST", or leave it out for any')
    return method.upper()


def _path(path: str) -> str:
    if not path.startswith(("/", "*")) or re.search(r"\?.*=", path):
        raise ValueError(f'{path!r} is not a path; write it as "/search" or "/api/*", and a query as fields')
    return path


def _secret(name: str) -> str:
    if not re.fullmatch(rf"{SECRET_PREFIX}\w+", name):
        # The wrong value is not repeated, because it may be the password itself.
        raise ValueError(f'write the name of an environment variable, such as "{SECRET_PREFIX}HR_PASSWORD"')
    return name


def _is_unused(value: object) -> bool:
    """Whether a command leaves this value out. An older sandbox would refuse a later field, even an unused one."""
    return value is None or value is False or value == []


Origin = Annotated[str, AfterValidator(origin_of)]
Address = Annotated[str, AfterValidator(_address)]


class Wire(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        ser_json_bytes="base64",
        val_json_bytes="base64",
        hide_input_in_errors=True,
    )


class Tolerant(Wire):
    """What the sandbox sends back, or a part of it."""

    model_config = ConfigDict(extra="ignore")


class Rule(Wire):
    """Matches a request when every part that is given matches."""

    method: Annotated[str, AfterValidator(_method)] | None = None
    path: Annotated[str, AfterValidator(_path)] = "*"
    """A glob over the path."""
    origin: Origin | None = None
    fields: dict[str, str] = {}
    """Globs over query or body fields, by name. The empty glob also matches a field that is absent."""

    @model_validator(mode="before")
    @classmethod
    def _is_a_table(cls, given: object) -> object:
        if isinstance(given, cls) or (
            isinstance(given, dict) and given and given.keys() <= cls.model_fields.keys()
        ):
            return given
        keys = ", ".join(cls.model_fields)
        raise ValueError(f'write a rule as {{ method = "POST", path = "/search" }}, with any of {keys}')


class SocketRule(Wire):
    """Lets the WebSockets at a path through."""

    path: Annotated[str, AfterValidator(_path)]
    origin: Origin | None = None
    send: bool = True
    """Without it only the server speaks, and what the page sends is dropped."""


class LoginStep(Wire):
    """Fills a field or clicks, by Playwright selector."""

    fill: str | None = None
    value: str | None = None
    secret: Annotated[str, AfterValidator(_secret)] | None = None
    click: str | None = None

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        given = {name for name, value in self if value is not None}
        if given not in ({"fill", "value"}, {"fill", "secret"}, {"click"}):
            raise ValueError(
                'write a step as { fill = "#user", value = "sayso" }, '
                f'{{ fill = "#password", secret = "{SECRET_PREFIX}NAME" }} or {{ click = "button" }}'
            )
        return self


class Login(Wire):
    """How a site's service account signs in. Without steps, by the state that `sayso site login` saved."""

    url: Address
    steps: list[LoginStep] = []
    origins: list[Origin] = []
    """The identity provider's."""
    renewals: list[Address] = []
    """Where a SAML or OpenID Connect handshake may be posted at any time."""
    writes: list[Rule] = []
    """Further requests that the steps need. They pass only while the steps run."""
    signed_out: str | None = None
    """A selector that shows only when the account is signed out, where the sandbox cannot tell by itself."""


class BasicLogin(Wire):
    """A service account's answer when the site's first origin asks for Basic authentication."""

    user: str = Field(pattern="^[^:]+$")
    secret: Annotated[str, AfterValidator(_secret)]


class SiteRules(Wire):
    """The keys of a site's config that the sandbox enforces."""

    origins: list[Origin] = Field(min_length=1)
    deny: list[Rule] = []
    ask: list[Rule] = []
    ask_words: list[str] = ["delete", "destroy", "remove", "revoke", "deactivate", "purge", "unsubscribe"]
    """A request with one of these in its address is held, even a GET."""
    reads: list[Rule] = []
    drop: list[Rule] = []
    autosaves: list[Rule] = []
    """Writes of which only the newest to an address matters, as is true of every PUT."""
    sockets: list[SocketRule] = Field([], exclude_if=lambda rules: not rules)
    tokens: list[str] = Field([], exclude_if=_is_unused)
    """Further fields and headers that the site issues anew with each page, and that a replay does not compare."""
    login: Login | None = None
    basic_auth: BasicLogin | None = Field(None, exclude_if=_is_unused)
    account: Literal["shared", "person"] = Field("shared", exclude_if=lambda given: given == "shared")

    @model_validator(mode="after")
    def _has_one_kind_of_account(self) -> Self:
        if self.account == "person" and (self.basic_auth or (self.login and self.login.steps)):
            raise ValueError(
                'with account = "person" people sign in themselves; take out login.steps and basic_auth'
            )
        return self

    @property
    def reachable(self) -> list[str]:
        return [*self.origins, *(self.login.origins if self.login else [])]

    @model_validator(mode="after")
    def _names_only_its_origins(self) -> Self:
        rules: list[Rule | SocketRule] = [
            *self.deny,
            *self.ask,
            *self.reads,
            *self.drop,
            *self.autosaves,
            *self.sockets,
        ]
        addresses = [self.login.url, *self.login.renewals] if self.login else []
        for origin in [*(rule.origin for rule in rules), *map(origin_of, addresses)]:
            if origin and origin not in self.reachable:
                raise ValueError(f'{origin} cannot be opened; add "{origin}" to origins or login.origins')
        return self


class OwnLogin(Wire):
    """A person's login. The bot keeps it, and the sandbox has it only in memory."""

    id: str
    """Names one sign-in. A command with another gets a fresh browser."""
    state: str = Field(repr=False)


class Visit(Wire):
    """The site that a browser serves. A command for another site gets a fresh browser."""

    site: str
    rules: SiteRules
    locale: str = "en"
    timezone: str = "UTC"
    hold_seconds: float = 24 * 3600
    """How long a card stays open. After that a hold counts as idle, since its Drop may have been lost."""
    by_text: bool = Field(False, exclude_if=_is_unused)
    """Results have a snapshot, also that of the Release or Drop which follows."""
    muted: list[tuple[str, str, str]] = Field([], exclude_if=_is_unused)
    """The shapes of the requests that an approver has blocked."""
    own: OwnLogin | None = Field(None, exclude_if=_is_unused)

    @property
    def signed_in_as(self) -> str | None:
        return self.own.id if self.own else None


class Transfer(Tolerant):
    """A download or an upload. In a command the sandbox reads it strictly, like all the rest."""

    name: str
    data: bytes


File = Transfer
"""Its name in release 0.1."""


class Act(Wire):
    kind: Literal["act"] = "act"
    visit: Visit
    actions: list[dict[str, Any]]
    """As the model gave them. A wrong one is named in `Result.notes` and ends the batch."""
    resume: bool = False
    """They aim at a page that the model saw earlier, so none runs if the browser has to be started anew."""
    snapshot: int | None = Field(None, exclude_if=_is_unused)
    """They aim at this snapshot, so none runs unless it is the newest."""
    part: int | None = Field(None, ge=1, exclude_if=_is_unused)
    """The part of the next snapshot to send."""


class Goto(Wire):
    kind: Literal["goto"] = "goto"
    visit: Visit
    url: str


class Back(Wire):
    kind: Literal["back"] = "back"
    visit: Visit


class Upload(Wire):
    """Gives the open file chooser a file that the user attached."""

    kind: Literal["upload"] = "upload"
    visit: Visit
    file: Transfer


class Release(Wire):
    kind: Literal["release"] = "release"
    hold: str


class Drop(Wire):
    kind: Literal["drop"] = "drop"
    hold: str
    stop_asking: bool = False
    """Abort requests like these without a hold, for as long as this browser lives."""


class Close(Wire):
    """Aborts any hold and ends the browser. Closing one that is gone succeeds."""

    kind: Literal["close"] = "close"


class Aim(Tolerant):
    """The element that an action was done on."""

    selectors: list[Annotated[str, Field(max_length=5000)]] = Field([], max_length=5)
    x: float = Field(0, allow_inf_nan=False)
    y: float = Field(0, allow_inf_nan=False)
    """From the element's corner."""


class TrailStep(Tolerant):
    kind: Literal["goto", "back", "upload", "drop", "act"]
    text: str = ""
    """An address, or a file's name."""
    action: dict[str, Any] = {}
    aim: Aim = Aim()
    joined: bool = False
    """It ran in one batch with the action before it."""


class Trail(Tolerant):
    """The way to a hold. It has no steps if they hold a secret, or begin on a page that no address opens."""

    steps: list[TrailStep] = []
    rules: str = ""
    """A digest of the rules that held it. Under others the steps might send it unasked."""
    salt: str = ""
    fingerprint: str = ""
    """Of the held requests and the values that they replace, without the tokens that the site issued."""


class Replay(Wire):
    """Makes a hold ready for Release, by doing its steps again if its browser is gone. It sends no write.

    The result's hold has this id only if it is the same write.
    """

    kind: Literal["replay"] = "replay"
    visit: Visit
    hold: str
    trail: Trail
    files: dict[str, Transfer] = {}
    """By name, those that the steps upload."""


Order = Act | Goto | Back | Upload | Replay | Release | Drop | Close


class Command(Wire):
    key: str
    """The call or approval id. A repeat runs nothing: it waits for, and returns, the first result."""
    order: Order = Field(discriminator="kind")


class HeldField(Tolerant):
    label: str
    """The page's own label, else the field's name."""
    name: str
    value: str
    hidden: bool = False
    """The page did not show it, so a card lists it after the others."""
    left_out: bool = False
    """A checkbox or a multiple choice of the form that is not in the request, as nothing was chosen."""
    was: str | None = None
    """What the page had loaded in its place, if that is known and differs."""
    unchanged: bool = False
    """The page had loaded this very value."""


class HeldRequest(Tolerant):
    """One paused request, whole, with every secret masked."""

    method: str
    url: str
    headers: dict[str, str] = {}
    """Only those that the page's script set."""
    fields: list[HeldField] = []
    body: str = ""
    """The body as text, for when `fields` is cut or cannot express it."""
    removed: list[HeldField] = []
    """Values that the page had loaded and the request no longer has, such as an item of a list."""


class Hold(Tolerant):
    id: str
    requests: list[HeldRequest]
    dialog: str = ""
    """The text of a `confirm()` that was accepted on the way."""
    pressed: str = ""
    """The page's name for the control whose press led to it."""


class Delivery(Tolerant):
    """What became of one released request."""

    state: Literal["sent", "not_sent", "unknown"]
    status: int | None = None
    location: str = ""
    """Where a redirect pointed."""


Verdict = Literal["refused", "denied", "read", "login", "dropped", "held"]


def shape_of(method: str, origin: str, path: str) -> tuple[str, str, str]:
    """What requests like this one share: the method, and the address without its ids."""
    parts = ["*" if re.fullmatch(r"\d+|[\da-f-]{16,}", part) else part for part in path.split("/")]
    return method, origin, "/".join(parts)


SOCKET = "WEBSOCKET"
"""The method of a WebSocket's entry."""


class GateEntry(Tolerant):
    """A request that the gate did not simply pass as a GET. It has no query and no values."""

    method: str
    origin: str
    path: str
    verdict: Verdict


Problem = Literal["busy", "lost", "holding", "login_failed", "login_expired", "unreachable", "crashed"]
"""Why an order did not run, or not to its end.

busy: `max_browsers` are at work, or the asker's share of them. The result is not stored, so the same command
    can be sent again.
lost: the hold is not here, so this command sent nothing.
holding: a hold is open, and only Release, Drop and Close run.
"""

Cause = Literal[
    "http_auth",
    "proxy_auth",
    "proxy",
    "certificate",
    "client_certificate",
    "tls",
    "unknown_host",
    "redirects",
]
"""What is behind `unreachable`, where it is more than a site that does not answer."""


class Snapshot(Tolerant):
    """One part of a page as text, with every secret masked."""

    number: int
    text: str
    part: int = 1
    parts: int = 1


class Result(Tolerant):
    problem: Problem | None = None
    cause: str = ""
    """A `Cause`, or one of a later version."""
    acted: bool | None = None
    """Whether any action of an Act was begun. Release 0.1 does not say."""
    screenshot: bytes | None = None
    """PNG, one pixel to a click unit."""
    snapshot: Snapshot | None = None
    """For a visit by text, unless a write is held, which may be hanging the page."""
    url: str = ""
    title: str = ""
    notes: list[str] = []
    """For the model, in English: what a screenshot cannot show, and which actions did not run."""
    hold: Hold | None = None
    trail: Trail | None = None
    deliveries: list[Delivery] = []
    """After a Release: one for each request of the hold."""
    downloads: list[Transfer] = []
    opened: list[str] = []
    """The pages that were opened, secrets masked, for the audit record."""
    gate: list[GateEntry] = []
    renewed: OwnLogin | None = Field(None, exclude_if=_is_unused)
    """The person's login, if the site has changed its cookies."""


Isolation = Literal["proxy", "namespace", "full"]
"""proxy: the allow-list proxy alone. namespace: no network but the proxy. full: Chromium's sandbox too."""

ISOLATION_LEVELS: tuple[Isolation, ...] = ("proxy", "namespace", "full")


class Health(Tolerant):
    version: int = 1
    isolation: Isolation
    why: str = ""
    """What keeps the level from being higher."""
    warning: str = ""
    """Set whenever Chromium runs as root, without its own sandbox, or with access to the sites' secrets."""
    browsers: int
    max_browsers: int


Pixels = Annotated[float, Field(ge=-10_000, le=10_000)]


class Gesture(Wire):
    """What a person does in a live view."""

    kind: Literal["click", "scroll", "type", "key", "restart", "basic"]
    x: Pixels = 0
    y: Pixels = 0
    right: Pixels = 0
    down: Pixels = 0
    key: Literal["Enter", "Tab", "Shift+Tab", "Backspace"] = "Enter"
    user: str = Field("", max_length=1000, repr=False)
    text: str = Field("", max_length=1000, repr=False)
    """What is typed, or the password of `user`."""


class Screen(Wire):
    """What the page of a live view sends."""

    width: int = Field(ge=200, le=1440)
    height: int = Field(ge=200, le=1440)
    scale: float = Field(1, ge=1, le=2)
    gestures: list[Gesture] = Field([], max_length=100)
    seen: str = Field("", max_length=100)
    """The mark of the picture that it has."""
    start: bool = False
    finish: bool = False


class ViewOrder(Wire):
    visit: Visit
    owner: str
    """A new view ends their others."""
    screen: Screen


class FieldPlace(Tolerant):
    """Where a page takes text. A phone shows its keyboard only during a tap, so it must know beforehand."""

    x: float
    y: float
    width: float
    height: float
    secret: bool
    focused: bool


class Sight(Tolerant):
    """What a live view shows."""

    state: Literal["closed", "busy", "open", "ready", "done"]
    """ready: it looks signed in, and may be finished."""
    picture: str = ""
    """JPEG in base64. Empty if it is the one that was seen."""
    mark: str = ""
    origin: str = ""
    fields: list[FieldPlace] = []
    basic: str = ""
    """The origin that asks for Basic authentication."""
    blocked: str = ""
    """The last request that was not let through."""
    unreachable: str = ""
    login: str = Field("", repr=False)
    """When it is done: the signed-in state."""
