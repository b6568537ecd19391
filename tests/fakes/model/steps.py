"""What a script is made of. A response is a list of steps; it completes unless a step ends it otherwise."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, Self

from sayso.demo.model.items import Json


@dataclass(frozen=True)
class FileCitation:
    filename: str
    index: int | None = None
    """Where in the text it belongs. The default is the end."""
    file_id: str | None = None
    """The default is the id of the uploaded file of that name."""


@dataclass(frozen=True)
class UrlCitation:
    url: str
    title: str = ""
    start: int | None = None
    end: int | None = None


@dataclass(frozen=True)
class Say:
    """One message. With `more`, the next Say continues it, so a Wait can stand in mid-sentence."""

    text: str
    _: KW_ONLY
    size: int = 12
    """Characters in a delta."""
    pace: float = 0
    """Seconds between deltas."""
    phase: Literal["commentary", "final_answer"] | None = "final_answer"
    cite: Sequence[FileCitation | UrlCitation] = ()
    more: bool = False


@dataclass(frozen=True)
class SayFound:
    """Says the passages that the FileSearch before it found, each with its citation."""

    otherwise: str = "The documents say nothing about that."


@dataclass(frozen=True)
class Refusal:
    text: str = "I can't help with that."


@dataclass(frozen=True)
class Reasoning:
    summary: str = ""


@dataclass(frozen=True)
class Compaction:
    """The server compacts the context by itself, in mid-response."""


@dataclass(frozen=True)
class Keepalive:
    pass


@dataclass(frozen=True)
class Wait:
    """Holds the stream open until `event` is set. `reached` is set when all before it has been sent."""

    event: asyncio.Event = field(default_factory=asyncio.Event)
    reached: asyncio.Event = field(default_factory=asyncio.Event)

    def release(self) -> None:
        self.event.set()

    async def hold(self) -> None:
        self.reached.set()
        await self.event.wait()


@dataclass(frozen=True, kw_only=True)
class ToolStep:
    misbehave: bool = False
    """The model calls this tool although it is not in force, and the test means it."""


@dataclass(frozen=True)
class FileSearch(ToolStep):
    query: str
    _: KW_ONLY
    during: Wait | None = None
    seconds: float = 0
    status: str = "completed"


@dataclass(frozen=True)
class WebSearch(ToolStep):
    query: str | None = None
    """Without one, the item has no `action`."""
    _: KW_ONLY
    sources: Sequence[str] = ()
    during: Wait | None = None
    seconds: float = 0
    status: str = "completed"


@dataclass(frozen=True)
class Code(ToolStep):
    """A run of the code interpreter. The next message cites what it saves, and the charts that it shows."""

    saves: Mapping[str, bytes] = field(default_factory=dict)
    shows: Sequence[bytes] = ()
    expires: bool = False
    """Its container is gone before anything can be fetched."""


@dataclass(frozen=True)
class Computer(ToolStep):
    actions: Sequence[Json]
    safety_checks: Sequence[str] = ()
    """The message of each pending safety check."""


@dataclass(frozen=True)
class Function(ToolStep):
    name: str
    arguments: Json | str = field(default_factory=dict)
    """A string is sent as it is, so it can be broken JSON."""


@dataclass(frozen=True)
class Incomplete:
    reason: str = "max_output_tokens"


@dataclass(frozen=True)
class Failed:
    code: str = "server_error"
    message: str = "The server had an error while processing your request."


@dataclass(frozen=True)
class ErrorEvent(Failed):
    """An `error` event: nested as live servers send it, or flat as the SDK types it."""

    _: KW_ONLY
    nested: bool = True
    then_failed: bool = False
    after_blank_failure: bool = False
    """As Azure sends it: a `response.failed` with no error comes first."""
    retry_after: float | None = None
    """A header of the HTTP 200."""


@dataclass(frozen=True)
class EndEarly:
    """The stream ends cleanly, with no terminal event."""


@dataclass(frozen=True)
class Abort:
    """The connection is cut."""


@dataclass(frozen=True)
class HttpError:
    """The request is answered with an error and no stream. Only Waits may come before it."""

    status: int = 500
    code: str | None = "server_error"
    message: str = Failed.message
    type: str = "server_error"
    param: str | None = None
    retry_after: float | str | None = None

    @classmethod
    def throttled(cls, retry_after: float = 0.05) -> Self:
        return cls(429, "rate_limit_exceeded", "Rate limit reached.", "tokens", retry_after=retry_after)

    @classmethod
    def overloaded(cls) -> Self:
        return cls(503, "server_is_overloaded", "The server is overloaded.", "service_unavailable_error")

    @classmethod
    def quota(cls, code: str | None = "credit_balance_exhausted") -> Self:
        return cls(429, code, "You have no credit left.", "insufficient_quota")

    @classmethod
    def policy(cls) -> Self:
        return cls(403, "misalignment_policy_violation", "This agent was stopped.", "invalid_request_error")

    @classmethod
    def too_long(cls) -> Self:
        message = (
            "Your input exceeds the context window of this model. Please adjust your input and try again."
        )
        return cls(400, "context_length_exceeded", message, "invalid_request_error", "input")


Ending = Incomplete | Failed | EndEarly | Abort
Output = (
    Say | SayFound | Refusal | Reasoning | Compaction | FileSearch | WebSearch | Code | Computer | Function
)
Step = Output | Keepalive | Wait | Ending | HttpError


def citation_markup(reference: str = "turn0search1") -> str:
    """The private-use markup that can leak into a model's text."""
    return f"\ue200cite\ue202{reference}\ue201"


def keypress(*keys: str) -> Json:
    return {"type": "keypress", "keys": list(keys)}


def screenshot() -> Json:
    return {"type": "screenshot"}
