"""JupyterLab through the whole service, under the rules that docs/browser.md gives for it."""

import json

import pytest

from tests.apps.office import office_with, toml
from tests.apps.reader import READ, use
from tests.apps.sites import documented_site, jupyterlab
from tests.harness.waiting import until

NOTES = "".join(f"line {number}\n" for number in range(20))
CELL = {"id": "a", "cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
NOTEBOOK = {
    "cells": [CELL | {"source": "print('answer', 6 * 7)"}],
    "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
    "nbformat": 4,
    "nbformat_minor": 5,
}


@pytest.fixture(scope="module")
async def running(tmp_path_factory):
    def configure(slack):
        site = documented_site("jupyter", app.url) | {"approvers": [slack.person("admin")], "browse": "text"}
        return f'profiles.default.sites = ["jupyter"]\nsites.jupyter = {toml(site)}\n'

    async with jupyterlab(tmp_path_factory.mktemp("jupyter")) as app:
        (app.folder / "files/notes.txt").write_text(NOTES, encoding="utf-8")
        (app.folder / "files/sum.ipynb").write_text(json.dumps(NOTEBOOK), encoding="utf-8")
        async with office_with(app, tmp_path_factory.mktemp("sayso"), configure, with_twin=False) as office:
            yield office


def patiently(*steps):
    """A model that takes each step once the page shows its words. The app goes on loading long after it rests."""
    left = list(steps)

    def respond(request):
        if left[0][0] not in request.context_text.rpartition("\nSnapshot ")[2]:
            return use(("wait", ""))(request)
        response = left.pop(0)[1]
        return response(request) if callable(response) else response

    return respond


async def test_a_cell_runs_without_a_card_and_a_saved_files_card_shows_the_new_line(office):
    slack, notes = office.slack, office.app.folder / "files/notes.txt"
    script = patiently(
        ("sum.ipynb", use(("double_click", "sum.ipynb"))),
        ("| Idle", use(("press", "", "Control+Enter"))),
        ("answer 42", use(("double_click", "notes.txt"))),
        ("line 19", use(("press", "", "Control+End"), ("type", "", "Buy toner"), ("press", "", "Control+S"))),
        ("", "It is saved."),
    )

    thread = await office.ask("Run the sum, and note the toner", READ, script)

    # The app and then its kernel have to start.
    await until(lambda: "answer 42" in office.told(thread), timeout=120, describe=lambda: office.told(thread))
    card = await slack.card(thread)
    first = card.text.partition("Also sent, as the page had it")[0]
    assert "content: \n    …\n      line 19\n    + Buy toner" in first
    assert ("line 3" in first, "line 3" in card.text, notes.read_text("utf-8")) == (False, True, NOTES)
    await slack.click(card, "Approve")
    await slack.says(thread, "It is saved.")
    assert (notes.read_text("utf-8"), len(office.cards(thread))) == (f"{NOTES}Buy toner", 1)
    assert "WebSocket" not in office.told(thread)
