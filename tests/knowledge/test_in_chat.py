"""Documents and attachments through the running service, as people in Slack see them."""

import pytest

from tests.documents.files import ole, picture, workbook
from tests.documents.processes import workers
from tests.fakes.model import FileSearch, ModelServer, Say, SayFound
from tests.fakes.slack import FakeSlack
from tests.harness.service import Service

DOCUMENTS = {
    "handbook/leave rules.md": "# Leave\nHoliday is fifteen days.",
    "it/laptops.csv": "Topic;Rule\nHoliday;Lock your laptop",
    "law/act.txt": "Holiday is a legal right.",
    "pay/bonus.txt": "The holiday bonus is secret.",
}


@pytest.fixture(scope="module")
async def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("knowledge")
    for name, text in DOCUMENTS.items():
        (folder / name).parent.mkdir()
        (folder / name).write_text(text)
    async with ModelServer() as model, FakeSlack() as chat:
        config = f"""
            redact = ['ID-\\d+']
            [profiles]
            default.knowledge = ["handbook", "it", "law"]
            payroll = {{ channels = ["{chat.channel("payroll")}"], knowledge = ["pay"] }}
            [knowledge]
            handbook = {{ path = "handbook", base_url = "https://example.com/handbook/" }}
            it.path = "it"
            law.path = "law"
            pay.path = "pay"
        """
        async with Service(folder, model.url, config=config, env=chat.env) as service:
            chat.connect(service)
            # After the start: the service must notice what another process has synced.
            code, output = await service.run("knowledge", "sync")
            assert code == 0, output
            yield model, chat, service
        assert model.violations + chat.violations == []


async def test_each_channel_is_answered_from_its_own_documents_with_their_sources(running):
    model, chat, _ = running
    answers = {}
    for channel in ("general", "payroll"):
        model.on(f"#in-{channel}", [FileSearch("holiday"), SayFound()])
        answers[channel] = await chat.answer(await chat.ask(f"Holiday? #in-{channel}", channel=channel))
    general, payroll = answers.values()
    assert "secret" not in general.text
    assert "Holiday | Lock your laptop" in general.text
    assert set(general.sources) == {
        ("Leave", "https://example.com/handbook/leave%20rules.md"),
        ("laptops.csv", None),
        ("act.txt", None),
    }
    assert ("secret" in payroll.text, payroll.sources) == (True, [("bonus.txt", None)])


async def test_files_reach_the_model_and_a_bad_one_is_named_beside_the_answer(running):
    model, chat, _ = running
    model.on("#files", [Say("Here is the summary.")])
    files = [
        ("연차.CSV", "이름;사번\n김철수;ID-77".encode("cp949")),
        ("pay.xlsx", ole("EncryptedPackage")),
        ("all.xlsx", workbook([["Name", "Note"], *([f"Person {n}", "x" * 200] for n in range(1000))])),
        ("shot.bmp", picture(kind="BMP")),
    ]
    thread = await chat.ask("Summarise these #files", files=files)
    await chat.answer(thread)
    for words in ("`pay.xlsx`. It is encrypted", "of 1,001 rows", "Here is the summary."):
        assert words in chat.text(thread)
    [request] = model.asked("#files")
    for words in ("김철수 | [redacted]", "It is encrypted", "of 1,001 rows"):
        assert words in request.text
    [image] = [part for part in request.items[-1]["content"] if part["type"] == "input_image"]
    assert image["image_url"].startswith("data:image/png;base64,")


async def test_other_threads_are_answered_while_a_file_is_being_read(running):
    model, chat, service = running
    await chat.answer(await chat.ask("Warm up", files=[("a.txt", b"Text")]))
    held = workers(service.process.pid)
    assert held
    model.on("#huge", [Say("Read.")])
    for worker in held:
        worker.suspend()
    try:
        slow = await chat.ask("Look #huge", files=[("huge.csv", b"a,b\n" + b"x,1\n" * 100_000)])
        await chat.wait(slow, lambda: any(message.statuses for message in chat.shown(slow)))
        await chat.answer(await chat.ask("Hello", by="ben"))
        assert model.asked("#huge") == []
    finally:
        for worker in held:
            worker.resume()
    await chat.says(slow, "of 100,000 rows")
