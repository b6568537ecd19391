"""People, threads and messages: what adapters hand to the core.

Every id starts with its platform and a colon, as in the config: `slack:U0ANA`, `teams:19:it@thread.tacv2`.
"""

from typing import Annotated, Literal, get_args
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, ConfigDict

Locale = Literal["en", "ko"]


class Value(BaseModel):
    """The base of immutable values that are stored as JSON. A new field needs a default, so that old ones open."""

    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")


def platform_of(any_id: str) -> str:
    return any_id.partition(":")[0]


def known_timezone(name: str | None) -> str | None:
    """The zone's name if it is a known one, else None. A chat client may spell it in a way that we cannot read."""
    try:
        return ZoneInfo(name or "").key
    except (KeyError, ValueError, OSError):
        return None


def known_locale(tag: str | None) -> Locale | None:
    """The language of a tag such as `ko-KR`, if the bot has words in it."""
    language = (tag or "").replace("_", "-").partition("-")[0].lower()
    return next((locale for locale in get_args(Locale) if locale == language), None)


class Person(Value):
    id: str
    name: str
    kind: Literal["member", "outsider", "bot"] = "member"
    """An outsider is a guest, or someone from another organisation."""
    timezone: Annotated[str | None, AfterValidator(known_timezone)] = None
    home: str = ""
    """The workspace or tenant, in the platform's own spelling."""
    locale: Locale | None = None
    """Their own language, where the platform tells it and the bot has words in it."""
    absent: bool = False
    """An automation acts for them, and posts somewhere other than their own direct messages."""


class Thread(Value):
    id: str
    channel: str
    kind: Literal["direct", "group", "channel"]
    """A group is a shared chat without threads. The bot answers only mentions there."""
    external: bool = False
    """Shared with another organisation."""
    name: str = ""
    """The channel's name, where it is known."""
    address: dict[str, str] = {}
    """What the adapter needs to write here. It is stored, so it holds no secret."""

    @property
    def platform(self) -> str:
        return platform_of(self.channel)

    @property
    def is_channel(self) -> bool:
        """Whether it is known to be no direct or group message. Only its name tells Slack's from a channel."""
        may_be_group = self.platform == "slack" and (not self.name or self.name.startswith("mpdm-"))
        return self.kind == "channel" and not may_be_group


class Attachment(Value):
    name: str
    size: int | None = None
    address: dict[str, str] = {}
    """What the adapter needs to download it."""
    posted_by: str = ""
    """The person's id. The core fills it in."""


class Quote(Value):
    """Material inside a message that its author did not type."""

    kind: Literal["forwarded", "quoted", "table"]
    text: str
    author: str = ""
    author_id: str = ""
    """Where the platform tells it. `sayso forget` finds the quote by it."""
    truncated: bool = False


class Message(Value):
    id: str
    """The platform's own id, the same in every delivery, and unique within the channel."""
    thread: Thread
    author: Person
    text: str
    """Plain Markdown, with names for mentions and without the mention of the bot."""
    at: float
    """When it was sent, in seconds since the epoch, by the platform's clock."""
    utc_offset: int | None = None
    """Of its author's clock, in seconds, for a platform that tells that and no time zone."""
    opens_thread: bool = False
    """Nothing was said in the thread before it."""
    mentions_bot: bool = False
    mentions_others: bool = False
    quotes: tuple[Quote, ...] = ()
    attachments: tuple[Attachment, ...] = ()


class File(Value):
    name: str
    data: bytes
    original: bool = False
    """Its very bytes are wanted, as of a download. Otherwise a picture is only to be looked at."""
