"""A reply's Markdown as HTML that runs nothing and fetches nothing."""

import re
from collections.abc import Sequence
from urllib.parse import urlencode

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict
from markupsafe import Markup, escape

from bot.draft import Source

OWN_ORIGIN = "https://console.invalid"
"""A reply keeps only absolute links, and the console does not know the name by which it is reached."""

_ENTRY_LINK = re.compile(re.escape(OWN_ORIGIN) + r"(/threads/[\w-]+#entry-[\w-]+)")
_CITATION = re.compile(r"\[(\d{1,3})\]")


def is_link(url: str | None) -> bool:
    """Whether an address may be drawn as a link. A relative one may not: it would point into the console."""
    return url is not None and url.lower().startswith(("https://", "http://", "mailto:"))


def address(source: Source, turn_id: int) -> str:
    """Where a citation leads. Of some only the title is known, which the Knowledge page can look for."""
    if source.url and is_link(source.url):
        return entry[1] if (entry := _ENTRY_LINK.fullmatch(source.url)) else source.url
    if source.document:
        query = {"name": source.document, "turn": turn_id} | ({"place": source.place} if source.place else {})
        return f"/admin/knowledge/document?{urlencode(query)}#passage"
    return f"/admin/knowledge?{urlencode({'q': source.title})}"


class _Renderer(RendererHTML):
    def text(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        sources: Sequence[Source] = env["sources"]

        def cite(found: re.Match[str]) -> str:
            number = int(found[1])
            if not 1 <= number <= len(sources):
                return found[0]
            source = sources[number - 1]
            mark = f'<sup class="cite" title="{escape(source.title)}">{number}</sup>'
            link = (
                f'href="{escape(address(source, env["turn_id"]))}" target="_blank" rel="noopener noreferrer"'
            )
            return mark if env.get("in_link") else f"<a {link}>{mark}</a>"

        return _CITATION.sub(cite, super().text(tokens, idx, options, env))

    def renderToken(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        token = tokens[idx]
        if token.tag == "a":
            env["in_link"] = token.type == "link_open"
        if token.type == "link_open":
            token.attrs |= {"target": "_blank", "rel": "noopener noreferrer"}
            if entry := _ENTRY_LINK.fullmatch(str(token.attrs["href"])):
                token.attrs["href"] = entry[1]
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
        return is_link(url)


_PARSER = _Parser()


def markdown(text: str, sources: Sequence[Source] = (), turn_id: int = 0) -> Markup:
    return Markup(_PARSER.render(text, {"sources": sources, "turn_id": turn_id}))
