"""Makes untrusted Markdown fetch nothing and render as meant, on every platform.

Every pattern has a bounded reach and stays within a line, so time is linear, and a stream is never
held back for long.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator

from markdown_it import MarkdownIt

from bot.markup.fences import fences, last_fence
from bot.markup.text import well_formed

BREAK = "\u200b"
"""A zero-width space: it parts two characters for a parser, and not for a reader."""

_SAFE = r"(?i:https?:|mailto:)"
_ESCAPE = r"\\[^\n]"
_SPAN = r"(?P<ticks>`++)(?P<span>[^\n]{1,1000}?(?<!`)(?P=ticks)(?!`))?"
_NAME = r"[^\[\]\n]{0,100}+"
_LABEL = rf"(?:[^\[\]\\\n]|\\.|\[{_NAME}\]){{0,300}}+"
_TARGET = r"(?:[^()\n]|\([^()\n]{0,100}+\)){0,2000}+"
_LINK = rf"(?P<bang>!?)\[(?P<label>{_LABEL})\](?:\((?P<target>{_TARGET})\)|(?P<reference>\[(?!\d){_NAME}\]))"
_LIVE = rf"!(?=\[)|\](?=\((?!\s*<?{_SAFE}))|<(?!{_SAFE})(?=[A-Za-z][A-Za-z0-9+.-]{{1,31}}:)"
"""The first character of what is left of an image, or of a link to anywhere else."""
_UNFINISHED = (
    rf"(?:\\|\*++|!|<[A-Za-z0-9+.-]{{0,32}}+|\](?:[(:]\s?<?[A-Za-z]{{0,6}}+)?"
    rf"|!?\[{_LABEL}(?:\\|\[{_NAME}|\](?:\[{_NAME}|\({_TARGET}(?:\([^()\n]{{0,100}}+)?)?)?)\Z"
)

_SPANS = re.compile(f"{_ESCAPE}|{_SPAN}")
# The lookaheads let the engine pass over plain text quickly.
_INLINE = re.compile(
    rf"(?=[\\`!\[\]<*\n])(?:{_ESCAPE}|{_SPAN}|{_LINK}|(?P<live>{_LIVE})|(?P<bold>\*\*++)|\n)"
)
_TAIL = re.compile(rf"(?=[\\`!\[\]<*])(?:(?P<unfinished>{_UNFINISHED})|{_ESCAPE}|{_SPAN}|{_LINK})")
_HALF_FENCE = re.compile(r"[ \t>]*+(?:(?:[-*+]|\d{1,9}[.)]) {1,4})?(?P<marks>~{1,2}|~~~.*|`{3,}+[^`]*)")
_HALF_CLOSER = re.compile(r"[ \t>]*+(?:`*+|~*+)[ \t\r]*+")
_SAFE_TARGET = re.compile(rf"\s*<?{_SAFE}")
_SUSPECT = re.compile(rf"{_LIVE}|(?<!\w)\[[^\[\]]{{1,999}}+\]:")
_ALL_LIVE = re.compile(rf"{_LIVE}|\](?=:(?!\s*<?{_SAFE}))")
_PUNCTUATION = re.compile(r"[\\`*_\[\]<>~|#!$&]|^[-+=]|(?<=\d)[.)](?= |$)")


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Accepts every link, as the least careful renderer would, so that none is overlooked."""
        return True


_PARSER = _Parser("commonmark", {"html": False}).enable("table")


def code(text: str) -> str:
    """An inline code span that shows any text as it is, on one line."""
    text = " ".join(text.splitlines()) or " "
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    pad = " " if text.strip() and (text[0] in "` " or text[-1] in "` ") else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def literal(text: str) -> str:
    """Prose that shows any text as it is, on one line."""
    return _PUNCTUATION.sub(r"\\\g<0>", " ".join(text.split()))


def treat(markdown: str, *, prose: Callable[[str], str], code: Callable[[str], str]) -> str:
    """Passes spans and fenced blocks, with their marks, through `code`, and the rest through `prose`.

    A renderer may see prose in some odd piece of `code`, so that function has to defuse it too.
    """

    def between_fences(text: str) -> str:
        spans = (match.span() for match in _SPANS.finditer(text) if match["span"])
        return _alternate(text, spans, prose, code) if "`" in text else prose(text)

    return _alternate(markdown, _blocks(markdown), between_fences, code)


def clean(markdown: str) -> str:
    """Makes Markdown safe: images become links, links other than http(s) or mailto their labels, and bold closes.

    For any text, the result for its `settled` part is the start of the result for the whole, unless a later
    line changes what an earlier one means.
    """
    markdown = well_formed(markdown)
    result = _alternate(markdown, _blocks(markdown), _clean_prose, str)
    # Patterns cannot know every place where code is not code, such as a span cut by a table's cell.
    if _SUSPECT.search(result) and _is_live(result):
        return _ALL_LIVE.sub(rf"\g<0>{BREAK}", result)
    return result


def settled(markdown: str) -> int:
    """The length of the start that more text cannot turn into something else."""
    line = markdown.rfind("\n") + 1
    fence = last_fence(markdown)
    if fence and fence.end == len(markdown) and fence.start < line:
        return line if _HALF_CLOSER.fullmatch(markdown, line) else len(markdown)
    if half := _HALF_FENCE.fullmatch(markdown, line):
        return half.start("marks")
    for match in _TAIL.finditer(markdown, line):
        if match["unfinished"]:
            return match.start()
        # A closing run at the very end may yet grow, and so not close the span.
        undecided = match.end() == len(markdown) if match["span"] else len(markdown) - match.end() <= 1000
        if match["ticks"] and undecided:
            return match.start()
    return len(markdown)


def unbreakable(markdown: str, start: int) -> Iterator[tuple[int, int]]:
    """The links, code spans and bold runs from the start of a line onwards."""
    bold = None
    for match in _INLINE.finditer(markdown, start):
        if match["bold"] and bold is None:
            bold = match.start()
        elif match["bold"] and bold is not None:
            yield bold, match.end()
            bold = None
        elif match[0] == "\n":
            bold = None
        else:
            yield match.span()
    if bold is not None:
        yield bold, min(bold + 200, len(markdown) + 1)


def _blocks(markdown: str) -> Iterator[tuple[int, int]]:
    return ((fence.start, fence.end) for fence in fences(markdown))


def _alternate(
    text: str, spans: Iterator[tuple[int, int]], outside: Callable[[str], str], inside: Callable[[str], str]
) -> str:
    parts: list[str] = []
    at = 0
    for start, end in spans:
        parts += outside(text[at:start]), inside(text[start:end])
        at = end
    return "".join(parts) + outside(text[at:])


def _clean_prose(text: str) -> str:
    in_bold = False

    def replace(match: re.Match[str]) -> str:
        nonlocal in_bold
        if match["live"]:
            return match[0] + BREAK
        if match["label"] is not None:
            return _link(match)
        if match["bold"]:
            in_bold = not in_bold
            before, after = text[match.start() - 1 : match.start()], text[match.end() : match.end() + 1]
            if in_bold and _blocks_bold(inner=after, outer=before):
                return match[0] + BREAK
            if not in_bold and _blocks_bold(inner=before, outer=after):
                return BREAK + match[0]
        elif match[0] == "\n":
            in_bold = False
        return match[0]

    return _INLINE.sub(replace, text)


def _blocks_bold(*, inner: str, outer: str) -> bool:
    """Whether `**` fails here. CommonMark wants a space outside if punctuation is inside; Korean has none."""
    return outer.isalpha() and not outer.isascii() and bool(inner) and unicodedata.category(inner)[0] in "PS"


def _link(match: re.Match[str]) -> str:
    label, target = _clean_prose(match["label"]), match["target"]
    if target is not None and not _SAFE_TARGET.match(target):
        return label
    # In "Look!![a](b)", dropping one mark would leave another image.
    lead = BREAK if match.string.endswith("!", 0, match.start()) else ""
    if target is None:
        return f"{lead}[{label}]{_clean_prose(match['reference'])}"
    return f"{lead}[{label or literal(target.split()[0])}]({target})"


def _is_live(markdown: str) -> bool:
    return any(
        token.type == "image"
        or (token.type == "link_open" and not _SAFE_TARGET.match(str(token.attrs["href"])))
        for block in _PARSER.parse(markdown)
        for token in block.children or ()
    )
