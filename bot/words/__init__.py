"""The bot's own words. Each TOML file here holds one area's sentences, in every locale."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from bot.values import Locale


@cache
def catalogue() -> dict[str, dict[Locale, str]]:
    """Sentences by `<file>.<key>`, then by locale."""
    return {
        f"{file.name.removesuffix('.toml')}.{key}": sentences
        for file in files(__name__).iterdir()
        if file.name.endswith(".toml")
        for key, sentences in tomllib.loads(file.read_text(encoding="utf-8")).items()
    }


@dataclass(frozen=True)
class Words:
    locale: Locale

    def __call__(self, key: str, /, **values: object) -> str:
        return catalogue()[key][self.locale].format(**values)


ENGLISH = Words("en")
