"""Between Slack's ids and the core's."""

from bot.cards import Posted
from bot.values import Thread

PLATFORM = "slack"


def ours(slack_id: str) -> str:
    return f"{PLATFORM}:{slack_id}"


def theirs(our_id: str) -> str:
    return our_id.removeprefix(f"{PLATFORM}:")


def is_group(slack_id: str) -> bool:
    return slack_id.startswith("S")


def is_direct(channel: str) -> bool:
    # The id is the only sign that every payload has: `app_mention` lacks `channel_type`.
    return channel.startswith("D")


def thread_at(channel: str, root: str, *, name: str = "", external: bool = False, user: str = "") -> Thread:
    """The thread at a channel and root message. `user` is the other person, if this is a direct message."""
    direct = is_direct(channel)
    return Thread(
        id=ours(f"{channel}:{root}"),
        channel=ours(channel),
        # A group DM has threads, so it works as a channel does.
        kind="direct" if direct else "channel",
        external=external,
        name=name,
        address={"user": user} if direct and user else {},
    )


def place(thread: Thread) -> dict[str, str]:
    """The arguments that put a message in the thread."""
    channel, _, root = theirs(thread.id).partition(":")
    return {"channel": channel, "thread_ts": root}


def posted_at(thread: Thread, ts: str) -> Posted:
    """Where a message was posted. Its link is built as `chat.getPermalink` would, to save a call for each card."""
    channel, root = theirs(thread.channel), place(thread)["thread_ts"]
    query = "" if root == ts else f"?thread_ts={root}&cid={channel}"
    link = f"https://slack.com/archives/{channel}/p{ts.replace('.', '')}{query}"
    return Posted(thread=thread, message_id=ts, link=link)
