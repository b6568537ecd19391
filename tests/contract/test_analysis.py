"""A whole file goes to the code interpreter, and its chart comes back, on each platform."""

from tests.documents.files import picture
from tests.fakes import model as m

SALES = b"Region,Amount\n" + b"".join(b"a region with a long name,%d\n" % n for n in range(5000))


def analyse(task, files=""):
    return m.Function("analyse", {"task": task, "files": files})


async def test_a_chart_is_made_of_every_row_and_nothing_is_left_at_the_provider(chat, model, topic):
    chart = picture((64, 48))
    run = m.Code(saves={"매출 (1).png": chart}, shows=[chart])
    found = "The sum is 12,497,500. [Download](sandbox:/mnt/data/매출 (1).png)"
    model.on(
        topic, analyse(f"Sum it. {topic}"), [run, found], "[The chart](sandbox:/mnt/data/a.png).", "Yes."
    )
    uploads = {*model.library.files}

    thread = await chat.ask(f"Chart this. {topic}", by=topic, direct=True, files=[("sales.csv", SALES)])

    answer = await chat.answer(thread)
    first, side, last = model.asked(topic)
    container = [*model.containers.values()][-1]
    assert "of 5,000 rows, but I can calculate" in answer.text and container.given == {"sales.csv": SALES}
    assert side.tools["code_interpreter"]["container"]["network_policy"] == {"type": "disabled"}
    assert (side.previous, side.body["store"], last.previous) == (None, False, first.id)
    assert "The sum is 12,497,500. 매출 (1).png" in last.text
    assert "sandbox:" not in last.text + answer.text
    await chat.wait(
        thread, lambda: [name for each in chat.shown(thread) for name in each.files] == ["매출 (1).png"]
    )
    assert ({*model.library.files}, container.state) == (uploads, "deleted")

    await chat.reply(thread, "Sure?", by=topic)
    await chat.says(thread, "Yes.")
    assert container.id not in str(model.asked(topic)[-1].context)


async def test_help_offers_it(chat, topic):
    await chat.says(await chat.ask("help", channel=topic), "chart this spreadsheet")
