"""The automations that exist: those in the config, and the schedules that people have confirmed."""

from dataclasses import dataclass

from bot.cards import Posted
from bot.config import Automation, Config
from bot.config.timetable import Timetable
from bot.values import Locale, Person, Thread, Value
from storage.automations import StoredAutomation


class Proposal(Value):
    """A schedule from chat, as it is stored."""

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


@dataclass(frozen=True)
class Entry:
    name: str
    label: str
    automation: Automation
    timezone: str
    direct: bool = False
    """It was made in a direct message, so its owner's own profile serves it."""
    private_to: str = ""
    """The thread that it was made in, if that is a direct or a group message."""

    @property
    def timetable(self) -> Timetable | None:
        return Timetable(self.automation.schedule, self.timezone) if self.automation.schedule else None


def configured(config: Config, name: str) -> Entry:
    automation = config.automations[name]
    profile = config.profiles[config.profile_for(automation.channel)]
    return Entry(name, name, automation, automation.timezone or profile.timezone)


def entry_of(config: Config, row: StoredAutomation) -> Entry | None:
    """The automation that a row stands for. None for one that has been taken out of the config."""
    if row.proposal is None:
        return configured(config, row.name) if row.name in config.automations else None
    proposal = Proposal.model_validate_json(row.proposal)
    automation = Automation.model_construct(
        channel=row.channel, prompt=proposal.prompt, schedule=proposal.schedule, owner=row.owner
    )
    return Entry(
        row.name,
        proposal.title,
        automation,
        proposal.timezone,
        proposal.thread.kind == "direct",
        "" if proposal.thread.is_channel else proposal.thread.id,
    )
