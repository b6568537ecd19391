"""How the model cites a passage that a tool has returned: by repeating its mark."""

import regex

from bot.chain.items import digest
from bot.draft import Source
from bot.markup.text import one_line, quoted
from bot.tools.stretches import WITHIN, Stretch
from bot.words import Words

MARKS = regex.compile(r" ?[\[【]S[0-9a-f]{6}(?:[,;] ?S[0-9a-f]{6}){0,20}[\]】]")
HOW_TO_CITE = (
    "Each passage that you are shown starts with a mark such as [S1a2b3c]. Put the mark right after each "
    "statement that rests on that passage, and never make one up."
)


def mark_of(source: Source) -> str:
    return f"[S{digest(source.model_dump_json())[:6]}]"


def cite(whole: Source, file: str, stretch: Stretch, words: Words, about: str = "") -> tuple[Source, str]:
    """The source that names a passage's section and page within a document, and the passage for the model."""
    page, url = words("turn.page", number=stretch.page) if stretch.page else "", whole.url
    if url and stretch.page and file.lower().endswith(".pdf"):
        url += f"#page={stretch.page}"
    # A citation has little room. The model needs every heading: an outer one may say whom a rule is for.
    nearest = WITHIN.join(stretch.section.split(WITHIN)[-2:])
    place, path = (", ".join(filter(None, [section, page])) for section in (nearest, stretch.section))
    title, label = (WITHIN.join(filter(None, [whole.title, each])) for each in (place, path))
    source = whole.model_copy(update={"title": title, "url": url, "place": place})
    return source, f"{mark_of(source)} {one_line(label, 500)}{about}\n{quoted(stretch.text)}"
