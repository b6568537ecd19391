"""The items with which a rebuilt chain starts."""

from collections.abc import Callable, Iterable

from bot.chain import items
from bot.markup.text import cut

_MOST_CHARS = 300_000
_PAGE_IN_0_1 = "\n\n> The page is "
"""After this, that release stored a page's notes with a decision. The thread was never shown them."""


def transcript_of(
    turns: Iterable[tuple[str, str]], summary: str, mask: Callable[[str], str]
) -> list[items.Item]:
    """As many of the newest turns as fit, oldest first. `turns` has each prompt and answer, newest first."""
    kept: list[items.Item] = []
    room = _MOST_CHARS
    for whole, answer in turns:
        # Masked before it is cut, since half a secret would match no pattern.
        said, answer = map(mask, (whole.partition(_PAGE_IN_0_1)[0], answer))
        if room <= 0:
            kept.append(items.user("[Earlier messages are left out.]"))
            break
        if answer:
            kept.append(items.assistant(cut(answer, _MOST_CHARS // 2)))
        kept.append(items.user(cut(said, _MOST_CHARS // 2)))
        room -= len(said) + len(answer)
    if summary:
        kept.append(items.user(f"[Summary of the conversation so far]\n{summary}"))
    return kept[::-1]
