"""Lookups, history and files."""

import mimetypes
import time

from tests.fakes.slack.rules import as_list, is_off
from tests.fakes.slack.workspace import BOT, BOT_USER, TEAM, Breach, Refusal, Thread


def _found(things, key, error):
    if key not in things:
        raise Refusal(error)
    return things[key]


def _listed(message, args):
    listed = {name: value for name, value in (message.event or {}).items() if not name.startswith("channel")}
    if not message.event:
        listed = {"user": BOT_USER, "bot_id": BOT, "text": message.streamed or message.text}
    if message.stream:
        listed["streaming_state"] = "in_progress" if message.stream == "open" else "completed"
    if message.metadata and args.get("include_all_metadata"):
        listed["metadata"] = message.metadata
    return listed | {"ts": message.ts, "thread_ts": message.thread.ts}


class OtherMethods:
    def __init__(self, workspace, scopes):
        self.workspace, self._scopes = workspace, scopes
        self.url = None
        self.page_size = 200
        self.processing_seconds = 1
        self.table = {
            "auth.test": self.auth_test,
            "users.info": self.users_info,
            "users.conversations": self.channels_of_user,
            "usergroups.users.list": self.group_users,
            "conversations.info": self.channel_info,
            "conversations.members": self.channel_members,
            "conversations.replies": self.replies,
            "conversations.history": self.history,
            "files.info": self.file_info,
            "files.getUploadURLExternal": self.upload_url,
            "files.completeUploadExternal": self.complete_upload,
        }

    def auth_test(self, args):
        return {"team": "Example Corp", "team_id": TEAM, "user": "sayso", "user_id": BOT_USER, "bot_id": BOT}

    def users_info(self, args):
        user = _found(self.workspace.users, args.get("user"), "user_not_found")
        if "users:read.email" not in self._scopes() and "profile" in user:
            user = user | {
                "profile": {name: each for name, each in user["profile"].items() if name != "email"}
            }
        hidden = "locale" if is_off(args.get("include_locale", False)) else None
        return {"user": {name: value for name, value in user.items() if name != hidden}}

    def channels_of_user(self, args):
        """A private channel is listed only if the bot is in it too."""
        user, types = args.get("user", BOT_USER), args.get("types", "public_channel").split(",")
        listed = [
            {"id": one.id, "name": one.name}
            for one in self.workspace.channels.values()
            if one.name
            and user not in one.not_joined
            and ("public_channel" if one.members is None else "private_channel") in types
            and (one.members is None or {user, BOT_USER} <= {*one.members})
        ]
        return self._page("channels", listed, args)

    def group_users(self, args):
        return {"users": _found(self.workspace.groups, args.get("usergroup"), "no_such_subteam")}

    def channel_info(self, args):
        channel = self._channel(args)
        flags = {"is_private": channel.members is not None, "is_ext_shared": channel.shared}
        flags |= {
            "is_member": channel.error != "not_in_channel",
            "is_archived": channel.error == "is_archived",
        }
        return {"channel": {"id": channel.id, "name": channel.name, **flags}}

    def channel_members(self, args):
        channel = self._channel(args)
        members = [one for one in channel.members or self.workspace.users if one not in channel.not_joined]
        return self._page("members", members, args)

    def replies(self, args):
        thread = Thread(self._channel(args).id, args.get("ts"))
        if not self.workspace.by_thread.get(thread):
            raise Refusal("thread_not_found")
        parent, *replies = self.workspace.by_thread[thread]
        page = self._page("messages", self._since(replies, args), args)
        return page | {"messages": [_listed(parent, args), *page["messages"]]}

    def history(self, args):
        channel = self._channel(args)
        if channel.error == "not_in_channel":
            raise Refusal(channel.error)
        if int(args.get("limit", 100)) > 999:
            raise Breach("invalid_limit")
        roots = [one for one in self.workspace.messages.values() if one.thread == Thread(channel.id, one.ts)]
        page = self._page("messages", self._since(roots, args)[::-1], args)
        for root in page["messages"]:
            if replies := self.workspace.by_thread[Thread(channel.id, root["ts"])][1:]:
                root |= {"reply_count": len(replies), "latest_reply": replies[-1].ts}
            else:
                del root["thread_ts"]
        return page

    def _since(self, messages, args):
        oldest, latest = float(args.get("oldest", 0)), float(args.get("latest", "inf"))
        return [_listed(one, args) for one in messages if oldest < float(one.ts) < latest]

    def describe(self, file):
        """A file as events and `files.info` give it. It has no URL while it is being processed."""
        if file.ready_at > time.monotonic():
            return {"id": file.id, "file_access": "check_file_info"}
        return {
            "id": file.id,
            "name": file.name,
            "size": len(file.data),
            "mode": "hosted",
            "mimetype": mimetypes.guess_type(file.name)[0] or "application/octet-stream",
            "url_private_download": f"{self.url}/files/{file.id}",
        }

    def file_info(self, args):
        return {"file": self.describe(_found(self.workspace.files, args.get("file"), "file_not_found"))}

    def upload_url(self, args):
        if not args.get("filename") or int(args.get("length", 0)) < 1:
            raise Breach("invalid_arguments", "an upload needs a filename and a length")
        file = self.workspace.add_file(args["filename"], None, ready_at=float("inf"))
        return {"file_id": file.id, "upload_url": f"{self.url}/upload/{file.id}"}

    def complete_upload(self, args):
        files = [_found(self.workspace.files, one["id"], "file_not_found") for one in as_list(args["files"])]
        if any(file.data is None for file in files):
            raise Breach("file_not_found", "no bytes were sent")
        for file in files:
            file.ready_at = time.monotonic() + self.processing_seconds
        if "channel_id" in args:
            channel = self._channel({"channel": args["channel_id"]})
            self.workspace.add(channel.id, args.get("thread_ts"), files=files)
        return {"files": [{"id": file.id} for file in files]}

    def _channel(self, args):
        return _found(self.workspace.channels, args.get("channel"), "channel_not_found")

    def _page(self, key, items, args):
        start = int(args.get("cursor", 0))
        end = start + min(int(args.get("limit", 100)), self.page_size)
        return {
            key: items[start:end],
            "response_metadata": {"next_cursor": str(end) if end < len(items) else ""},
        }
