"""What is stored of a firing."""

from bot.state.output_schema import OutputSchema
from bot.values import Thread, Value

TITLE_CHARS = 150
PAYLOAD_CHARS = 20_000
NOTHING_TO_REPORT = "nothing to report"


class Firing(Value):
    automation: str
    label: str
    """What people call the automation."""
    owner: str | None = None
    prompt: str
    result: OutputSchema | None = None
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
