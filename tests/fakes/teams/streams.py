"""The bot's messages, and the rules of a native stream."""

import time
from dataclasses import dataclass, field

from tests.fakes.teams.rules import Refusal, require

# A timer may fire a clock tick early.
FRAME_SECONDS = 0.99


def not_allowed(message, *, earned=False):
    return Refusal(403, "ContentStreamNotAllowed", message, earned=earned)


@dataclass
class Stream:
    expires: float
    state: str = "open"
    """Then completed, or canceled."""
    sequence: int = 0
    last_frame: float = -FRAME_SECONDS
    text: str = ""

    @property
    def open(self):
        return self.state == "open" and time.monotonic() < self.expires


@dataclass
class Post:
    id: str
    conversation: str
    activity: dict = field(default_factory=dict)
    """As it stands now."""
    reply_to: str | None = None
    stream: Stream | None = None
    statuses: list[str] = field(default_factory=list)
    buttons: dict[str, dict] = field(default_factory=dict)
    """Every button that it has had, by label."""

    def show(self, activity):
        self.activity = activity
        if status := split(activity.get("text", ""))[1]:
            self.note(status)
        for part in activity.get("attachments", ()):
            self.buttons |= {action["title"]: action for action in part.get("content", {}).get("actions", ())}

    def note(self, status):
        if status not in self.statuses:
            self.statuses.append(status)

    def frame(self, activity, info, now):
        """Applies one frame. False if it is out of order, and dropped."""
        stream, kind, text = self.stream, info.get("streamType"), activity.get("text", "")
        if stream.state == "canceled":
            raise not_allowed("Content stream was canceled by user.")
        if stream.state == "completed":
            raise not_allowed("Content stream is not allowed on an already completed streamed message")
        if now >= stream.expires:
            raise not_allowed("Content stream finished due to exceeded streaming time.")
        if now - stream.last_frame < FRAME_SECONDS:
            raise not_allowed("Content stream is not allowed: more than one frame a second", earned=True)
        _check_frame(activity, info)
        stream.last_frame = now
        if kind != "final" and info["streamSequence"] <= stream.sequence:
            return False
        if kind != "informative" and not text.startswith(stream.text):
            # After a crash, a bot cannot know what it had streamed.
            message = "Request streamed content should contain the previously streamed content"
            raise not_allowed(message, earned=kind != "final")
        stream.sequence = info.get("streamSequence", stream.sequence)
        if kind != "informative":
            stream.text, stream.state = text, "completed" if kind == "final" else "open"
            self.show(activity)
        elif not stream.text:
            self.note(text.replace("\u200b", ""))
        return True


def _check_frame(activity, info):
    kind, text = info.get("streamType"), activity.get("text", "")
    require(kind in ("informative", "streaming", "final"), "unknown streamType")
    require(text, "a frame needs text")
    require((activity["type"] == "message") == (kind == "final"), "only the final frame is a message")
    require(("streamSequence" in info) != (kind == "final"), "every frame but the final one has a sequence")
    require(kind != "informative" or len(text.encode()) <= 1000, "the status is too long")
    require(kind == "final" or len(activity["entities"]) == 1, "only the final frame takes other entities")


def split(text):
    """A message's own text, its status line and its line of sources."""
    parts = {}
    for mark in "📎 ", "⏳ ":
        before, _, last = text.rpartition("\n\n")
        if last.startswith(mark):
            text, parts[mark] = before, last.removeprefix(mark).replace("\\", "")
    return text, parts.get("⏳ ", ""), parts.get("📎 ", "")
