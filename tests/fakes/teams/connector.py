"""The connector's routes, and the conversations behind them."""

import itertools
import time
import uuid
from collections import defaultdict

from aiohttp import web

from tests.fakes.teams import rules
from tests.fakes.teams.identity import OTHER_TENANT, TENANT
from tests.fakes.teams.rules import Refusal, require
from tests.fakes.teams.streams import Post, Stream, not_allowed

TEAM = "19:general@thread.tacv2"
CALL = web.RequestKey("call", object)


def object_id(name):
    return str(uuid.uuid5(uuid.NAMESPACE_DNS, f"{name}.example.com"))


def channel_of(conversation):
    return conversation.partition(";")[0]


class Connector:
    def __init__(self, streaming, stream_seconds):
        self.streaming = streaming
        """With "old", only personal chats can stream, and for two minutes."""
        self.stream_seconds = stream_seconds
        self.max_message_bytes = rules.MAX_MESSAGE_BYTES
        self.posts = defaultdict(list)
        """The bot's messages, by conversation id."""
        self.opened = defaultdict(list)
        """The conversation ids of the threads that the bot opened, by channel id."""
        self.channels = {TEAM: {"id": TEAM, "name": None, "type": "standard"}}
        self.rosters = {}
        """The names in a channel or chat. Everybody is in one that is not listed."""
        self.emails = {}
        """By name, those that are not at example.com. None for a person without a mailbox."""
        self.personal = {}
        """Whose personal chat each is."""
        self.closed = {}
        """The error code of each channel or chat that the bot can no longer write in."""
        self.files, self.uploads = {}, {}
        self._accounts, self._by_id, self._streams = {}, {}, {}
        self._ids = itertools.count(int(time.time() * 1000))

    def new_id(self):
        return str(next(self._ids))

    def account(self, name):
        """The roster's entry. A name may start with "guest", or with "partner" for another tenant."""
        account = {
            "id": f"29:{name}",
            "name": name.title(),
            "aadObjectId": object_id(name),
            "tenantId": OTHER_TENANT if name.startswith("partner") else TENANT,
            "email": self.emails.get(name, f"{name.title()}@example.com"),
            "userRole": "guest" if name.startswith("guest") else "user",
        }
        self._accounts[account["id"]] = self._accounts[account["aadObjectId"]] = name
        return account

    def personal_chat(self, name):
        chat = f"a:{name}-{self.new_id()}"
        self.personal[chat], self.rosters[chat] = name, {name}
        return chat

    def find(self, message_id):
        return self._by_id[message_id]

    def delete(self, message_id):
        post = self._by_id.pop(message_id)
        self.posts[post.conversation].remove(post)

    def _check(self, conversation, activity, *, streamed=False):
        rules.check(activity, personal=conversation.startswith("a:"))
        if rules.too_large(activity, self.max_message_bytes):
            earned = self.max_message_bytes == rules.MAX_MESSAGE_BYTES
            if streamed:
                raise not_allowed("Message size too large", earned=earned)
            raise Refusal(413, "MessageSizeTooBig", earned=earned)

    def _add(self, post):
        self.posts[post.conversation].append(post)
        self._by_id[post.id] = post

    def _publish(self, conversation, activity):
        post = Post(self.new_id(), conversation, reply_to=activity.get("replyToId"))
        if conversation in self.channels:
            # Without a thread's suffix, it is a new post.
            post.conversation = f"{conversation};messageid={post.id}"
            self.opened[conversation].append(post.conversation)
        post.show(activity)
        self._add(post)
        return post

    async def _post(self, request):
        call = request[CALL]
        self._check(call.conversation, call.body, streamed=call.route in ("start", "append", "stop"))
        if call.route == "typing":
            return web.json_response({}, status=202)
        if call.route != "post":
            return self._frame(call)
        post = self._publish(call.conversation, call.body)
        split = call.body.get("text") and rules.attached(call.body, rules.CARD)
        return web.json_response({} if split else {"id": post.id}, status=201)

    def _frame(self, call):
        info = rules.entities(call.body, "streaminfo")[0]
        if not call.conversation.startswith("a:"):
            if self.streaming == "old":
                raise Refusal(405, "")
            if not call.body.get("replyToId"):
                raise not_allowed("Content stream is not allowed", earned=True)
        if call.route == "start":
            return self._start(call, info)
        post = self._own(call.conversation, info["streamId"])
        if post.stream is None:
            raise not_allowed("Content stream is not allowed")
        dropped = {"error": {"code": "ContentStreamSequenceOrderPreConditionFailed"}}
        return web.json_response({} if post.frame(call.body, info, call.at) else dropped, status=202)

    def _start(self, call, info):
        require(info.get("streamSequence") == 1, "a stream starts at 1")
        channel = channel_of(call.conversation)
        if channel in self._streams and self._streams[channel].open:
            raise not_allowed("Content stream is not allowed: another one is open")
        seconds = self.stream_seconds or (120 if self.streaming == "old" else 600)
        post = Post(self.new_id(), call.conversation, reply_to=call.body.get("replyToId"))
        post.stream = Stream(expires=call.at + seconds)
        post.frame(call.body, info, call.at)
        self._streams[channel] = post.stream
        self._add(post)
        return web.json_response({"id": post.id}, status=201)

    def _own(self, conversation, message_id):
        post = self._by_id.get(message_id)
        if post is None or post.conversation != conversation:
            raise Refusal(404, "ActivityNotFoundInConversation", earned=post is not None)
        return post

    async def _edit(self, request):
        call = request[CALL]
        post = self._own(call.conversation, request.match_info["id"])
        self._check(call.conversation, call.body)
        require(not rules.entities(call.body, "streaminfo"), "an edit is not a frame")
        if post.stream and post.stream.state == "canceled":
            raise not_allowed("Content stream was canceled by user.")
        if post.stream:
            post.stream.state = "completed"
        post.show(call.body)
        return web.json_response({"id": post.id})

    async def _create(self, request):
        call = request[CALL]
        require(call.body.get("tenantId") == TENANT, "a new conversation needs the tenant")
        if not call.body.get("isGroup"):
            if (name := self._accounts.get(call.body["members"][0]["id"])) is None:
                raise Refusal(403, "ForbiddenOperationException", "the app is not installed for this user")
            chats = [chat for chat, owner in self.personal.items() if owner == name]
            return web.json_response({"id": chats[-1] if chats else self.personal_chat(name)}, status=201)
        if call.conversation not in self.channels:
            raise Refusal(404, "ConversationNotFound")
        self._check(call.conversation, call.body["activity"])
        post = self._publish(call.conversation, call.body["activity"])
        return web.json_response({"id": post.conversation, "activityId": post.id}, status=201)

    async def _member(self, request):
        name = self._accounts.get(request.match_info["id"])
        if name is None or name not in self.rosters.get(channel_of(request[CALL].conversation), [name]):
            raise Refusal(404, "MemberNotFoundInConversation")
        return web.json_response(self.account(name))

    async def _members(self, request):
        """Two to a page, as Teams may give fewer than it is asked for."""
        names = sorted(self.rosters.get(request[CALL].conversation, ()))
        start = int(request.query.get("continuationToken", 0))
        more = str(start + 2) if names[start + 2 :] else None
        members = [self.account(name) for name in names[start : start + 2]]
        return web.json_response({"members": members, "continuationToken": more})

    async def _channels(self, _):
        return web.json_response({"conversations": list(self.channels.values())})

    async def _file(self, request):
        """A file is bytes, or the address that it has moved to."""
        if (data := self.files.get(request.match_info["file"])) is None:
            raise Refusal(404, "")
        if isinstance(data, str):
            return web.Response(status=302, headers={"Location": data})
        return web.Response(body=data)

    async def _upload(self, request):
        data = await request.read()
        require(request.headers.get("Content-Range") == f"bytes 0-{len(data) - 1}/{len(data)}", "wrong range")
        self.uploads[request.match_info["file"]] = data
        return web.json_response({}, status=201)
