"""The port that every adapter implements."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from bot.cards import Card, Posted
from bot.draft import Reply, Source, Status
from bot.values import Attachment, File, Message, Thread, Value

Op = Literal["start", "append", "stop", "post", "edit"]
"""A native stream is start, append..., stop. Edit mode is post, edit.... A stopped stream can be edited."""

WorkState = Literal["working", "waiting", "idle"]


@dataclass(frozen=True, slots=True)
class Budget:
    """At most `count` calls in any `seconds`, shared by everything that names the same key and span."""

    key: str
    count: int
    seconds: float


@dataclass(frozen=True, slots=True)
class Page:
    """All that one message should show."""

    text: str = ""
    """Already through `Platform.escape`, with its code fences whole once the page is `closed`."""
    statuses: tuple[Status, ...] = ()
    """None is still running on a closed page."""
    sources: tuple[Source, ...] = ()
    closed: bool = False
    """This message gets no more text."""
    last: bool = False
    """It ends the reply, so it carries the sources and the feedback buttons."""


@dataclass(frozen=True, slots=True)
class Write:
    op: Op
    reply: Reply
    page: Page
    message_id: str | None = None
    """None for start and post."""
    shown: Page | None = None
    """What the platform last accepted for this message. On append and stop, `page.text` extends its text.

    None for start and post, and for the stop that closes a stream left open by a crash: that stop adds
    nothing, and an edit follows it.
    """
    sequence: int = 1
    """Counts the writes to this message, from 1."""
    then: WorkState = "working"
    """The thread's state after a stop, which sets it without a `set_state`."""


class Written(Value):
    """A message of a reply, as it is stored for recovery."""

    id: str
    streaming: bool = False
    """Its stream may still be open."""


@dataclass(frozen=True, slots=True)
class Limits:
    """A platform's limits in one thread, as data."""

    budgets: Mapping[Op, tuple[Budget, ...]]
    size: Callable[[Page], int]
    """How full a page makes a message, in the platform's own unit."""
    max_size: int
    can_stream: bool
    stream_seconds: float
    """A native stream is stopped at this age."""
    after_stream: Literal["new_message", "edits"]
    """How a reply goes on when its stream is too old."""
    stream_interval: float = 1.0
    edit_interval: float = 3.0
    keepalive_seconds: float | None = None
    """Where Stop shows only as a failing write: append at least this often, even with nothing new."""
    one_stream_per: str | None = None
    """Replies with the same value here cannot stream at the same time."""
    has_history: bool = True
    """Where `Platform.history` is always empty, the core keeps every message that it overhears."""
    stream_gap: float = 0.0
    """Where the platform demands it: seconds from the answer to one write of a stream until the next.

    Unlike `stream_interval`, it also holds back the first text and the stop.
    """


class PartialHistory(list[Message]):
    """What `Platform.history` returns in place of a plain list, when messages are missing from it."""

    def __init__(self, messages: Iterable[Message] = (), *, skipped: bool = False, error: str = "") -> None:
        super().__init__(messages)
        self.skipped = skipped
        """There were too many. The thread's opening message and the newest are kept."""
        self.error = error
        """Why some could not be read. The next turn asks for them again."""
        self.threads_from = 0.0
        """Of a channel: threads that began before this time were not searched for new replies."""


class PlatformError(Exception):
    """A platform call failed. The text is the platform's error code, and never a message's content."""


class Throttled(PlatformError):
    def __init__(self, retry_after: float) -> None:
        super().__init__("throttled")
        self.retry_after = retry_after


class Unavailable(PlatformError):
    """The platform is down or slow. The call is worth another try."""

    def __init__(self, code: str, *, maybe_applied: bool = False) -> None:
        super().__init__(code)
        self.maybe_applied = maybe_applied
        """No answer came, so the call may have taken effect: an append must not simply be repeated."""


class StreamRefused(PlatformError):
    """This reply cannot stream. Edits work."""


class StreamEnded(PlatformError):
    """The stream takes no more, and nothing of this write was applied. The message can be edited."""


class StreamOpen(PlatformError):
    """An edit met a stream that is still open."""


class StoppedByUser(PlatformError):
    """Somebody pressed Stop. Nothing more goes to that message."""


class TooLong(PlatformError):
    """The message is full, and nothing of this write was applied."""


class CannotEdit(PlatformError):
    """This message is deleted or locked. A new one can be posted."""

    def __init__(self, code: str = "", *, locked: bool = False) -> None:
        super().__init__(code)
        self.locked = locked
        """It is still there to read, so the new message takes only the rest."""


class NoFilesHere(PlatformError):
    """Files cannot be passed here: the platform passes them to and from a bot only in a personal chat."""

    def __init__(self) -> None:
        super().__init__("files_only_in_personal_chats")


class Gone(PlatformError):
    """The bot can no longer write in this channel, or the thread has been deleted."""


class Platform(Protocol):
    """What the bot needs of a chat platform. Each method raises only `PlatformError`."""

    name: str

    def limits(self, thread: Thread) -> Limits: ...

    def escape(self, markdown: str, *, final: bool) -> str:
        """Returns Markdown that pings nobody and fetches nothing.

        Unless `final`, a tail that more text could turn into something else is left off, so that the
        result for a longer text starts with the result for a shorter one.
        """
        ...

    async def write(self, thread: Thread, write: Write) -> str:
        """Writes a message once and returns its id. The writer has taken the budget, and does the retries."""
        ...

    # The methods below pace and retry themselves, through the shared `Pacer`.

    async def set_state(self, thread: Thread, state: WorkState) -> None:
        """Shows the bot's work state in the thread, if it can. It never raises."""
        ...

    async def open_thread(self, to: str, title: str) -> Thread:
        """Posts plain text in a channel, or to a person, and returns the thread that replies to it are in."""
        ...

    async def show_card(self, where: str | Thread | Posted, card: Card) -> Posted:
        """Posts a card in a channel or a thread, or replaces one that is posted."""
        ...

    async def send_file(self, thread: Thread, file: File) -> None: ...

    async def history(self, thread: Thread, after: float) -> Sequence[Message]:
        """The messages after a time, oldest first, without the bot's own. Empty where none is kept.

        A read that fails raises, or returns what it has as a `PartialHistory`.
        """
        ...

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        """Fetches an attachment. Raises `TooLong` as soon as the file passes `max_bytes`."""
        ...

    async def people(self, ids: Sequence[str], *, seeing: Thread | str | None = None) -> set[str]:
        """The people among `ids`, groups expanded. Raises `Unavailable` while a group is unknown.

        With `seeing`, a thread or a channel, those who are known not to see it are left out.
        """
        ...


APP = "app"
"""In place of an email: the id is no person's."""


@runtime_checkable
class KnowsEmails(Protocol):
    """A platform that can vouch for its people's addresses. On any other, only the config says who is who."""

    async def email(self, person_id: str, seen_in: Sequence[Thread | str]) -> str:
        """A member's verified email, or `APP`, or else empty. Raises `PlatformError` while that is unknown."""
        ...


@runtime_checkable
class KnowsPublicChannels(Protocol):
    """A platform with channels that every member may read. On any other, each place counts as private."""

    async def is_public(self, thread: Thread) -> bool:
        """False while that is unknown."""
        ...

    async def joined(self, thread: Thread) -> Collection[str]:
        """The people known to have joined the channel. Others may read it, but a mention does not reach them."""
        ...


@runtime_checkable
class KeepsGroups(Protocol):
    """A platform that remembers for a while who is in a group."""

    def doubt_groups(self, before: float) -> None:
        """Has `people` look again at what it learned before this `time.monotonic`, if its rate limit has room."""
        ...


@runtime_checkable
class FindsReplies(Protocol):
    """A platform on which the bot can read its own messages. On any other, a crash can repeat a post."""

    async def find_reply(self, thread: Thread, reply: Reply, since: float) -> Sequence[Written]:
        """The messages that were opened for this reply, oldest first. None of them if the look fails."""
        ...


@runtime_checkable
class ChannelReader(Protocol):
    """What `read_channel` needs of a platform. One that lacks these methods is not offered that function."""

    async def channels_of(self, person: str, named: str) -> Mapping[str, str]:
        """The channels of this name or id that the person is a member of: their names, by id.

        Raises `PlatformError` if the platform does not say.
        """
        ...

    async def channel_history(self, channel: str, after: float, before: float) -> PartialHistory | None:
        """The messages between two times, with the replies and what they reply to, without the bot's own.

        It never raises. None where the platform keeps none: the core then reads what it has received.
        """
        ...

    def link_to(self, message: Message) -> str | None: ...
