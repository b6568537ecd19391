"""A PDF that is attached in chat also goes to the model as pages, where it may."""

import base64

import pytest
from reportlab.platypus import PageBreak

from bot.chain import items
from bot.values import Attachment
from tests.documents.files import paragraph, pdf, scan
from tests.fakes import model as m

RULES = pdf(paragraph("Book early."))
UNMASKED = {"redact": []}


async def attach(scene, data, *script):
    async def download(attachment, max_bytes):
        return data

    scene.bot.platform.download = download
    before = len(scene.model.requests)
    scene.model.on(marker := f"read-{before}-", *script or ["Read."])
    await scene.say(marker, attachments=(Attachment(name="rules.pdf"),))
    return scene.model.requests[before:]


def files(request):
    return [base64.b64decode(part["file_data"].partition(",")[2]) for part in items.visuals(request.items)]


async def test_the_model_gets_both_the_text_and_the_pages(scene):
    await scene.start(sites=[], config=UNMASKED)
    [request] = await attach(scene, RULES)
    assert ("Book early." in request.text, files(request)) == (True, [RULES])


@pytest.mark.parametrize(
    ("config", "count"),
    [({"redact": ["x{9}"]}, 1), (UNMASKED | {"api": {"disable": ["input_file"]}}, 1), (UNMASKED, 31)],
)
async def test_only_the_text_goes_under_redact_without_the_feature_or_past_the_limit(scene, config, count):
    await scene.start(sites=[], config=config)
    [request] = await attach(scene, pdf(*[paragraph("Book early."), PageBreak()] * count))
    assert ("Book early." in request.text, files(request), scene.text) == (True, [], "Read.")


async def test_a_chain_with_a_browser_hears_of_the_pages_from_a_side_request(scene):
    await scene.start(config=UNMASKED)
    aside, request = await attach(scene, RULES, "The second box is ticked.", "Read.")
    assert (files(aside), files(request)) == ([RULES], [])
    assert "Book early." in request.text
    assert "The second box is ticked." in request.text


@pytest.mark.parametrize("sites", [[], ["hr"]])
async def test_a_server_that_takes_no_files_is_asked_once(scene, sites):
    await scene.start(sites=sites, config=UNMASKED)
    scene.model.refuse_feature("input_file")
    *_, request = await attach(scene, RULES)
    assert ("Book early." in request.text, files(request)) == (True, [])
    assert scene.text.endswith("only its text and saw no figures.\n\nRead.")

    await scene.start(sites=sites, config=UNMASKED)
    scene.bot.platform.texts.clear()
    [later] = await attach(scene, RULES)
    assert files(later) == []
    assert "only its text" not in scene.text


@pytest.mark.parametrize(
    "error",
    [
        m.HttpError(413, None, "Request Entity Too Large"),
        m.HttpError(400, "invalid_file", "Bad input_file.", param="input[0].content[1].file_data"),
    ],
)
async def test_pages_that_are_refused_cost_neither_the_answer_nor_later_pages(scene, error):
    await scene.start(sites=[], config=UNMASKED)
    _, again = await attach(scene, RULES, error, "Read.")
    assert ("Book early." in again.text, files(again)) == (True, [])
    assert scene.text.endswith("only its text and saw no figures.\n\nRead.")
    assert files(*await attach(scene, RULES)) == [RULES]


async def test_a_scan_that_the_server_cannot_take_is_owned_up_to(scene):
    await scene.start(sites=[])
    scene.model.refuse_feature("input_file")
    await attach(scene, pdf(scan()))
    assert scene.text.endswith("I answered without them.\n\nRead.")
