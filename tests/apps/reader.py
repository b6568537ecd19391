"""The scripted model's eyes when it browses by text: it knows only what it has been told."""

import re

from tests.fakes import model as m


def ref_of(text, element):
    """The ref of the first element whose words start so."""
    found = re.search(rf"{re.escape(element)}[^\[\n]*\[(\w+)\]", text)
    assert found, f"no {element} in:\n{text}"
    return found[1]


def use(*actions):
    """A response that calls `use_page` on the newest snapshot. An action is a verb, an element and a text."""

    def respond(request):
        *_, number, text = re.split(r"(?m)^Snapshot (\d+):$", request.context_text)
        steps = [
            {"do": do, "ref": element and ref_of(text, element), "text": "".join(words)}
            for do, element, *words in actions
        ]
        return m.Function("use_page", {"snapshot": int(number), "actions": steps})

    return respond


READ = m.Function("read_page", {"part": 1})
