"""The chat.* and agents.* methods: streams, posts, edits and statuses."""

import time

from tests.fakes.slack import rules
from tests.fakes.slack.view import remember
from tests.fakes.slack.workspace import Breach, Refusal, Thread

_SESSION_STATUSES = ("processing", "active", "suspended", "closed")
_TASK_STATUSES = ("pending", "in_progress", "complete", "error")
_TASK_BYTES = 100


class ChatMethods:
    def __init__(self, workspace, violations):
        self.workspace = workspace
        self.violations = violations
        self.mentions = []
        self.stream_lifetime = 300
        self.max_stream_chars = 12_000
        self.max_stream_bytes_with_tasks = 10_600
        self.table = {
            "chat.startStream": self.start_stream,
            "chat.appendStream": self.append_stream,
            "chat.stopStream": self.stop_stream,
            "chat.postMessage": self.post_message,
            "chat.update": self.update,
            "chat.delete": self.delete,
            "chat.postEphemeral": self.post_ephemeral,
            "agents.sessions.setStatus": self.set_status,
        }

    def is_open(self, message):
        if message.stream == "open" and time.monotonic() - message.started > self.stream_lifetime:
            message.stream = "expired"
            self.workspace.sessions[message.thread] = "active"
        return message.stream == "open"

    def start_stream(self, args):
        channel = self._channel(args.get("channel"))
        if not args.get("thread_ts"):
            raise Breach("invalid_arguments", "a stream needs thread_ts")
        if args["thread_ts"] in self.workspace.deleted:
            raise Refusal("invalid_thread_ts")
        if not channel.startswith("D"):
            for name in ("recipient_user_id", "recipient_team_id"):
                if not args.get(name):
                    raise Breach(f"missing_{name}")
            user = self.workspace.users.get(args["recipient_user_id"])
            if not user or user["team_id"] != args["recipient_team_id"]:
                raise Breach("user_not_found", "the recipient is not in that team")
        content = self._grown("", {}, None, args)
        message = self.workspace.add(channel, args["thread_ts"], stream="open")
        self._apply(message, *content)
        self.workspace.sessions[message.thread] = "processing"
        return {"channel": channel, "ts": message.ts}

    def append_stream(self, args):
        message = self._stream(args)
        if not (args.get("chunks") or args.get("markdown_text")):
            raise Breach("no_text")
        self._apply(message, *self._grown(message.streamed, message.tasks, message.mode, args))
        return {"channel": message.thread.channel, "ts": message.ts}

    def stop_stream(self, args):
        message = self._stream(args)
        status = self._status(args.get("session_status", "active"))
        blocks = self._blocks(args)
        content = self._grown(message.streamed, message.tasks, message.mode, args, rules.content_size(blocks))
        message.blocks, message.stream, message.metadata = blocks, "stopped", args.get("metadata")
        self._apply(message, *content)
        # A stop with nothing in it closes a stream after a crash, and an edit then erases the tasks.
        if (args.get("chunks") or blocks) and any(
            t["status"] == "in_progress" for t in message.tasks.values()
        ):
            self.violations.append("chat.stopStream: a task in progress is drawn as an error")
        self.workspace.sessions[message.thread] = status
        return {"channel": message.thread.channel, "ts": message.ts}

    def post_message(self, args):
        channel = self._channel(args.get("channel"))
        text, blocks = self._content(args)
        if not (rules.is_off(args.get("unfurl_links")) and rules.is_off(args.get("unfurl_media"))):
            self.violations.append("chat.postMessage: Slack may unfurl, which fetches URLs")
        # A reply to a deleted message lands at the top level, with no error.
        root = None if args.get("thread_ts") in self.workspace.deleted else args.get("thread_ts")
        message = self.workspace.add(channel, root, text=text[:40_000], blocks=blocks)
        message.metadata = args.get("metadata")
        self.mentions += [(message.ts, one) for one in rules.inspect_blocks(blocks)[1]]
        remember(message)
        posted = {"ts": message.ts, "text": text} | ({"thread_ts": root} if root else {})
        return {"channel": channel, "ts": message.ts, "message": posted}

    def delete(self, args):
        self.workspace.remove(self._message(args))
        return {}

    def update(self, args):
        message = self._message(args)
        if self.is_open(message):
            raise Refusal("streaming_state_conflict")
        if len(args.get("text", "")) > 4000:
            raise Breach("msg_too_long")
        message.text, message.blocks = self._content(args)
        message.streamed, message.tasks = "", {}
        remember(message)
        return {"channel": message.thread.channel, "ts": message.ts}

    def post_ephemeral(self, args):
        self._channel(args.get("channel"))
        if args.get("user") not in self.workspace.users:
            raise Breach("user_not_in_channel")
        self.workspace.ephemerals[args["user"]].append(self._content(args)[0])
        return {}

    def set_status(self, args):
        thread = Thread(self._channel(args.get("channel_id")), args.get("thread_ts"))
        self.workspace.sessions[thread] = self._status(args.get("status"))
        return {}

    def _channel(self, name):
        if name in self.workspace.users:
            return self.workspace.direct(name).id
        channel = self.workspace.channels.get(name)
        if not channel or channel.error:
            raise Refusal(channel.error if channel else "channel_not_found")
        return name

    def _message(self, args):
        channel = self._channel(args.get("channel"))
        message = self.workspace.messages.get(args.get("ts"))
        if not message or message.thread.channel != channel:
            raise Refusal("message_not_found")
        if message.event:
            raise Breach("cant_update_message", "it is somebody else's")
        return message

    def _stream(self, args):
        message = self._message(args)
        if not self.is_open(message):
            raise Refusal(
                "stopped_by_user" if message.stream == "halted" else "message_not_in_streaming_state"
            )
        return message

    def _status(self, status):
        if status not in _SESSION_STATUSES:
            raise Breach("invalid_arguments", f"no status {status}")
        return status

    def _grown(self, text, tasks, mode, args, block_size=0):
        """The stream's text, tasks and mode after the call. Nothing is changed, as it may yet be refused."""
        given = [name for name in ("chunks", "markdown_text") if name in args]
        if len(given) == 2:
            raise Breach("cannot_provide_both_markdown_text_and_chunks")
        if given and mode and mode != given[0]:
            raise Breach("streaming_mode_mismatch")
        had, tasks = len(text), dict(tasks)
        text += args.get("markdown_text", "")
        for chunk in rules.as_list(args.get("chunks")):
            if chunk.get("type") == "markdown_text" and chunk.get("text"):
                text += chunk["text"]
            elif chunk.get("type") == "task_update":
                tasks[chunk.get("id")] = self._task(tasks.get(chunk.get("id"), {}), chunk)
            else:
                raise Breach("invalid_chunks", str(chunk)[:80])
        task_bytes = sum(_TASK_BYTES + len("".join(task.values()).encode()) for task in tasks.values())
        too_many_bytes = (
            tasks and len(text.encode()) + task_bytes + block_size > self.max_stream_bytes_with_tasks
        )
        if too_many_bytes or len(text) > self.max_stream_chars:
            raise Refusal("msg_too_long")
        # From a little before the new text, because a token can straddle two calls.
        self._flag(rules.hazards_in_text(text, max(0, had - 40)))
        return text, tasks, given[0] if given else mode

    def _task(self, old, chunk):
        if not (chunk.get("id") and chunk.get("title")) or chunk.get("status") not in _TASK_STATUSES:
            raise Breach("invalid_chunks", "a task needs an id, a title and a status")
        fields = [chunk.get(name, "") for name in ("title", "details", "output")]
        if max(map(len, fields)) > 256:
            raise Breach("invalid_chunks", "a task's field is over 256 characters")
        self._flag(rules.hazards_in_markdown("\n".join(fields)))
        joined = {name: old.get(name, "") + chunk.get(name, "") for name in ("details", "output")}
        return {"title": chunk["title"], "status": chunk["status"], **joined}

    def _apply(self, message, text, tasks, mode):
        message.streamed, message.tasks, message.mode = text, tasks, mode
        if message.stream != "open":
            self._flag(rules.hazards_in_markdown(text))
        remember(message)

    def _blocks(self, args):
        blocks = rules.as_list(args.get("blocks"))
        files = self.workspace.files
        rules.check_blocks(blocks, lambda file: file in files and files[file].ready_at <= time.monotonic())
        self._flag(rules.inspect_blocks(blocks)[0])
        return blocks

    def _content(self, args):
        if "markdown_text" in args:
            if "text" in args or "blocks" in args:
                raise Breach("markdown_text_conflict")
            args = {"blocks": [{"type": "markdown", "text": args["markdown_text"]}]}
        text, blocks = args.get("text", ""), self._blocks(args)
        if not (text or blocks):
            raise Breach("no_text")
        self._flag(rules.hazards_in_text(text))
        if args.get("link_names") or args.get("parse") == "full":
            self._flag(["link_names or parse=full"])
        return text, blocks

    def _flag(self, hazards):
        self.violations += [f"live in a message: {hazard}" for hazard in hazards]
