"""The people in the workspace: the `Chat` driver for Slack."""

import html
import time

from tests.fakes.chat import Chat
from tests.fakes.slack import view
from tests.fakes.slack.delivery import Delivery
from tests.fakes.slack.server import APP_TOKEN, BOT_TOKEN, SIGNING_SECRET
from tests.fakes.slack.workspace import APP, BOT_USER, TEAM, slack_id

_UNHURRIED = {
    **{
        f"SLACK_{what}_PER_MINUTE": "1000000"
        for what in ("STREAMS", "APPENDS", "EDITS", "POSTS", "STATUSES", "READS", "OTHER_CALLS")
    },
    "SLACK_CHANNEL_POSTS_PER_SECOND": "100000",
}
_QUICK = {"SLACK_STREAM_INTERVAL": "0.05", "SLACK_EDIT_INTERVAL": "0.05"}


class FakeSlack(Delivery, Chat):
    """With `rate_tiers`, Slack's real limits hold and `env` leaves the bot at its defaults.

    Without, `env` lifts the bot's budgets; with `quick` it also shortens the pause between a reply's writes.
    """

    def __init__(self, *, socket_mode=False, rate_tiers=False, quick=True, tls=None):
        super().__init__(socket_mode=socket_mode, rate_tiers=rate_tiers, tls=tls)
        self._pace = {} if rate_tiers else _UNHURRIED | (_QUICK if quick else {})
        self._latest = {}
        self.copies = ("message", "app_mention")
        """The events that a mention in a channel sends, in order."""
        for name in ("ana", "ben", "admin", "guest"):
            self.workspace.user(name)
        self.workspace.channel("general")

    @property
    def env(self):
        way = {"SLACK_APP_TOKEN": APP_TOKEN} if self.socket_mode else {"SLACK_SIGNING_SECRET": SIGNING_SECRET}
        return {"SLACK_BOT_TOKEN": BOT_TOKEN, "SLACK_API_URL": f"{self.url}/api/", **way, **self._pace}

    def person(self, name):
        return f"slack:{self.workspace.user(name)}"

    def channel(self, name):
        return f"slack:{self.workspace.channel(name).id}"

    def group(self, name, members):
        """Makes or changes a user group, and returns its id as the config spells it."""
        self.workspace.groups[slack_id("S", name)] = [self.workspace.user(one) for one in members]
        return f"slack:{slack_id('S', name)}"

    def make_private(self, channel, members):
        self.workspace.channel(channel).members = [BOT_USER, *map(self.workspace.user, members)]

    def share(self, channel):
        """Shares a channel with another organisation, whose one member is "partner"."""
        self.workspace.channel(channel).shared = True

    def file(self, name, data, *, processing=0):
        """A file as an event lists it."""
        return self.other.describe(self.workspace.add_file(name, data, time.monotonic() + processing))

    async def ask(self, text, *, by="ana", channel="general", direct=False, **how):
        """Takes what `reply` takes."""
        where = self.workspace.direct(self.workspace.user(by)) if direct else self.workspace.channel(channel)
        return await self._say(self.workspace.add(where.id), text, by=by, **how)

    async def reply(self, thread, text, **how):
        """Beside `by`, `mention` and `files`: `mentions` names other people, `bot` makes the author an app,
        `raw` sends the text as Slack's markup, and `fields` are added to the event.
        """
        await self._say(self.workspace.add(thread.channel, thread.ts), text, **how)

    def unheard(self, *texts, by="ben", thread=None):
        """Messages that only the thread's history has, as from before the bot joined. Returns the thread."""
        for text in texts:
            where = (thread.channel, thread.ts) if thread else (self.workspace.channel("general").id,)
            event = {"type": "message", "user": self.workspace.user(by), "text": text}
            thread = self.workspace.add(*where, event=event).thread
        return thread

    async def _say(
        self, message, text, *, by="ana", mention=True, files=(), mentions=(), bot=False, raw=False, fields=()
    ):
        thread, user = message.thread, self.workspace.user(by)
        direct = thread.channel.startswith("D")
        tags = [BOT_USER] * (mention and not direct) + [self.workspace.user(name) for name in mentions]
        event = {
            "type": "message",
            "channel": thread.channel,
            "channel_type": "im" if direct else "channel",
            "user": user,
            "team": self.workspace.users[user]["team_id"],
            "text": "".join(f"<@{tag}> " for tag in tags) + (text if raw else html.escape(text, quote=False)),
            "ts": message.ts,
        }
        if thread.ts != message.ts:
            event["thread_ts"] = thread.ts
        if self.workspace.channels[thread.channel].shared:
            event["user_team"] = event["team"]
        if files:
            event |= {"subtype": "file_share", "files": [self.file(*file) for file in files]}
        if bot:
            self.workspace.users[user]["is_bot"] = True
            event |= {"bot_id": slack_id("B", by), "bot_profile": {"name": by.capitalize()}}
        message.event = event = event | dict(fields)
        mentioned = {key: event[key] for key in event if key not in ("channel_type", "subtype", "files")}
        events = {"message": event, "app_mention": mentioned | {"type": "app_mention"}}
        kinds = self.copies if f"<@{BOT_USER}>" in event["text"] and not direct else ["message"]
        payloads = self._latest[thread] = [self.envelope(events[kind]) for kind in kinds]
        for payload in payloads:
            await self.deliver(payload)
        return thread

    async def deliver_twin(self, thread):
        """The `message` copy of the thread's latest mention, for when `copies` has left it out."""
        await self.emit(self.workspace.messages[self._latest[thread][0]["event"]["ts"]].event)

    async def delete(self, message, *, announced=True):
        """Takes the workspace's message. One that has replies leaves a tombstone."""
        before = message.event | {"ts": message.ts}
        event = {
            "type": "message",
            "channel": message.thread.channel,
            "ts": "9.0",
            "previous_message": before,
        }
        if message.ts == message.thread.ts and self.workspace.by_thread[message.thread][1:]:
            message.event = {"subtype": "tombstone", "user": "USLACKBOT", "text": "This message was deleted."}
            event |= {"subtype": "message_changed", "message": message.event | {"ts": message.ts}}
        else:
            self.workspace.remove(message)
            event |= {"subtype": "message_deleted", "deleted_ts": message.ts}
        if announced:
            await self.emit(event)

    async def redeliver(self, thread):
        for payload in self._latest[thread]:
            await self.deliver(payload, retry=1)

    async def click(self, message, label, *, by="admin", reason=""):
        card = self.workspace.messages[message.id]
        assert card.has_reason_box or not reason, "the card has no box for a reason"
        box = {"reason": {"reason": {"type": "plain_text_input", "value": reason or None}}}
        await self._act(card, card.buttons[label], by, box if card.has_reason_box else {})

    async def rate(self, message, *, good, by="ana"):
        answer = self.workspace.messages[message.id]
        element = view.feedback_buttons(answer)
        button = element["positive_button" if good else "negative_button"]
        await self._act(
            answer, {"type": element["type"], "action_id": element["action_id"], **button}, by, {}
        )

    async def _act(self, message, action, by, values):
        user, thread = self.workspace.user(by), message.thread
        root = {"thread_ts": thread.ts} if thread.ts != message.ts else {}
        await self.deliver(
            {
                "type": "block_actions",
                "api_app_id": APP,
                "user": {"id": user, "team_id": self.workspace.users[user]["team_id"]},
                "team": {"id": TEAM},
                "channel": {"id": thread.channel},
                "container": {
                    "type": "message",
                    "channel_id": thread.channel,
                    "message_ts": message.ts,
                    **root,
                },
                "message": {"ts": message.ts, "text": message.text, "blocks": message.blocks, **root},
                "state": {"values": values},
                "actions": [{**action, "block_id": "b", "action_ts": f"{time.time():.6f}"}],
            }
        )

    async def press_stop(self, thread, *, by="ana"):
        halted = [message for message in self.workspace.by_thread[thread] if self.chat.is_open(message)]
        for message in halted:
            message.stream = "halted"
        await self.emit(
            {
                "type": "agent_session_stopped",
                "channel": thread.channel,
                "thread_ts": thread.ts,
                "user": self.workspace.user(by),
                "streaming_message_ts": [message.ts for message in halted],
            }
        )

    def expire_streams(self, thread):
        """Ages the thread's open streams past their lifetime."""
        for message in self.workspace.by_thread[thread]:
            message.started = float("-inf")

    def sent(self, thread):
        """The bot's messages in the thread, as Slack keeps them."""
        return [message for message in self.workspace.by_thread[thread] if not message.event]

    def shown(self, thread):
        return [view.shown(message, streaming=self.chat.is_open(message)) for message in self.sent(thread)]

    def threads(self, channel):
        return self._opened(self.workspace.channel(channel).id)

    def _opened(self, channel):
        threads = self.workspace.by_thread.items()
        return [
            one for one, messages in threads if one.channel == channel and messages and not messages[0].event
        ]

    def notices(self, by):
        user = self.workspace.user(by)
        direct = [self.text(thread) for thread in self._opened(self.workspace.direct(user).id)]
        return [view.decoded(text) for text in self.workspace.ephemerals[user]] + direct

    def directs(self, name):
        """The threads that the bot opened with a person."""
        return self._opened(self.workspace.direct(self.workspace.user(name)).id)

    def notified(self, message):
        """The people and groups that a card mentioned when it was posted."""
        return [f"slack:{one}" for ts, one in self.chat.mentions if ts == message.id]

    def status(self, thread):
        return self.workspace.sessions.get(thread)

    def busy(self, thread):
        return any(map(self.chat.is_open, self.sent(thread))) or self.status(thread) == "processing"
