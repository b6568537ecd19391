"""What is particular to Teams' Markdown. The writer has already dealt with images and links."""

import re

from adapters.teams.settings import TextFormat
from bot.markup import markdown
from bot.markup.markdown import BREAK

BIDI_CONTROLS = dict.fromkeys([0x061C, 0x200E, 0x200F, *range(0x202A, 0x202F), *range(0x2066, 0x206A)])

# Teams reads <at> as a mention, and its older format takes some HTML, <img> among it.
_TAG = re.compile(r"\\?<(?!https?:|mailto:)(?=[a-z/!?])", re.IGNORECASE)
_ACTIVE_TAG = re.compile(r"<(?=img|at\b)", re.IGNORECASE)
_DOLLAR = re.compile(r"(\\.)|\$")
_HEADING = re.compile(r"(?<=\n)#{1,6} ++(.*\S)")
_UNDECIDED_TAIL = re.compile(r"(\\?<[A-Za-z]{0,6}|\\)\Z")


def one_line(text: str) -> str:
    return " ".join(text.translate(BIDI_CONTROLS).split())


def literal(text: str) -> str:
    """Markdown that shows one line of plain text as it is."""
    return markdown.literal(one_line(text)).replace(r"\<", "&lt;")


def defuse(text: str) -> str:
    """Breaks tags and links invisibly, for where we cannot be sure that Teams sees no markup."""
    return _defuse_tags(text).replace("](", f"]{BREAK}(")


def escape(text: str, text_format: TextFormat, *, final: bool) -> str:
    def prose(piece: str) -> str:
        piece = _TAG.sub("&lt;", piece)
        if text_format == "extendedmarkdown":
            # Two prices would make a formula of what lies between them.
            return _DOLLAR.sub(lambda match: match[1] or r"\$", piece)
        return _HEADING.sub(lambda match: f"**{match[1].replace('**', '')}**", piece)

    if not final:
        line = text.rfind("\n") + 1
        text = (
            text[:line] if text.startswith("#", line) else text[:line] + _UNDECIDED_TAIL.sub("", text[line:])
        )
    # A piece of prose may begin in mid-line, so only a line break marks where a heading can stand.
    return markdown.treat(f"\n{text}", prose=prose, code=_defuse_tags)[1:]


def _defuse_tags(text: str) -> str:
    return _ACTIVE_TAG.sub(f"<{BREAK}", text)
