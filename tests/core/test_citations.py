"""A source's number in the text costs none of the words around it."""

import pytest

from bot.reply.markdown import clean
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
