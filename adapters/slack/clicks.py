"""Presses of a card's buttons and of the feedback buttons."""

from adapters.slack import cards, pages
from adapters.slack.api import Json
from adapters.slack.directory import Directory, stranger
from adapters.slack.ids import place, thread_at
from adapters.slack.posts import Posts
from bot.cards import Click
from bot.process.jobs import Background
from bot.runtime.inbox import Inbox
from bot.values import Person, Thread


class Clicks:
    def __init__(self, directory: Directory, posts: Posts, inbox: Inbox) -> None:
        self._directory = directory
        self._posts = posts
        self._inbox = inbox
        self._background = Background()

    async def handle(self, body: Json) -> None:
        action, user = body["actions"][0], body["user"]
        person = await self._directory.person(user["id"], user.get("team_id"))
        if action["action_id"] == pages.FEEDBACK:
            verdict, _, turn = action["value"].partition(":")
            await self._inbox.feedback(int(turn), person or stranger(user["id"]), good=verdict == "good")
        elif action["action_id"].startswith(cards.ACTION_PREFIX):
            container = body["container"]
            root = container.get("thread_ts") or body.get("message", {}).get("thread_ts")
            thread = thread_at(container["channel_id"], root or container["message_ts"])
            if notice := await self._decide(body, thread, person):
                # Under a card that has no replies yet, a notice in its thread would not be seen.
                where = place(thread) if root else {"channel": container["channel_id"]}
                self._background.run(self._posts.whisper(user["id"], where, notice))

    async def close(self) -> None:
        await self._background.close(grace=1)

    async def _decide(self, body: Json, thread: Thread, person: Person | None) -> str:
        """Passes a click on to the inbox, and returns what to tell the clicker."""
        if not person:
            return self._inbox.words(thread)("slack.unknown_person")
        action = body["actions"][0]
        box = body.get("state", {}).get("values", {}).get(cards.REASON, {}).get(cards.REASON, {})
        click = Click(
            card_id=action["value"],
            action=action["action_id"].removeprefix(cards.ACTION_PREFIX),
            person=person,
            channel=thread.channel,
            reason=(box.get("value") or "").strip(),
        )
        return (await self._inbox.click(click)).notice
