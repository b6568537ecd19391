"""An admin edits the config and restarts, with threads running."""

import io

import pytest
from PIL import Image

from tests.contract.site import send_note
from tests.fakes import model as m

# For each channel: its profile before the restart, and after it.
CHANGES = {
    "instructions": ('instructions = "Be formal."', 'instructions = "Be brief."'),
    "added": ("web_search = false", 'knowledge = ["pay"]\nsites = ["hr"]'),
    "withheld": ('knowledge = ["pay"]', 'knowledge = ["pay"]\nweb_search = false'),
    "model": ("", 'model = "gpt-6-luna"'),
    "knowledge": ('knowledge = ["pay"]', ""),
    "images": ("", 'sites = ["hr"]'),
    "site": ('sites = ["hr"]', ""),
    "lost": ('sites = ["hr"]', 'sites = ["hr"]'),
    "approver": ('sites = ["crm"]', 'sites = ["crm"]'),
}
WITH_CARDS = ("site", "lost", "approver")


def configure(rig, after=False):
    if not after:
        rig.store = rig.model.library.add_store({"pay.md": "Salaries are secret."})
    slack = rig.slack
    profiles = "".join(
        f'[profiles.{name}]\nchannels = ["{slack.channel(name)}"]\n{change[after]}\n'
        for name, change in CHANGES.items()
    )
    return f"""{profiles}
    [knowledge.pay]
    vector_store = "{rig.store}"
    {rig.site.config([slack.person("admin")])}
    [sites.crm]
    origins = ["{rig.site.origin}"]
    approvers = ["{slack.person("boss" if after else "admin")}"]
    """


def picture():
    file = io.BytesIO()
    Image.new("RGB", (40, 30), "red").save(file, "PNG")
    return file.getvalue()


@pytest.fixture(scope="module")
async def threads(rig):
    slack, threads = rig.slack, {}
    for name in CHANGES:
        rig.model.on(f"about-{name}", send_note(name) if name in WITH_CARDS else "The old answer.")
        files = [("a.png", picture()), ("b.png", picture())] if name == "images" else []
        threads[name] = await slack.ask(f"about-{name}", channel=name, files=files)
    for thread in threads.values():
        await slack.answer(thread)
    rig.service.configure(configure(rig, after=True))
    await rig.service.restart()
    return threads


async def follow_up(slack, model, threads, name):
    model.on(f"about-{name}", "The new answer.")
    await slack.reply(threads[name], f"more about-{name}")
    await slack.says(threads[name], "The new answer.")
    return model.asked(f"about-{name}")


async def test_new_instructions_are_appended(slack, model, threads):
    before, after = await follow_up(slack, model, threads, "instructions")

    assert after.previous == before.id
    assert after.body["instructions"] == before.body["instructions"]
    assert after.items[0]["role"] == "developer"
    assert "Be brief." in after.text


async def test_new_tools_are_appended(slack, model, threads):
    before, after = await follow_up(slack, model, threads, "added")

    assert after.previous == before.id
    assert after.body["tools"] == before.body["tools"]
    assert {"file_search", "web_search", "computer", "goto", "back"} <= set(after.tools)


async def test_a_tool_that_is_switched_off_is_withheld(slack, model, threads):
    before, after = await follow_up(slack, model, threads, "withheld")

    assert after.previous == before.id
    assert set(before.tools) - set(after.tools) == {"web_search"}


async def test_another_model_gets_a_rebuilt_chain(slack, model, threads):
    _, after = await follow_up(slack, model, threads, "model")

    assert (after.previous, after.body["model"]) == (None, "gpt-6-luna")
    assert "The old answer." in after.text


async def test_knowledge_that_is_taken_away_leaves_an_empty_chain(slack, model, threads):
    _, after = await follow_up(slack, model, threads, "knowledge")

    assert after.previous is None
    assert "The old answer." not in after.context_text
    assert "file_search" not in after.declared
    assert "started afresh" in slack.text(threads["knowledge"])


async def test_images_never_share_a_chain_with_the_computer(slack, model, threads):
    before, after = await follow_up(slack, model, threads, "images")
    assert str(before.items).count("input_image") == 2
    assert "input_image" not in str(after.context)

    model.on("what-is-this", "A red square.", "It is red.")
    await slack.reply(threads["images"], "what-is-this", files=[("c.png", picture())])
    await slack.says(threads["images"], "It is red.")
    aside, main = model.asked("what-is-this")
    assert "input_image" in str(aside.items)
    assert aside.tools == {}
    assert main.previous == after.id
    assert "> A red square." in main.text
    assert "input_image" not in str(main.context)


async def test_a_site_that_is_taken_away_has_its_card_withdrawn(rig, slack, model, threads):
    _, after = await follow_up(slack, model, threads, "site")

    await slack.says(threads["site"], "Withdrawn: what the thread may use has changed")
    assert after.previous is None
    assert "computer" not in after.declared


async def test_a_click_is_checked_against_todays_approvers(slack, threads):
    await slack.click(await slack.card(threads["approver"]), "Approve", by="admin")

    await slack.wait(threads["approver"], lambda: any("not one of them" in n for n in slack.notices("admin")))
    assert "Approve" in (await slack.card(threads["approver"])).buttons


async def test_a_card_outlives_its_sandbox(rig, slack, model, threads):
    thread = threads["lost"]
    model.on("about-lost", m.Say("Filed."))
    await slack.click(await slack.card(thread), "Approve")
    await slack.says(thread, "Filed.")
    assert rig.site.notes == ["lost"]
