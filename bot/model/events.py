"""Everything that the core can learn from a response."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from bot.config.models import Feature
from bot.values import Value


class Call(Value):
    """A call that we, not the provider, must run and answer."""

    id: str
    name: str
    """`computer`, or a function's name."""
    actions: list[dict[str, Any]] = []
    arguments: str = "{}"
    safety_checks: list[dict[str, Any]] = []


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    web_searches: int = 0
    file_searches: int = 0
    dropped_reasoning: int = 0
    miss_reason: str | None = None

    def with_searches(self, searches: Iterable["Searching"]) -> Self:
        places = [search.where for search in searches]
        return replace(self, web_searches=places.count("web"), file_searches=places.count("documents"))


@dataclass(frozen=True, slots=True)
class Text:
    part: str
    """Names the piece of the answer that this continues. Citations count their places within a part."""
    text: str


@dataclass(frozen=True, slots=True)
class Commentary:
    """The model says what it is about to do. This is not the answer."""

    text: str


@dataclass(frozen=True, slots=True)
class Searching:
    id: str
    where: Literal["documents", "web"]
    query: str
    state: Literal["running", "done", "failed"]


@dataclass(frozen=True, slots=True)
class Citation:
    part: str
    place: int
    title: str
    file_id: str | None = None
    url: str | None = None


@dataclass(frozen=True, slots=True)
class Finished:
    id: str
    usage: Usage
    calls: tuple[Call, ...] = ()
    cut_short: str | None = None
    """Why the response is incomplete. None of its calls may run."""
    only_commentary: bool = False
    compacted: bool = False
    refused: bool = False
    """The model declined to answer."""
    output: tuple[dict[str, Any], ...] = field(default=(), repr=False)
    """Its items, as the API spells them."""


FailureKind = Literal[
    "broken",  # a dropped stream, a timeout, a server error
    "throttled",
    "no_credit",
    "unauthorised",
    "no_model",
    "no_store",
    "chain_lost",  # the head is gone, or does not fit the items that we sent
    "too_long",
    "feature_refused",
    "policy_stop",
    "prompt_refused",
    "invalid",
]


@dataclass(frozen=True, slots=True)
class Failed:
    kind: FailureKind
    code: str
    retry_after: float | None = None
    feature: Feature | None = None
    id: str | None = None
    usage: Usage | None = None
    param: str = ""
    """The part of the request that the server objects to."""
    request_id: str = ""
    message: str = field(default="", repr=False)
    """The server's own words. They can quote what people wrote, so only `sayso doctor` shows them."""

    @property
    def details(self) -> str:
        """What the provider's support would ask for."""
        named = {"param": self.param, "request id": self.request_id}
        return ", ".join([self.code, *(f"{name} {value}" for name, value in named.items() if value)])


class PolicyStop(Exception):
    """The provider stopped a side request. That holds for the whole thread."""

    def __init__(self, failed: Failed) -> None:
        self.failed = failed


Event = Text | Commentary | Searching | Citation | Finished | Failed
