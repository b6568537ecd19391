"""Which sentences ask the bot to remember something. One that may want an answer too is not among them."""

import re
import unicodedata

_KOREAN = r"기억해 ?(?:줘요?|주세요|둬|두세요)?"
_AFTER_COLON = re.compile(rf"/?(?:(?:please )?remember|기억|{_KOREAN}) ?: ?(.+)", re.IGNORECASE)
_ABOUT_ONESELF = re.compile(
    r"/?(?:please )?remember,? (?:that )?((?:i|i['’]\w+|my) .+)"
    rf"|{_KOREAN},? ((?:나는|저는|난|전|내|제|내가|제가) .+)"
    rf"|(.+[다라]는 (?:걸|거|것을?)|.+[다라]고) {_KOREAN}[.!]?",
    re.IGNORECASE,
)
_MORE = re.compile(
    r"[?,;]|[.!] \S|\b(?:and|so|then|but|now) (?!(?:i|my|am|have)\b)\w+ (?:me|my|it|a|an|the|this|that|is|are)\b"
    r"|\bmy (?:last|previous|earlier|question)\b",
    re.IGNORECASE,
)
"""A question, a second clause or sentence, or a word on the conversation itself."""
_LIKE_ONE = re.compile(
    rf"(?:please )?remember,? (?:that|i|my|we|our)\b[^?]*|[^?]*{_KOREAN}[.!]?", re.IGNORECASE
)


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split()).strip("`")


def fact_in(text: str) -> str | None:
    """What to remember, if that is all that the message asks."""
    if found := _AFTER_COLON.fullmatch(_plain(text)):
        return found[1]
    if "\n" in text.strip() or not (found := _ABOUT_ONESELF.fullmatch(_plain(text))):
        return None
    fact = next(filter(None, found.groups()))
    return None if _MORE.search(fact) else fact.rstrip(".!")


def may_mean_to_remember(text: str) -> bool:
    """Whether the author of a message that is no command may think that it will be remembered."""
    return len(text) < 1000 and bool(_LIKE_ONE.fullmatch(_plain(text)))
