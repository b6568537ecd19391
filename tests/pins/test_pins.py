"""What the model is sent and what is stored do not change by accident. See script.py for how to change them."""

from difflib import unified_diff
from pathlib import Path

import pytest

from tests.pins import script

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
async def played(tmp_path_factory):
    return await script.run(tmp_path_factory.mktemp("pins"))


def test_the_model_gets_the_same_requests(played):
    pinned, now = (HERE / "requests.json").read_text(encoding="utf-8"), script.as_text(played[0])
    if difference := "\n".join(unified_diff(pinned.splitlines(), now.splitlines(), n=8, lineterm="")):
        pytest.fail(difference, pytrace=False)


@pytest.mark.parametrize("file", sorted(HERE.glob("keys-*.txt")), ids=lambda file: file.stem)
def test_every_key_that_a_release_stored_keeps_its_name(played, file):
    """Unknown keys are ignored on reading, so a bare rename would silently reset the field."""
    assert sorted(set(file.read_text().split()) - played[1]) == []
