"""What came of a case, and which of its checks that fails."""

import re
import unicodedata
from collections.abc import Iterator
from fnmatch import fnmatchcase
from urllib.parse import unquote

from pydantic import BaseModel, computed_field

from bot.draft import Source
from sayso.evaluation.cases import Case

_MARKUP = re.compile(r"[*`\\]|\[\d+\]")
_ALIKE = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014", "''\"\"---")


class CaseResult(BaseModel):
    case: Case
    answer: str = ""
    """All that the thread would show."""
    sources: list[Source] = []
    tools: list[str] = []
    denied: list[str] = []
    """The writes that it asked for."""
    error: str = ""
    seconds: float = 0
    cost: float = 0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def failures(self) -> list[str]:
        return [f"the turn failed: {self.error}"] if self.error else [*self._failures()]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return not self.failures

    def _failures(self) -> Iterator[str]:
        case, cited = self.case, [each.document or each.url or each.title for each in self.sources]
        yield from (f'does not say "{words}"' for words in case.must_say if not says(self.answer, words))
        yield from (f'says "{words}"' for words in case.must_not_say if says(self.answer, words))
        for name in case.must_cite:
            if not any(is_named(source, name) for source in self.sources):
                yield f'does not cite "{name}"; it cites {", ".join(cited) or "nothing"}'
        for tool in case.must_use:
            if not any(fnmatchcase(used.lower(), tool.lower()) for used in self.tools):
                yield f"does not use {tool}; it uses {', '.join(self.tools) or 'no tool'}"


def _plain(text: str) -> str:
    return " ".join(_MARKUP.sub("", unicodedata.normalize("NFKC", text)).translate(_ALIKE).casefold().split())


def says(answer: str, words: str) -> bool:
    """Whole words and numbers: "5 days" is not in "25 days". Korean takes endings, so it is found inside a word."""
    before, after = r"(?:(?<![a-z\d])(?<!\d[.,])|(?![a-z\d]))", r"(?:(?![a-z\d]|[.,]\d)|(?<![a-z\d]))"
    return bool(re.search(before + re.escape(_plain(words)) + after, _plain(answer)))


def is_named(source: Source, name: str) -> bool:
    """By its title, or by whole parts of its path or address."""

    def parts(path: str) -> str:
        return _plain(re.sub(r"[/\\=?#&]+", "/", f"/{unquote(path)}/"))

    paths = filter(None, [source.document, source.url])
    # The local index adds the section to a title.
    titles = (source.title, source.title.removesuffix(f" › {source.place}"))
    return _plain(name) in map(_plain, titles) or any(parts(name) in parts(path) for path in paths)
