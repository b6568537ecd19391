"""Cuts a text into the terms that the index knows."""

import re
import unicodedata

import regex

from bot.tools.stretches import stretches
from storage.passages import NewPassage

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_RUN = regex.compile(rf"(?V1)([{_UNSPACED}]+)|[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]{{1,100}}")
_ACCENT = re.compile("[\u0300-\u036f]")


def terms_of(text: str) -> list[str]:
    """Words, in lower case. Korean, Japanese and Chinese become overlapping pairs, which need no dictionary."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    terms: list[str] = []
    for run in _RUN.finditer(text.casefold()):
        word = run[0]
        terms += [word[at : at + 2] for at in range(len(word) - 1)] if run[1] and len(word) > 1 else [word]
    return terms


def passages_of(title: str, text: str, most_bytes: int) -> list[NewPassage]:
    """A passage is found by its document's title and its headings too."""
    return [
        NewPassage(each.page, each.section, each.text, terms_of(f"{title}\n{each.section}\n{each.text}"))
        for each in stretches(title, text, most_bytes)
    ]
