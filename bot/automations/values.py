"""What is stored of a firing, and of a schedule from chat."""

from bot.automations.result import Result
from bot.automations.ticks import Timetable
from bot.cards import Posted
from bot.values import Locale, Person, Thread, Value, platform_of

TITLE_CHARS = 150
PAYLOAD_CHARS = 20_000
NOTHING_TO_REPORT = "nothing to report"


def lane_of(name: str, channel: str) -> str:
    """The id of the stand-in thread in which an automation's firings run until each has a real one."""
    return f"{platform_of(channel)}:automation:{name}"


def is_lane(thread_id: str) -> bool:
    return thread_id.partition(":")[2].startswith("automation:")


class Firing(Value):
    automation: str
    label: str
    """What people call the automation."""
    owner: str | None = None
    prompt: str
    result: Result | None = None
    at: float
    timezone: str
    title: str
    note: str = ""
    """Goes with the title: what was merged or missed."""
    triggers: int = 0
    titles: tuple[str, ...] = ()
    """Of merged triggers, each with its count."""
    payloads: tuple[str, ...] = ()
    authors: tuple[str, ...] = ()
    under: Thread | None = None
    """The thread of the message that matched."""
    thread_keys: tuple[str, ...] = ()
    one_thread: bool = False
    """All its triggers have the same thread key."""
    thread_hours: float = 0

    @property
    def may_stay_quiet(self) -> bool:
        return self.result is not None and self.result.quiet_if is not None


class Proposal(Value):
    title: str
    prompt: str
    schedule: str
    timezone: str
    owner: Person
    thread: Thread
    locale: Locale
    posted: Posted | None = None

    @property
    def timetable(self) -> Timetable:
        return Timetable(self.schedule, self.timezone)
