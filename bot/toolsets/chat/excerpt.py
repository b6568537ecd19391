"""Chooses which of a channel's messages the model gets."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from bot.markup.messages import body_of
from bot.values import Message

MOST_MESSAGES = 400
MOST_CHARS = 80_000
MESSAGE_CHARS = 2000
_HEADING_CHARS = 50


@dataclass(frozen=True)
class ChannelExcerpt:
    threads: list[list[Message]]
    """Oldest first, as is each of them."""
    is_cut: bool

    @property
    def messages(self) -> list[Message]:
        return [message for thread in self.threads for message in thread]


def text_of(message: Message) -> str:
    return "\n".join([body_of(message), *(f"(File: {file.name})" for file in message.attachments)]).strip()


def excerpt_of(messages: Iterable[Message], after: float, words: str, room: int) -> ChannelExcerpt:
    """The newest messages that fit, of the threads that hold the words. A reply brings its opening message."""
    threads = defaultdict[str, list[Message]](list)
    for message in sorted(messages, key=lambda each: each.at):
        if message.at > after or message.opens_thread:
            threads[message.thread.id].append(message)
    wanted = [
        each for thread in threads.values() if _holds(thread, words) for each in thread if each.at > after
    ]
    kept: dict[str, Message] = {}
    for message in sorted(wanted, key=lambda each: -each.at):
        first = threads[message.thread.id][0]
        new = {each.id: each for each in (message, first if first.opens_thread else message)}
        new = {key: each for key, each in new.items() if key not in kept}
        room -= sum(min(len(text_of(each)), MESSAGE_CHARS) + _HEADING_CHARS for each in new.values())
        if room < 0 or len(kept) + len(new) > MOST_MESSAGES:
            break
        kept |= new
    chosen = ([each for each in thread if each.id in kept] for thread in threads.values())
    return ChannelExcerpt([*filter(None, chosen)], is_cut=any(each.id not in kept for each in wanted))


def _holds(thread: list[Message], words: str) -> bool:
    text = _folded("\n".join(f"{each.author.name} {text_of(each)}" for each in thread))
    return all(word in text for word in _folded(words).replace(",", " ").split())


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
