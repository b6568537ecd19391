"""A source's number in the text costs none of the words around it."""

import pytest

from bot.markup.markdown import clean
from bot.turn.answer import Answer


@pytest.mark.parametrize("rest", ["(제3조)", "[규정](https://a.example/x)"])
@pytest.mark.parametrize("flushed", [False, True])
def test_a_mark_does_not_become_the_label_of_a_link(rest, flushed):
    answer = Answer()
    answer.add("part", "15일입니다")
    answer.cite("part", 6, 1)
    if flushed:
        answer.flush()
    answer.add("part", rest)
    answer.flush(final=True)

    assert clean(answer.text) == f"15일입니다 [1] {rest}"


LINK = "[wikipedia.org](https://en.wikipedia.org/wiki/Leave_(work)?utm_source=openai)"


@pytest.mark.parametrize("size", [1, 5, 1000])
@pytest.mark.parametrize("sources", [1, 2])
def test_a_source_that_the_model_spells_out_is_shown_once(size, sources):
    cited = f"It is 20 days (or so). ({', '.join([LINK] * sources)})"
    rest = f"\n\nSee {LINK}, or ({LINK}) and (more)."
    answer, shown = Answer(), []
    for text in (cited, rest):
        for start in range(0, len(text), size):
            answer.add("part", text[start : start + size])
            answer.flush()
            shown.append(answer.text)
        for number in range(sources if text == cited else 0):
            answer.cite("part", len(cited), number + 1)
    answer.flush(final=True)

    assert answer.text == f"It is 20 days (or so). {'[1] [2]' if sources == 2 else '[1]'}{rest}"
    assert all(answer.text.startswith(each) for each in shown)
