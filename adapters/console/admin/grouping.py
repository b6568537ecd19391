"""Groups questions that share most of their words."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from storage.questions import Unsettled

_LIKENESS = 0.6
_ENGLISH = (
    "a about allowed am an and any anyone anywhere are at be by can could did do does for from get has have hello "
    "hi how i if in is it know many may me much my need of ok on or our please s should t tell thanks that the "
    "there this to us was we what when where which who why will with would you your"
)
_KOREAN = (
    "어떻 어디 언제 얼마 무엇 뭐예 뭔가 누구 있나 있어 있습 있는 "
    "되나 돼요 되는 하나 해요 하는 하면 알려 주세 혹시 제가 저는 우리 수"
)
_COMMON = frozenset(f"{_ENGLISH} {_KOREAN}".split())
_ENDING = re.compile(r"(?<=...)(?:ing|ed|es|e|(?<!s)s)$")


def _stems(text: str) -> frozenset[str]:
    """Korean words count by their first two syllables, which leaves particles and endings behind."""
    words = re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold())
    short = (word[:2] if "가" <= word[0] <= "힣" else word for word in words)
    return frozenset(_ENDING.sub("", word) for word in short if word not in _COMMON) or frozenset([text])


@dataclass
class LikeQuestions:
    stems: frozenset[str]
    """Of its first question, so that a chain of near misses does not join two topics."""
    questions: dict[int, Unsettled] = field(default_factory=dict)
    reasons: Counter[str] = field(default_factory=Counter)

    @property
    def newest(self) -> Unsettled:
        return next(iter(self.questions.values()))


def grouped(newest_first: Sequence[Unsettled]) -> list[LikeQuestions]:
    """The groups, largest first."""
    groups: list[LikeQuestions] = []
    by_stem, by_turn = defaultdict[str, list[int]](list), dict[int, int]()
    for question in newest_first:
        stems = _stems(question.text)
        shared = Counter(number for stem in stems for number in by_stem[stem])
        likeness = {
            number: 2 * count / (len(stems) + len(groups[number].stems)) for number, count in shared.items()
        }
        alike = [number for number in sorted(likeness) if likeness[number] >= _LIKENESS]
        best = by_turn.setdefault(question.turn_id, max(alike, key=likeness.__getitem__, default=len(groups)))
        if best == len(groups):
            groups.append(LikeQuestions(stems))
            for stem in stems:
                by_stem[stem].append(best)
        groups[best].questions[question.turn_id] = question
        groups[best].reasons[question.reason] += 1
    return sorted(groups, key=lambda group: -len(group.questions))
