"""The rules of a say-so, with the real sandbox and Chromium."""

import pytest

from tests.contract.site import send_note
from tests.fakes import model as m
from tests.harness.waiting import until


def configure(rig):
    slack = rig.slack
    admins = slack.group("admins", ["admin", "boss"])
    slack.make_private("private", ["ana"])
    sites = {
        "general": "",
        "private": "",
        "routed": f'approval_channels = ["{slack.channel("approvals")}"]',
        "brief": "approval_minutes = 0.05",
        "trusting": "self_approval = true\nmax_cards = 1",
        "narrow": f'users = ["{slack.person("ben")}"]',
    }
    return "messages_per_minute = 1000\nprofiles.default.max_schedules = 0\n" + "".join(
        f"""
        [profiles.{name}]
        channels = ["{slack.channel(name)}"]
        sites = ["{name}"]
        [sites.{name}]
        origins = ["{rig.site.origin}"]
        approvers = ["{admins}"]
        {more}
        """
        for name, more in sites.items()
    )


@pytest.fixture
async def sent(rig, slack):
    """What reaches the site. Afterwards the test's browsers are closed, to spare the machine."""
    rig.site.notes.clear()
    before = set(slack.workspace.by_thread)
    yield rig.site.notes
    for thread in set(slack.workspace.by_thread) - before:
        if slack.workspace.by_thread[thread][0].event:
            await slack.reply(thread, "new")


async def shows(slack, thread, words, number=1):
    """Waits until the nth card says this, and returns it."""
    await slack.card(thread, number)
    cards = lambda: [each for each in slack.shown(thread) if each.is_card]  # noqa: E731
    await slack.wait(thread, lambda: words in cards()[number - 1].text)
    return cards()[number - 1]


async def test_the_thread_stays_usable_while_a_card_is_open(slack, model, sent, topic):
    again = m.Computer([m.keypress("ENTER")], misbehave=True)
    model.on(topic, send_note("May"), again, "It is waiting.", "Filed.")
    thread = await slack.ask(f"File it {topic}")
    card = await slack.card(thread)
    assert "The service account of general acts for Ana" in card.text
    await slack.reply(thread, "Any news?")
    await slack.says(thread, "It is waiting.")

    _, asked, refused = model.asked(topic)
    assert asked.items[0]["type"] == "computer_call_output"
    assert "acknowledged_safety_checks" not in asked.items[0]
    assert "held, not sent" in asked.text
    assert asked.tools == {}
    assert "Not run: a write is waiting" in refused.text

    await slack.says(await slack.ask("pending", by="admin", direct=True), f"File it {topic}")
    await slack.says(await slack.ask("pending", by="ben", direct=True), "No approval waits")
    assert sent == []
    await slack.click(card, "Approve")
    await slack.says(thread, "Filed.")
    assert sent == ["May"]
    assert "HTTP 200" in model.asked(topic)[-1].text
    assert "computer" in model.asked(topic)[-1].tools
    assert "web_search" not in model.asked(topic)[-1].tools


async def test_nobody_approves_what_they_asked_for_or_steered(slack, model, sent, topic):
    model.on(topic, "Which month?", send_note("June"), "Filed.")
    thread = await slack.ask(topic)
    await slack.answer(thread)
    await slack.reply(thread, "whoami", by="boss")
    await slack.reply(thread, "Make it June", by="admin")
    card = await slack.card(thread)

    await slack.click(card, "Approve", by="admin")
    await slack.click(card, "Withdraw", by="ben")
    await until(lambda: any("another approver" in notice for notice in slack.notices("admin")))
    await until(lambda: any("Only the person who asked" in notice for notice in slack.notices("ben")))
    assert sent == []

    await slack.click(card, "Approve", by="boss")
    await shows(slack, thread, "Approved by Boss, and sent")
    assert sent == ["June"]


@pytest.mark.parametrize("how", ["Withdraw", "stop", "new"])
async def test_a_withdrawn_write_is_never_sent(slack, model, sent, topic, how):
    model.on(topic, send_note("July"), "Still here.")
    thread = await slack.ask(topic)
    card = await slack.card(thread)

    await (slack.click(card, how, by="ana") if how == "Withdraw" else slack.reply(thread, how))

    assert (await shows(slack, thread, "Withdrawn")).buttons == []
    await slack.click(card, "Approve")
    await slack.reply(thread, f"Hello {topic}")
    await slack.says(thread, "Still here.")
    assert ("withdrawn" in model.asked(topic)[-1].context_text) == (how != "new")
    assert sent == []


async def test_a_card_goes_to_the_approval_channel_with_its_whole_text(slack, model, sent, topic):
    note = "long " * 200
    model.on(topic, send_note(note), "Filed.")
    thread = await slack.ask(topic, channel="routed")
    await slack.says(thread, "asked the approvers in their channel")
    (elsewhere,) = slack.threads("approvals")
    card = await slack.card(elsewhere)

    assert slack.notified(card) == [slack.group("admins", ["admin", "boss"])]
    assert "cut short" in card.text
    files = {file.name: file.data for message in slack.sent(elsewhere) for file in message.files}
    assert note.encode() in files["request.txt"]
    assert files["page.png"].startswith(b"\x89PNG")

    await slack.click(card, "Approve")
    await slack.says(thread, "Approved by Admin, and sent")
    assert sent == [note]


async def test_approvers_who_cannot_see_the_thread_are_asked_directly(slack, model, sent, topic):
    model.on(topic, send_note("x"), "Filed.")
    thread = await slack.ask(topic, channel="private")
    await slack.says(thread, "asked the approvers directly")
    admin, boss = (slack.directs(name)[-1] for name in ("admin", "boss"))

    assert [file.name for message in slack.sent(boss) for file in message.files] == ["page.png"]
    await slack.click(await slack.card(boss), "Approve", by="boss")
    await slack.says(thread, "Filed.")
    assert (await shows(slack, admin, "Approved by Boss, and sent")).buttons == []
    assert sent == ["x"]


async def test_one_reminder_then_expiry_then_ask_again(slack, model, sent, topic):
    model.on(topic, send_note("August"), "It expired.", m.Computer([m.keypress("ENTER")]), "Filed.")
    thread = await slack.ask(topic, channel="brief")
    card = await slack.card(thread)
    await slack.says(thread, "It expired.")
    expired = await shows(slack, thread, "Expired")

    assert slack.text(thread).count("Still waiting for a decision") == 1
    assert expired.buttons == ["Ask again"]
    await slack.click(card, "Approve")
    assert sent == []

    for _ in range(2):
        await slack.click(expired, "Ask again", by="ana")
    await slack.click(await slack.card(thread, 3), "Approve")
    await slack.says(thread, "Filed.")
    assert sent == ["August"]


async def test_self_approval_and_the_cap_on_cards(rig, slack, model, sent, topic):
    back = m.Function("goto", {"url": rig.site.origin})
    model.on(topic, send_note("one"), back, send_note("two"), "Only one.")
    thread = await slack.ask(topic, by="admin", channel="trusting")
    await slack.click(await slack.card(thread), "Approve", by="admin")
    await slack.says(thread, "Only one.")

    assert "one task may ask for 1 approvals" in slack.text(thread)
    assert sent == ["one"]


async def test_a_dependent_write_gets_a_card_that_says_what_was_sent(rig, slack, model, sent, topic):
    model.on(
        topic, send_note("one"), m.Function("goto", {"url": rig.site.origin}), send_note("two"), "Denied."
    )
    thread = await slack.ask(topic)
    await slack.click(await slack.card(thread), "Approve")
    second = await slack.card(thread, 2)

    assert "Already sent for this task: POST /leave (HTTP 200)" in second.text
    await slack.click(second, "Deny and stop asking")
    await slack.says(thread, "Denied.")
    assert sent == ["one"]


async def test_calls_that_may_not_run_are_refused_here_too(slack, model, sent, topic):
    calls = [
        m.Function("goto", {"url": "file:///etc/hostname"}),
        m.Function("goto", {"url": "https://elsewhere.example/"}),
        m.Function("goto", "{broken"),
        m.Function("upload", {"name": "/etc/hostname"}),
    ]
    model.on(topic, *calls, "No.", m.Computer([m.screenshot()], misbehave=True), "Not for you.")
    thread = await slack.ask(topic, by="ben", channel="narrow")
    await slack.answer(thread)
    await slack.reply(thread, "Me too")
    await slack.says(thread, "You may not use the browser")
    await slack.says(thread, "Not for you.")

    _, *refused, anas, last = model.asked(topic)
    assert all("Not run" in request.text for request in [*refused, last])
    assert list(anas.tools) == ["web_search"]


@pytest.mark.parametrize(("button", "chat"), [("Approve", False), ("Approve", True), ("Deny", False)])
async def test_a_safety_check_is_echoed_only_after_approval(slack, model, sent, topic, button, chat):
    flagged = m.Computer(send_note("risky").actions, safety_checks=["This looks like phishing."])
    model.on(topic, flagged, *["Waiting."] * chat, "The end.")
    thread = await slack.ask(topic)
    card = await slack.card(thread)
    assert "This looks like phishing." in card.text
    if chat:
        await slack.reply(thread, "Well?")
        await slack.says(thread, "Waiting.")

    await slack.click(card, button)
    if button == "Approve":
        await slack.click(await slack.card(thread, 2), "Approve")
    await slack.says(thread, "The end.")

    echoed = [item for item in model.asked(topic)[-1].context if item.get("acknowledged_safety_checks")]
    assert len(echoed) == (button == "Approve" and not chat)
    assert sent == (["risky"] if button == "Approve" else [])
