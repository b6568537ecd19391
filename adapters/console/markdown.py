"""A reply's Markdown as HTML that runs nothing and fetches nothing."""

import re
from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict
from markupsafe import Markup, escape

from bot.draft import Source

_CARD_LINK = re.compile(r"/threads/[\w-]+#entry-[\w-]+")
_CITATION = re.compile(r"\[(\d{1,3})\]")


def is_link(url: str | None) -> bool:
    """Relative addresses are left out too: they would point into the console."""
    return url is not None and url.lower().startswith(("https://", "http://", "mailto:"))


class _Renderer(RendererHTML):
    def text(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        sources: Sequence[Source] = env["sources"]

        def cite(found: re.Match[str]) -> str:
            number = int(found[1])
            if not 1 <= number <= len(sources):
                return found[0]
            return f'<sup class="cite" title="{escape(sources[number - 1].title)}">{number}</sup>'

        return _CITATION.sub(cite, super().text(tokens, idx, options, env))

    def renderToken(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        token = tokens[idx]
        if token.type == "link_open":
            token.attrs |= {"target": "_blank", "rel": "noopener noreferrer"}
        # The content security policy forbids the inline style with which a table's cell is aligned.
        if style := token.attrs.pop("style", None):
            token.attrs["class"] = str(style).removeprefix("text-align:")
        return super().renderToken(tokens, idx, options, env)


class _Parser(MarkdownIt):
    def __init__(self) -> None:
        super().__init__("gfm-like", {"html": False, "breaks": True}, renderer_cls=_Renderer)
        self.disable("image")
        # Otherwise a file called `notes.md` becomes a link to Moldova.
        assert self.linkify is not None
        self.linkify.set({"fuzzy_link": False})

    def validateLink(self, url: str) -> bool:
        return is_link(url) or bool(_CARD_LINK.fullmatch(url))


_PARSER = _Parser()


def markdown(text: str, sources: Sequence[Source] = ()) -> Markup:
    return Markup(_PARSER.render(text, {"sources": sources}))
