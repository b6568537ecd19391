"""What the fake Slack keeps: people, channels, messages and files."""

import re
import time
from collections import defaultdict
from dataclasses import dataclass, field

TEAM, OTHER_TEAM = "T0EXAMPLE", "T0PARTNER"
APP, BOT, BOT_USER = "A0SAYSO", "B0SAYSO", "U0SAYSO"


class Refusal(Exception):
    """The call is answered with `ok: false`."""


class Breach(Refusal):
    """A refusal that a correct bot never earns. It is recorded as a violation too."""

    def __init__(self, code, why=""):
        super().__init__(code)
        self.why = why


@dataclass(frozen=True)
class Thread:
    channel: str
    ts: str

    @property
    def id(self):
        return f"slack:{self.channel}:{self.ts}"


@dataclass
class Channel:
    id: str
    name: str = ""
    shared: bool = False
    members: list[str] | None = None
    """None in a public channel."""
    error: str | None = None
    """Why the bot cannot write here."""
    not_joined: tuple[str, ...] = ()
    """Those who can read this public channel, and are not in it."""


@dataclass
class Message:
    thread: Thread
    ts: str
    event: dict | None = None
    """What a person or another app said. None in the bot's own messages."""
    text: str = ""
    blocks: list = field(default_factory=list)
    files: list = field(default_factory=list)
    metadata: dict | None = None
    stream: str | None = None
    """open, stopped, expired or halted (by a person); None if it never was a stream."""
    mode: str | None = None
    streamed: str = ""
    tasks: dict = field(default_factory=dict)
    started: float = field(default_factory=time.monotonic)
    statuses: list = field(default_factory=list)
    buttons: dict = field(default_factory=dict)
    """Every button that it has had, by label."""
    has_reason_box: bool = False


@dataclass
class File:
    id: str
    name: str
    data: bytes | None
    ready_at: float = 0
    """Until then it is being processed."""


def slack_id(letter, name):
    return letter + "0" + re.sub(r"\W", "", name, flags=re.ASCII).upper()


class Workspace:
    def __init__(self):
        self.users = {}
        self.channels = {}
        self.groups = {}
        self.messages = {}
        self.by_thread = defaultdict(list)
        self.deleted = set()
        self.files = {}
        self.sessions = {}
        self.ephemerals = defaultdict(list)
        self.days_ahead = 0
        """How far the messages' times are from the real one."""
        self._clock = 0

    def user(self, name):
        """ "guest" is a guest, and "partner" belongs to another organisation."""
        user = slack_id("U", name)
        if user not in self.users:
            self.users[user] = {
                "id": user,
                "team_id": OTHER_TEAM if name == "partner" else TEAM,
                "name": name,
                "tz": "Asia/Seoul",
                "locale": "en-US",
                "is_restricted": name == "guest",
                "is_bot": False,
                "profile": {
                    "display_name": name.capitalize(),
                    "real_name": name.capitalize(),
                    "email": f"{name}@example.com",
                },
                "is_email_confirmed": True,
            }
        return user

    def channel(self, name):
        channel = slack_id("C", name)
        return self.channels.setdefault(channel, Channel(channel, name))

    def direct(self, user):
        channel = "D" + user[1:]
        return self.channels.setdefault(channel, Channel(channel, members=[user, BOT_USER]))

    def add(self, channel, thread_ts=None, **fields):
        self._clock = max(self._clock + 1, time.time_ns() // 1000 + self.days_ahead * 86_400 * 10**6)
        ts = f"{self._clock // 10**6}.{self._clock % 10**6:06}"
        message = self.messages[ts] = Message(Thread(channel, thread_ts or ts), ts, **fields)
        self.by_thread[message.thread].append(message)
        return message

    def remove(self, message):
        del self.messages[message.ts]
        self.by_thread[message.thread].remove(message)
        self.deleted.add(message.ts)

    def add_file(self, name, data, ready_at=0):
        file = File(f"F{len(self.files) + 1:06}", name, data, ready_at)
        self.files[file.id] = file
        return file
