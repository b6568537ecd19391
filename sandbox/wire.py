"""What the bot and the sandbox say to each other. The only part of the sandbox that the bot imports.

Every request carries `Authorization: Bearer <SAYSO_SANDBOX_TOKEN>`.

    GET  /health                   -> Health
    POST /browsers/{id}/commands   Command -> Result
"""

from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

SECRET_PREFIX = "SAYSO_SECRET_"
"""A login can name only these variables, and they are all that a child sandbox inherits of ours."""

_DEFAULT_PORTS = {"http": 80, "https": 443}


def origin_of(url: str) -> str:
    """Scheme, host and port of an http(s) address, spelled as a browser spells them."""
    parts = urlsplit(url.strip())
    if parts.scheme not in _DEFAULT_PORTS or not parts.hostname or "*" in parts.hostname:
        raise ValueError(f"{url!r} is not an origin; write it as https://host or https://host:port")
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname.encode("idna").decode()
    port = "" if parts.port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
    return f"{parts.scheme}://{host}{port}"


Origin = Annotated[str, AfterValidator(origin_of)]


class Wire(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_bytes="base64", val_json_bytes="base64")


class Rule(Wire):
    """Matches a request when every part that is given matches."""

    method: str | None = None
    path: str = "*"
    """A glob over the path."""
    origin: Origin | None = None
    fields: dict[str, str] = {}
    """Globs over query or body fields, by name."""


class Login(Wire):
    """How a site's service account signs in."""

    url: str


class SiteRules(Wire):
    """The keys of a site's config that the sandbox enforces."""

    origins: list[Origin] = Field(min_length=1)
    deny: list[Rule] = []
    ask: list[Rule] = []
    reads: list[Rule] = []
    drop: list[Rule] = []
    login: Login | None = None


class Visit(Wire):
    """The site that a browser serves. A command for another site gets a fresh browser."""

    site: str
    rules: SiteRules
    locale: str = "en"
    timezone: str = "UTC"


class File(Wire):
    name: str
    data: bytes


class Act(Wire):
    kind: Literal["act"] = "act"
    visit: Visit
    actions: list[dict[str, Any]]
    """As the model gave them. A wrong one is named in `Result.notes` and ends the batch."""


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
    file: File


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


Order = Act | Goto | Back | Upload | Release | Drop | Close


class Command(Wire):
    key: str
    """The call or approval id. A repeat runs nothing: it waits for, and returns, the first result."""
    order: Order = Field(discriminator="kind")


class HeldField(Wire):
    label: str
    """The page's own label, else the field's name."""
    name: str
    value: str
    hidden: bool = False
    """The page did not show it, so a card lists it after the others."""


class HeldRequest(Wire):
    """One paused request, whole, with every secret masked."""

    method: str
    url: str
    headers: dict[str, str] = {}
    """Only those that the page's script set."""
    fields: list[HeldField] = []
    body: str = ""
    """The body as text, for when `fields` is cut or cannot express it."""


class Hold(Wire):
    id: str
    requests: list[HeldRequest]
    dialog: str = ""
    """The text of a `confirm()` that was accepted on the way."""


class Delivery(Wire):
    """What became of one released request."""

    state: Literal["sent", "not_sent", "unknown"]
    status: int | None = None
    location: str = ""
    """Where a redirect pointed."""


class GateEntry(Wire):
    """A request that the gate did not simply pass as a GET. It has no query and no values."""

    method: str
    origin: str
    path: str
    verdict: Literal["refused", "denied", "read", "dropped", "held"]


Problem = Literal["busy", "lost", "holding", "login_failed", "login_expired", "unreachable", "crashed"]
"""Why an order did not run, or not to its end.

busy: `max_browsers` are in use; the result is not stored, so the same command can be sent again.
lost: the hold is not here, so this command sent nothing.
holding: a hold is open, and only Release, Drop and Close run.
"""


class Result(Wire):
    problem: Problem | None = None
    screenshot: bytes | None = None
    """PNG, one pixel to a click unit."""
    url: str = ""
    title: str = ""
    notes: list[str] = []
    """For the model, in English: what a screenshot cannot show, and which actions did not run."""
    hold: Hold | None = None
    deliveries: list[Delivery] = []
    """After a Release: one for each request of the hold."""
    downloads: list[File] = []
    opened: list[str] = []
    """The pages that were opened, secrets masked, for the audit record."""
    gate: list[GateEntry] = []


Isolation = Literal["proxy", "namespace", "full"]
"""proxy: the allow-list proxy alone. namespace: no network but the proxy. full: Chromium's sandbox too."""

ISOLATION_LEVELS: tuple[Isolation, ...] = ("proxy", "namespace", "full")


class Health(Wire):
    isolation: Isolation
    why: str = ""
    """What keeps the level from being higher."""
    browsers: int
    max_browsers: int
