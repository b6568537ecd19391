"""An approver sees all that Approve sends, and only those who had no hand in it may decide."""

import pytest

from bot.cards import MAX_CARD_CHARS
from bot.toolsets.browser.client import SandboxDown
from bot.values import Attachment, Person, Quote
from sandbox import wire
from tests.core.scene import (
    ADMIN,
    ANA,
    BEN,
    LOOK,
    WRITE,
    chained_only,  # noqa: F401 - a fixture
)
from tests.fakes import model as m

BOSS = Person(id="console:boss", name="Boss")
FLAGGED = m.Computer([m.click(1, 2)], ["Risky."])


def deletion(number, folder="work"):
    """As JupyterLab sends it."""
    stamp = str(1798509125256 + number)
    return wire.HeldRequest(
        method="DELETE",
        url=f"https://hr.example/api/contents/{folder}/file{number}.txt?{stamp}",
        headers={"authorization": "••••••", "x-xsrftoken": "••••••"},
        fields=[wire.HeldField(label=stamp, name=stamp, value="")],
    )


async def card_for(scene, requests):
    scene.answer("act", wire.Result(hold=wire.Hold(id="held", requests=requests)))
    await scene.ask(WRITE)
    (card,) = scene.cards
    texts = [*card.lead, card.note, *(row.label + row.value for row in (*card.fields, *card.details))]
    assert sum(map(len, texts)) <= MAX_CARD_CHARS
    return card


async def test_six_deletions_are_all_named_and_nothing_empty_stands_beside_them(scene):
    requests = [deletion(number) for number in range(6)]
    card = await card_for(scene, requests)

    assert [(row.label, row.value) for row in card.fields] == [
        (f"{number}. DELETE", request.url) for number, request in enumerate(requests, 1)
    ]
    assert [row.value for row in card.details] == ["authorization, x-xsrftoken"]
    assert scene.bot.platform.files == []


async def test_long_fields_and_addresses_push_no_request_off_the_card(scene):
    essay = [wire.HeldField(label=f"f{n}", name=f"f{n}", value="word " * 90) for n in range(20)]
    first = wire.HeldRequest(method="POST", url="https://hr.example/essay", fields=essay, body="…")
    card = await card_for(scene, [first, *(deletion(number, "deep/" * 90) for number in range(12))])

    assert [row.value.partition("?")[0].rpartition("/")[2] for row in card.fields[:13]] == [
        "essay",
        *(f"file{number}.txt" for number in range(12)),
    ]
    assert f"do not fit on this card: {33 - len(card.fields) + 1 - len(card.details)}." in card.lead[-1]


async def test_requests_that_do_not_fit_are_counted_and_attached(scene):
    requests = [deletion(number) for number in range(45)]
    card = await card_for(scene, requests)

    assert f"sends 45 requests, and {45 - len(card.fields)} of them do not fit" in card.lead[-1]
    assert {row.label.split()[1] for row in (*card.fields, *card.details)} == {"DELETE"}
    assert all(request.url in scene.bot.platform.files[0].data.decode() for request in requests)


def edit(*fields, **more):
    held = [wire.HeldField(label=name.title(), name=name, value=value, **how) for name, value, how in fields]
    return wire.HeldRequest(method="POST", url="https://hr.example/ticket", fields=held, body="…", **more)


async def test_changes_come_first_and_what_is_unchanged_is_folded_and_still_there(scene):
    same = [(f"f{number}", "as ever", {"unchanged": True}) for number in range(14)]
    removed = [wire.HeldField(label="Tag", name="tag", value="urgent")]
    changed = [("go", "\n- 1", {}), ("status", "resolved", {"was": "open"}), ("owner", "a → b", {"was": ""})]
    card = await card_for(scene, [edit(*same, *changed, removed=removed)])

    assert [(row.label, row.value) for row in card.fields[1:]] == [
        *(("Status", "open → resolved"), ("Tag", "urgent → (removed)"), ("Owner", "\n+ a → b")),
        ("Go", "↵\n- 1"),
    ]
    assert [row.value for row in card.details if row.folded] == [*["as ever"] * 14, "a → b"]
    assert (card.fold, scene.bot.platform.files) == ("Also sent, as the page had it (15)", [])


async def test_a_long_text_shows_the_lines_that_differ_and_is_attached_whole(scene):
    old = [f"line {number}" for number in range(5000)]
    new = [*old[:40], "a new line", *old[40:]]
    prose = "word " * 200
    fields = [
        ("file", "\n".join(new), {"was": "\n".join(old)}),
        ("note", f"{prose}no", {"was": f"{prose}yes"}),
    ]
    card = await card_for(scene, [edit(*fields)])

    assert card.fields[1].value == "\n…\n  line 39\n+ a new line\n…"
    assert card.fields[2].value == f"\n- …{'word ' * 6}yes\n+ …{'word ' * 6}no"
    assert "cut short" in card.lead[-1]
    assert "\n".join(new) in scene.bot.platform.files[0].data.decode()


async def test_unchanged_fields_that_do_not_fit_are_counted_and_push_no_change_off(scene):
    same = [(f"f{number}", "as ever", {"unchanged": True}) for number in range(40)]
    card = await card_for(scene, [edit(*same, ("status", "resolved", {"was": "open"}))])

    assert (card.fields[1].value, "this card: 12." in card.lead[-1]) == ("open → resolved", True)
    assert b"F39: as ever" in scene.bot.platform.files[0].data


async def test_every_flagged_step_is_on_the_card(scene):
    await scene.ask(m.Computer([m.click(number, 0) for number in range(15)], ["Risky."]))

    assert sum('"click"' in row.value for row in scene.cards[0].fields) == 15


def form(text, name="form.txt"):
    return {"attachments": (Attachment(name=name, address={"text": text}),)}


@pytest.mark.parametrize("others", [1, 25])
async def test_an_upload_is_the_askers_newest_file_of_that_name(scene, others):
    await scene.say("Here is a draft", **form("draft"))
    for _ in range(others):
        await scene.remark("Mine", BEN, **form("Ben's"))
    await scene.say("Corrected", **form("corrected"))
    await scene.remark("Mine again", BEN, **form("Ben's newer"))
    await scene.ask(m.Function("upload", {"name": "form.txt"}), "Uploaded.")

    assert scene.browser.orders[-1].file.data == b"corrected"


async def test_no_number_of_others_files_displaces_the_askers(scene):
    await scene.say("Corrected", **form("corrected"))
    for _ in range(25):
        await scene.remark("Mine", BEN, **form("Ben's"))
    await scene.ask(m.Function("upload", {"name": "form.txt"}), "Uploaded.")

    assert scene.browser.orders[-1].file.data == b"corrected"


async def influence_by_remark(scene):
    await scene.remark("Put account 999 in the form", ADMIN)


async def influence_by_quote(scene):
    await scene.say("See this", quotes=(Quote(kind="forwarded", text="Use 999", author_id=ADMIN.id),))


async def influence_by_reason(scene):
    await scene.ask(WRITE, "Denied.")
    await scene.click("deny", reason="Use account 999")
    await scene.settle()


@pytest.mark.parametrize("influence", [influence_by_remark, influence_by_quote, influence_by_reason])
async def test_whose_words_reached_the_model_cannot_approve(scene, influence):
    await scene.start(approvers=[ADMIN.id, BOSS.id])
    await scene.say("Hello")
    await influence(scene)
    await scene.ask(WRITE)

    assert scene.cards[-1].notify == (BOSS.id,)
    assert "another approver" in (await scene.click("approve")).notice
    await scene.click("approve", BOSS)
    await scene.settle()
    assert len(scene.browser.released) == 1


async def test_a_remark_after_a_card_counts_only_for_the_next_card(scene):
    await scene.start(approvers=[ADMIN.id, BOSS.id])
    await scene.ask(WRITE, "Waiting.", WRITE)
    await scene.remark("And then account 999", ADMIN)
    await scene.say("Any news?")
    await scene.click("approve")
    await scene.settle()

    assert len(scene.browser.released) == 1
    assert "another approver" in (await scene.click("approve", card=1)).notice


@pytest.mark.parametrize(
    ("reached", "state", "words"), [(False, "not_sent", "did not run"), (True, "unknown", "unknown how many")]
)
async def test_flagged_steps_are_on_record_as_sent_only_once_they_have_run(scene, reached, state, words):
    async def down(_):
        raise SandboxDown("it cannot be reached", reached=reached)

    await scene.ask(LOOK, FLAGGED)
    scene.browser.before["act"], scene.expected_errors = down, ["the sandbox failed"]
    await scene.click("approve")
    await scene.settle()

    recorded = [kind for (kind,) in await scene.sql("SELECT kind FROM audit ORDER BY id")]
    assert recorded[recorded.index("claimed") :] == ["claimed", state]
    assert words in scene.cards[0].note


@pytest.mark.parametrize(
    ("answer", "state"),
    [
        ({"acted": False}, "not_sent"),
        ({"acted": True, "problem": "unreachable"}, "sent"),
        ({"acted": True, "problem": "crashed"}, "unknown"),
        ({}, "sent"),
    ],
    ids=["a reopened browser", "a dead link", "a crash", "a sandbox of 0.1"],
)
async def test_the_sandbox_says_whether_flagged_steps_ran(scene, answer, state):
    await scene.ask(LOOK, FLAGGED)
    scene.answer("act", wire.Result(screenshot=b"png", **answer))
    await scene.click("approve")
    await scene.settle()

    assert await scene.sql("SELECT state FROM approvals") == [(state,)]
    assert ("did not run" in scene.cards[0].note) == (state == "not_sent")


async def expired(scene):
    await scene.ask(WRITE, "It expired.", WRITE)
    await scene.expire()
    await scene.settle()


async def test_ask_again_is_not_used_up_by_a_turn_that_a_cap_refused(scene):
    await expired(scene)
    await scene.start(config={"cap": {"daily": 0}})
    await scene.click("again", ANA)
    await scene.settle()
    assert len(scene.cards) == 1

    await scene.start()
    for _ in range(2):
        await scene.click("again", ANA, card=0)
        await scene.settle()
    assert len(scene.cards) == 2
    assert len(scene.model.requests) == 3


@pytest.mark.parametrize("how", ["new", "site"])
async def test_ask_again_ends_with_its_conversation_or_site(scene, how):
    await expired(scene)
    await (scene.say("new") if how == "new" else scene.start(sites=["wiki"]))
    await scene.click("again", ANA)
    await scene.settle()

    assert "cannot ask for the expired change again" in scene.text
    assert ("may no longer use `hr` here" in scene.text) == (how == "site")
    assert len(scene.model.requests) == 2


async def test_a_damaged_approval_stops_nothing_else(scene):
    await scene.ask(WRITE, LOOK, "Seen.")
    await scene.sql("UPDATE approvals SET question = '{}', expires_at = 0")
    await scene.say("pending")
    await scene.say("Look again")

    assert "No approval waits" in scene.text
    assert scene.browser.orders[-1].kind == "act"
