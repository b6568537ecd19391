"""Files, in and out."""

import base64
import io
import random
import time
from types import SimpleNamespace

import pytest
from PIL import Image

from bot.platform import NoFilesHere, PlatformError, TooLong
from bot.values import Attachment, File
from tests.fakes.teams import FakeTeams
from tests.harness.waiting import until


async def test_the_token_fetches_a_pasted_image_and_never_a_file(local):
    _, message = await local.hear(direct=True, files=[("shot.png", b"pixels"), ("보고서.PDF", b"pages")])
    assert [attachment.name for attachment in message.attachments] == ["image-1.png", "보고서.PDF"]
    assert [await local.adapter.download(each, 100) for each in message.attachments] == [b"pixels", b"pages"]
    assert [call.authorized for call in local.teams.called("image", "download")[-2:]] == [True, False]
    with pytest.raises(TooLong):
        await local.adapter.download(message.attachments[0], 5)


async def test_the_token_follows_no_redirect_and_goes_to_no_other_host(local):
    async with FakeTeams() as other:
        other.files["1"] = b"pixels"
        _, message = await local.hear(files=[("moved.png", f"{other.url}/files/1")])
        elsewhere = Attachment(name="a.png", address={"url": f"{other.url}/files/1", "pasted": "yes"})
        for attachment in *message.attachments, elsewhere:
            assert await local.adapter.download(attachment, 100) == b"pixels"
        assert [call.authorized for call in other.calls] == [False, False]

        _, message = await local.hear(
            files=[("a.png", other.url.replace("127.0.0.1", "localhost") + "/files/1")]
        )
        with pytest.raises(PlatformError, match="file_host_not_listed"):
            await local.adapter.download(message.attachments[0], 100)
        assert len(other.calls) == 2


async def test_a_file_in_a_channel_is_reported_and_not_dropped(local):
    _, message = await local.hear(files=[("plan.pdf", b"pages")])
    (attachment,) = message.attachments
    with pytest.raises(NoFilesHere):
        await local.adapter.download(attachment, 100)


@pytest.mark.parametrize(("noisy", "kind"), [(False, "PNG"), (True, "JPEG")])
async def test_a_screenshot_is_shrunk_until_teams_shows_it(local, noisy, kind):
    pixels = random.Random(0).randbytes(1440 * 900 * 3) if noisy else bytes(1440 * 900 * 3)
    Image.frombytes("RGB", (1440, 900), pixels).save(original := io.BytesIO(), "PNG", compress_level=0)
    place, message = await local.hear()
    await local.adapter.send_file(message.thread, File(name="page.png", data=original.getvalue()))
    url = local.teams.posts[place.conversation][0].activity["attachments"][0]["contentUrl"]
    image = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))
    assert (image.format, image.size) == (kind, (1024, 640))


@pytest.mark.parametrize(("name", "data"), [("a.pdf", b"%PDF"), ("a.png", b"no image")])
async def test_what_a_channel_cannot_take_is_refused(local, name, data):
    place, message = await local.hear()
    with pytest.raises(PlatformError):
        await local.adapter.send_file(message.thread, File(name=name, data=data))
    assert local.teams.shown(place) == []


async def offered(local, name):
    place, message = await local.hear(direct=True)
    await local.another().send_file(message.thread, File(name=name, data=bytes(range(256)), original=True))
    return place, local.teams.shown(place)[0]


async def test_a_file_is_uploaded_once_its_person_accepts(local):
    teams = local.teams
    place, offer = await offered(local, "payslip.png")
    teams.fail("upload", 507)
    await teams.answer_offer(offer)
    await teams.says(place, "could not save payslip.png")
    await teams.answer_offer(offer)
    await teams.wait(place, lambda: teams.shown(place)[-1].files)
    assert teams.uploads["payslip.png"] == bytes(range(256))


@pytest.mark.parametrize("ending", ["declined", "expired"])
async def test_an_offered_file_is_not_kept(local, monkeypatch, ending):
    teams = local.teams
    place, offer = await offered(local, "secret.pdf")
    key = teams.find(offer.id).activity["attachments"][0]["content"]["acceptContext"]["offer"]
    assert await local.parts.memory.get(f"teams:offer:{key}")
    if ending == "declined":
        await teams.answer_offer(offer, accept=False)
    else:
        monkeypatch.setattr("adapters.teams.files.time", SimpleNamespace(time=lambda: time.time() + 86_401))
        await offered(local, "next.pdf")

    async def removed():
        return await local.parts.memory.get(f"teams:offer:{key}") is None

    await until(removed)
    await teams.answer_offer(offer)
    await teams.says(place, "no longer have that file")
    assert "secret.pdf" not in teams.uploads


@pytest.mark.parametrize("status", [401, 429, 503])
async def test_a_pasted_picture_that_is_refused_for_a_moment_is_fetched_again(local, status):
    _, message = await local.hear(files=[("shot.png", b"pixels")])
    local.teams.fail("image", status, times=2)
    assert await local.adapter.download(message.attachments[0], 100) == b"pixels"
