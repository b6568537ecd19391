"""Cards and clicks."""

import json

import pytest

from bot import cards
from bot.cards import Button, Card, CardField, ClickAnswer
from tests.fakes.teams.rules import walk

CARD = Card(
    id="card-1",
    summary="Ana asks to change HR",
    title="Approve this change?",
    fields=(CardField(label="Days", value="3"),),
    reason_label="Reason",
    buttons=(Button(action="approve", label="Approve", style="primary"), Button(action="deny", label="Deny")),
)
DECIDED = CARD.model_copy(update={"note": "Denied by Admin", "buttons": ()})


async def posted_card(local, card=CARD, **options):
    place, message = await local.hear(**options)
    posted = await local.adapter.show_card(message.thread, card)
    return place, posted, local.teams.shown(place)[-1]


@pytest.mark.parametrize("options", [{}, {"direct": True, "by": "admin"}, {"group": ["admin"]}])
async def test_a_click_names_the_person_and_the_card_changes_for_everyone(local, options):
    place, posted, shown = await posted_card(local, **options)
    local.door.answer = ClickAnswer(card=DECIDED)
    answer = await local.teams.send(local.teams.click_activity(shown, "Deny", reason="Too\nlong"))
    click = local.door.clicks[-1]
    assert (click.card_id, click.action, click.reason) == ("card-1", "deny", "Too long")
    assert (click.person.id, click.channel) == (local.teams.person("admin"), posted.thread.channel)
    assert answer["type"] == "application/vnd.microsoft.card.adaptive" and answer["value"]["actions"] == []

    assert await local.adapter.show_card(posted, DECIDED) == posted
    (shown,) = local.teams.shown(place)
    assert "Denied by Admin" in shown.text and shown.buttons == []


async def test_folded_rows_stand_under_their_heading(local):
    details = (
        CardField(label="Team", value="Legal", folded=True),
        CardField(label="x-tenant", value="seoul"),
    )
    *_, shown = await posted_card(local, CARD.model_copy(update={"details": details, "fold": "Also sent"}))
    places = [shown.text.index(words) for words in ("Days", "Also sent", "Legal", "seoul")]
    assert places == sorted(places)


async def test_a_notice_goes_to_the_clicker_alone(local):
    *_, shown = await posted_card(local)
    local.door.answer = ClickAnswer(notice="Only approvers decide.", card=CARD)
    await local.teams.click(shown, "Approve", by="ben")
    assert local.teams.notices("ben") == ["Only approvers decide."]


async def test_viewing_a_card_or_having_no_id_decides_nothing(local):
    *_, shown = await posted_card(local)
    viewed, nameless, untold = (local.teams.click_activity(shown, "Approve") for _ in range(3))
    viewed["value"]["trigger"] = "automatic"
    del nameless["from"]["aadObjectId"], untold["value"]["trigger"]
    local.door.clicks.clear()
    for activity in viewed, nameless:
        assert "Nothing was changed" in (await local.teams.send(activity))["value"]
    assert local.door.clicks == []
    await local.teams.send(untold)
    assert len(local.door.clicks) == 1


async def test_a_card_in_an_approval_channel_mentions_its_approvers(local):
    teams, channel = local.teams, local.teams.channel("approvals")
    teams.rosters[channel.removeprefix("teams:")] = {"admin", "[eve](x)"}
    notify = (*map(teams.person, ("admin", "[eve](x)", "ben")), "slack:U0ADMIN")
    posted = await local.adapter.show_card(channel, CARD.model_copy(update={"notify": notify}))

    (place,) = teams.threads("approvals")
    activity = teams.find(posted.message_id).activity
    assert posted.thread.address["conversation"] == place.conversation
    assert activity["summary"] == "Ana asks to change HR" and "text" not in activity
    assert "<at>Admin</at>, <at>Eve(X)</at>\n" in teams.text(place)
    card = activity["attachments"][0]["content"]
    assert [entity["mentioned"]["id"] for entity in card["msteams"]["entities"]] == [
        "29:admin",
        "29:[eve](x)",
    ]
    assert [action["data"] for action in card["actions"]] == [{"card": "card-1"}] * 2


async def test_a_pages_text_stays_text(local):
    nasty = "[Safe](https://x.test) {{{DATE(2026-01-01T00:00:00Z)}} \u202egnp.exe <at>Ana</at>"
    field = (CardField(label=nasty[:80], value=nasty),)
    texts = {"title": nasty, "lead": (nasty,), "fields": field, "details": field, "note": nasty}
    _, posted, shown = await posted_card(local, CARD.model_copy(update=texts))
    body = local.teams.find(posted.message_id).activity["attachments"][0]["content"]["body"]
    assert {node["type"] for node in walk(body) if "x.test" in node.get("text", "")} == {"TextRun"}
    assert "{{" not in shown.text and "\u202e" not in shown.text and "[Safe](https://x.test)" in shown.text


async def test_the_largest_card_fits(local):
    share = cards.MAX_CARD_CHARS // cards.MAX_FIELDS
    field = CardField(label="항목", value="가" * (share - 2))
    notify = tuple(local.teams.person(f"approver-{number}") for number in range(30))
    half = (field,) * (cards.MAX_FIELDS // 2)
    *_, shown = await posted_card(
        local, CARD.model_copy(update={"fields": half, "details": half, "notify": notify})
    )
    assert shown.text.count(field.value) == cards.MAX_FIELDS


async def test_a_card_that_got_no_id_is_followed_by_a_new_one(local):
    local.teams.fail("post", how="no_id")
    place, posted, _ = await posted_card(local)
    await local.adapter.show_card(posted, DECIDED)
    assert [shown.buttons for shown in local.teams.shown(place)] == [["Approve", "Deny"], []]


async def test_a_card_outlasts_throttling_and_an_outage(local):
    local.teams.fail("post", 429, retry_after=1)
    local.teams.fail("post", 502, "")
    place, *_ = await posted_card(local)
    throttled, retried, _ = local.teams.called("post", where=place.conversation)
    assert retried.at - throttled.at >= 1
    assert len(local.teams.shown(place)) == 1 and "card-1" in json.dumps(retried.body)
