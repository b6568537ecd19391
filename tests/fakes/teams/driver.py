"""Plays the people in Teams."""

import html
import re
import time
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime

import aiohttp

from tests.fakes.chat import Chat, Shown
from tests.fakes.teams import rules
from tests.fakes.teams.connector import TEAM, channel_of
from tests.fakes.teams.identity import APP_ID, TENANT
from tests.fakes.teams.server import Server
from tests.fakes.teams.streams import split
from tests.harness.waiting import until

BOT = {"id": f"28:{APP_ID}", "name": "Sayso"}
DOWNLOAD_INFO = "application/vnd.microsoft.teams.file.download.info"
_EMOJI = re.compile("[\U0001f300-\U0001faff]")
"""Teams sends each as a picture, and has the character only in the HTML copy."""


@dataclass
class Place:
    """A personal chat, a group chat or a channel's thread."""

    conversation: str
    latest: dict = field(default_factory=dict, compare=False, repr=False)

    @property
    def kind(self):
        if self.conversation.startswith("a:"):
            return "personal"
        return "groupChat" if self.conversation.endswith("@thread.v2") else "channel"


class FakeTeams(Server, Chat):
    """Every `ask` in a personal or group chat is in a new one. Only a personal chat delivers files."""

    async def __aenter__(self):
        await super().__aenter__()
        self.http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        self._notices, self._signed = [], {}
        return self

    async def __aexit__(self, *_):
        await self.http.close()
        await super().__aexit__()

    def connect(self, service):
        """Takes a service, or its URL."""
        self.bot_url = f"{getattr(service, 'url', service)}/api/messages"

    def person(self, name):
        return f"teams:{self.account(name)['aadObjectId']}"

    def channel(self, name):
        """One whose name starts with "shared" is a shared channel."""
        channel = f"19:{name}@thread.tacv2"
        kind = "shared" if name.startswith("shared") else "standard"
        self.channels.setdefault(channel, {"id": channel, "name": name, "type": kind})
        return f"teams:{channel}"

    def place(self, *, by="ana", channel="general", direct=False, group=()):
        """A new place, with nothing said in it. `group` names the others in a group chat."""
        if direct:
            return Place(self.personal_chat(by))
        if group:
            self.rosters[chat := f"19:{self.new_id()}@thread.v2"] = {by, *group}
            return Place(chat)
        return Place(f"{self.channel(channel).removeprefix('teams:')};messageid={self.new_id()}")

    def activity(self, place, kind, *, by="ana", **fields):
        """What every activity has. Like Teams, it does not tell guests from staff, or a channel's type."""
        account = self.account(by)
        sender = {"id": f"28:{by}"} if by.endswith("bot") else {k: account[k] for k in ("id", "aadObjectId")}
        data = {"tenant": {"id": TENANT}}
        if place.kind == "channel":
            data |= {"team": {"id": TEAM}, "channel": {"id": channel_of(place.conversation)}}
        return {
            "type": kind,
            "id": self.new_id(),
            "timestamp": datetime.now(UTC).isoformat(),
            "localTimezone": "Asia/Seoul",
            "locale": "en-US",
            "serviceUrl": self.service_url,
            "channelId": "msteams",
            "from": sender | {"name": account["name"]},
            "recipient": BOT,
            "conversation": {"id": place.conversation, "conversationType": place.kind, "tenantId": TENANT},
            **fields,
            "channelData": data | fields.get("channelData", {}),
        }

    def message(self, place, text, *, by="ana", mention=True, files=(), copy=None, **fields):
        """`copy` is the HTML copy. A sender whose name ends in "bot" is another bot."""
        copy, entities, attachments = copy or f"<p>{html.escape(text)}</p>", [], []
        if mention and place.kind != "personal":
            text = f"<at>Sayso</at> {text}"
            entities.append({"type": "mention", "text": "<at>Sayso</at>", "mentioned": BOT})
        for emoji in _EMOJI.findall(text):
            url = f"https://statics.teams.example/emoticons/{ord(emoji):x}/default/20_f.png"
            image = f'<img itemscope="" itemtype="http://schema.skype.com/Emoji" src="{url}" alt="{emoji}">'
            text, copy = text.replace(emoji, ""), re.sub(f'(?<!alt="){emoji}', image, copy)
            attachments.append({"contentType": "image/*", "contentUrl": url})
        for name, data in files:
            self.files[file := self.new_id()] = data
            if name.lower().endswith((".png", ".jpg", ".jpeg", ".gif")):
                url = f"{self.service_url}v3/attachments/{file}/views/original"
                attachments.append({"contentType": "image/*", "contentUrl": url})
            elif place.kind == "personal":
                content = {"downloadUrl": f"{self.url}/files/{file}?tempauth=a%2Fb"}
                attachments.append({"contentType": DOWNLOAD_INFO, "name": name, "content": content})
            else:
                copy += f'<attachment id="{uuid.uuid4()}"></attachment>'
        entities += fields.pop("entities", ())
        attachments += [*fields.pop("attachments", ()), {"contentType": "text/html", "content": copy}]
        return self.activity(
            place, "message", by=by, text=text, entities=entities, attachments=attachments, **fields
        )

    async def deliver(self, activity, *, token=None):
        """Returns the status and the JSON of the bot's answer. An empty token leaves the header out."""
        if token is None:
            key = activity.get("serviceUrl"), *self.identity.published, time.time() // 600
            token = self._signed[key] = self._signed.get(key) or self.identity.sign(key[0])
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        async with self.http.post(self.bot_url, json=activity, headers=headers) as response:
            is_json = response.content_type == "application/json"
            return response.status, await response.json() if is_json else None

    async def send(self, activity):
        status, answer = await self.deliver(activity)
        assert status == 200, f"the bot answered {status}"
        return answer

    async def ask(self, text, *, by="ana", channel="general", direct=False, group=(), **more):
        place = self.place(by=by, channel=channel, direct=direct, group=group)
        await self.reply(place, text, by=by, id=place.conversation.partition("=")[2] or self.new_id(), **more)
        return place

    async def reply(self, thread, text, **more):
        thread.latest = self.message(thread, text, **more)
        await self.send(thread.latest)

    async def redeliver(self, thread):
        await self.send(thread.latest)

    async def install(self, place, *, by="ana", action="add"):
        """Both of the activities that Teams sends for it. `action` may be "remove"."""
        chat = channel_of(place.conversation)
        data = {"settings": {"selectedChannel": {"id": chat}}}
        whole = Place(TEAM if place.kind == "channel" else chat)
        members = {"membersAdded" if action == "add" else "membersRemoved": [BOT]}
        await self.send(self.activity(whole, "installationUpdate", by=by, action=action, channelData=data))
        await self.send(self.activity(whole, "conversationUpdate", by=by, channelData=data, **members))

    def invoke(self, message, name, value, *, by):
        """Like Teams, it may leave out the thread."""
        place = Place(channel_of(self.find(message.id).conversation))
        return self.activity(place, "invoke", by=by, name=name, value=value, replyToId=message.id)

    def click_activity(self, message, label, *, by="admin", reason=""):
        action = self.find(message.id).buttons[label]
        action = action | {"data": action["data"] | ({"reason": reason} if reason else {})}
        return self.invoke(message, "adaptiveCard/action", {"action": action, "trigger": "manual"}, by=by)

    async def click(self, message, label, *, by="admin", reason=""):
        answer = await self.send(self.click_activity(message, label, by=by, reason=reason))
        if answer["type"] == "application/vnd.microsoft.activity.message":
            self._notices.append((by, answer["value"]))

    async def press_stop(self, thread, *, by="ana"):
        """Only an open stream has the button, and pressing it sends no event."""
        streams = await until(lambda: self._open_streams(thread), describe=lambda: self.shown(thread))
        streams[0].state = "canceled"

    async def rate(self, message, *, good, by="ana"):
        value = {"actionName": "feedback", "actionValue": {"reaction": "like" if good else "dislike"}}
        await self.send(self.invoke(message, "message/submitAction", value, by=by))

    async def answer_offer(self, message, *, accept=True, by="ana"):
        """Answers a file's consent card. An accepted file arrives in `uploads`, under its name."""
        (offer,) = rules.attached(self.find(message.id).activity, rules.CONSENT)
        action, name = "accept" if accept else "decline", offer["name"]
        upload = {"name": name, "uploadUrl": f"{self.url}/uploads/{name}", "uniqueId": "1", "fileType": "bin"}
        value = {"action": action, "context": offer["content"][f"{action}Context"]}
        value["uploadInfo"] = upload | {"contentUrl": f"https://files.example.com/{name}"}
        await self.send(self.invoke(message, "fileConsent/invoke", value, by=by))

    def shown(self, thread):
        return [_shown(post) for post in self.posts[thread.conversation]]

    def threads(self, channel):
        return [
            Place(conversation) for conversation in self.opened[self.channel(channel).removeprefix("teams:")]
        ]

    def notices(self, by):
        chats = [chat for chat, owner in self.personal.items() if owner == by]
        direct = [_shown(post).text for chat in chats for post in self.posts[chat] if not post.reply_to]
        return [text for name, text in self._notices if name == by] + direct

    def directs(self, name):
        """The personal chats in which the bot has posted to a person."""
        return [Place(chat) for chat, owner in self.personal.items() if owner == name and self.posts[chat]]

    def busy(self, thread):
        working = any(split(post.activity.get("text", ""))[1] for post in self.posts[thread.conversation])
        return working or bool(self._open_streams(thread))

    def _open_streams(self, thread):
        return [post.stream for post in self.posts[thread.conversation] if post.stream and post.stream.open]


def _shown(post):
    activity = post.activity
    text, _, more_sources = split(activity.get("text", ""))
    shown = Shown(post.id, text, list(post.statuses), streaming=bool(post.stream and post.stream.open))
    shown.rateable = "feedbackLoop" in activity.get("channelData", {})
    for about in rules.entities(activity, "https://schema.org/Message"):
        # A citation whose number is not in the text cannot be seen.
        seen = [
            c["appearance"] for c in about.get("citation", ()) if f"[{c['position']}]" in activity["text"]
        ]
        shown.sources = [(source["name"], source.get("url")) for source in seen]
    shown.sources += re.findall(r"\[\d+\] \[([^\]]+)\]\((\S+)\)", more_sources)
    for part in activity.get("attachments", ()):
        if part["contentType"] == rules.CARD:
            blocks = [block.get("inlines", [block]) for block in part["content"]["body"]]
            shown.text = "\n".join("".join(run.get("text", "") for run in block) for block in blocks)
            shown.is_card, shown.buttons = True, [action["title"] for action in part["content"]["actions"]]
        else:
            shown.files.append(part["name"])
    return shown
