"""Who is who, and what happens when Slack will not say."""

import asyncio

import pytest

from adapters import lookup
from adapters.slack import deferred, history
from bot.platform import PlatformError
from tests.harness.waiting import until
from tests.slack.rig import Notes, listening


def authors(inbox):
    return {message.author.name: message.author.kind for message in inbox.messages}


@pytest.mark.usefixtures("adapter")
async def test_guests_other_organisations_and_apps_are_marked(slack, inbox):
    slack.share("joint")
    for name in ("ana", "guest", "partner"):
        await slack.ask("Hi", by=name, channel="joint")
    await slack.ask("Hi", by="pager", bot=True, channel="joint")
    await slack.ask("Hi", channel="joint", fields={"user": "U0HIDDEN"})
    await slack.ask("Hi", channel="joint", fields={"user": "USLACKBOT"})

    assert authors(inbox) == {
        "Ana": "member",
        "Guest": "outsider",
        "Partner": "outsider",
        "Pager": "bot",
        "U0HIDDEN": "outsider",
        "Slackbot": "bot",
    }
    assert all(message.thread.external for message in inbox.messages)


@pytest.mark.usefixtures("adapter")
@pytest.mark.parametrize(("tag", "locale"), [("ko-KR", "ko"), ("en-GB", "en"), ("fr-FR", None), (None, None)])
async def test_a_person_has_their_own_language_if_the_bot_speaks_it(slack, inbox, tag, locale):
    slack.workspace.users["U0ANA"]["locale"] = tag

    await slack.ask("Hi", direct=True)

    assert inbox.messages[0].author.locale == locale


async def test_on_enterprise_grid_a_sister_workspace_is_home(slack, memory, inbox):
    whoami = slack.other.auth_test({}) | {"enterprise_id": "E0CORP"}
    slack.methods["auth.test"] = lambda args: whoami
    sister = {"team_id": "T0SISTER", "enterprise_user": {"enterprise_id": "E0CORP"}}
    slack.workspace.users["U0BEN"] |= sister

    async with listening(slack, memory, inbox):
        await slack.ask("Hi", by="ben")
        await slack.ask("Hi", by="partner")

    assert authors(inbox) == {"Ben": "member", "Partner": "outsider"}


@pytest.mark.usefixtures("adapter")
async def test_a_burst_shares_one_lookup_of_each_kind(slack, inbox):
    await asyncio.gather(*(slack.ask("Hi") for _ in range(20)))

    await until(lambda: len({message.id for message in inbox.messages}) == 20)
    assert [len(slack.called(method)) for method in ("users.info", "conversations.info")] == [1, 1]


@pytest.mark.usefixtures("adapter")
@pytest.mark.parametrize("how", ["hang", 429])
async def test_a_failing_lookup_is_acked_and_neither_serves_a_guest_nor_loses_a_member(slack, inbox, how):
    slack.copies = ["message"]
    with slack.fail("*", how, times=None):
        thread, _ = await asyncio.gather(slack.ask("First"), slack.ask("Let me in", by="guest"))
        await slack.reply(thread, "Second")
        assert inbox.messages == []
    await slack.reply(thread, "Third")

    await until(lambda: len(inbox.messages) == 4)
    assert authors(inbox) == {"Ana": "member", "Guest": "outsider"}
    assert [m.text for m in inbox.messages if m.author.name == "Ana"] == ["First", "Second", "Third"]


async def test_a_deferred_message_outlives_a_restart(slack, memory, inbox):
    with slack.fail("users.info", 500, times=None):
        async with listening(slack, memory, Notes()):
            await slack.ask("Still there?", direct=True)

    async def all_settled():
        return inbox.messages and not await memory.under("slack:")

    async with listening(slack, memory, inbox):
        await until(all_settled)

    assert "Still there?" in [message.text for message in inbox.messages]


@pytest.mark.usefixtures("adapter")
async def test_someone_who_stays_unknown_is_told_so(slack, inbox, monkeypatch):
    monkeypatch.setattr(deferred, "PATIENCE_SECONDS", 0)
    slack.fail("users.info", 500, times=None)

    await slack.ask("Hello?", direct=True)

    assert "did not confirm who you are" in (await until(lambda: slack.notices("ana")))[0]
    assert inbox.messages == []


@pytest.mark.usefixtures("adapter")
@pytest.mark.parametrize("how", ["hang", "unknown_method", "missing_scope", 404, 500])
async def test_a_channel_lookup_is_optional(slack, inbox, how):
    slack.fail("conversations.info", how, times=None)

    await slack.ask("Hi")

    await until(lambda: [message.thread.name for message in inbox.messages] == ["", ""])


async def test_people_are_expanded_from_groups_and_narrowed_to_those_who_can_see(slack, adapter, inbox):
    named = [slack.group("it", ["admin", "ben"]), "slack:U0CY", "teams:somebody"]
    everyone = {"slack:U0ADMIN", "slack:U0BEN", "slack:U0CY"}
    slack.make_private("secret", ["ana", "x", "y", "admin"])
    slack.other.page_size = 2
    await slack.ask("Hi", by="ben", direct=True)

    async def seeing(where, expected):
        # A lookup that is slow on a busy machine counts as unknown at first.
        async def agrees():
            return await adapter.people(named, seeing=where) == expected

        await until(agrees)

    await seeing(None, everyone)
    await seeing(slack.channel("general"), everyone)
    await seeing(slack.channel("secret"), {"slack:U0ADMIN"})
    await seeing(inbox.messages[0].thread, {"slack:U0BEN"})


async def test_a_group_that_cannot_be_listed_lets_nobody_in_and_unknown_members_keep_nobody_out(
    slack, adapter
):
    slack.make_private("secret", ["ana"])
    slack.fail("usergroups.users.list", "plan_upgrade_required")
    slack.fail("conversations.members", "unknown_method")

    found = await adapter.people(
        [slack.group("it", ["ben"]), "slack:U0ADMIN"], seeing=slack.channel("secret")
    )

    assert found == {"slack:U0ADMIN"}


@pytest.mark.parametrize(("stale", "expected"), [(True, "old"), (False, None)])
async def test_an_expired_value_serves_only_where_that_is_safe(stale, expected):
    answers = ["old"]

    async def fetch(key):
        if not answers:
            raise PlatformError("down")
        return answers.pop()

    cache = lookup.Lookup(fetch, seconds=0, stale=stale)

    assert [await cache.get("k", 30), await cache.get("k", 30)] == ["old", expected]


async def test_the_cache_forgets_the_least_recently_used(monkeypatch):
    monkeypatch.setattr(lookup, "MAX_ENTRIES", 2)
    fetched = []

    async def fetch(key):
        fetched.append(key)
        return key

    cache = lookup.Lookup(fetch, seconds=60)
    for key in "abacab":
        await cache.get(key, 30)

    assert fetched == list("abcb")


async def test_history_is_paged_deduplicated_and_leaves_out_the_bot(slack, adapter, asked):
    thread, message = asked
    slack.other.page_size = 2
    await slack.reply(thread, "one", by="ben", mention=False, mentions=["ana"])
    slack.workspace.add(thread.channel, thread.ts, text="the bot's own")
    await slack.reply(thread, "two", by="guest", mention=False)
    await slack.reply(thread, "joined", mention=False, fields={"subtype": "channel_join"})
    await slack.reply(thread, "three", by="pager", bot=True, mention=False, fields={"edited": {}})

    whole, later = await adapter.history(message.thread, 0), await adapter.history(message.thread, message.at)

    assert [(one.text, one.author.kind) for one in whole] == [
        ("A question", "member"),
        ("@Ana one", "member"),
        ("two", "outsider"),
        ("three", "bot"),
    ]
    assert later == whole[1:]


@pytest.mark.parametrize(("how", "error"), [("unknown_method", "unknown_method"), (429, "throttled")])
async def test_history_that_slack_refuses_names_the_cause_and_is_not_asked_for_again_at_once(
    slack, adapter, asked, how, error
):
    slack.fail("conversations.replies", how, times=None, retry_after=60)

    assert [(await adapter.history(asked[1].thread, 0)).error for _ in range(2)] == [error, error]
    assert len(slack.called("conversations.replies")) == 1


async def test_a_read_that_hangs_keeps_its_first_pages_and_blinds_no_other_thread(
    slack, adapter, inbox, asked, monkeypatch
):
    thread, message = asked
    for text in ("one", "two"):
        await slack.reply(thread, text, mention=False)
    await slack.ask("Elsewhere", mention=False)
    slack.other.page_size = 1
    slack.fail("conversations.replies", "hang", skip=1, thread=thread)

    with monkeypatch.context() as patch:
        patch.setattr(history, "READ_SECONDS", 1)
        read = await adapter.history(message.thread, 0)

    assert ([one.text for one in read], read.error) == (["A question", "one"], "timeout")
    assert [one.text for one in await adapter.history(inbox.messages[-1].thread, 0)] == ["Elsewhere"]


@pytest.mark.parametrize("how", [500, 429, "internal_error"])
async def test_a_group_that_slack_fails_on_is_unknown_and_not_empty(slack, adapter, how):
    slack.fail("usergroups.users.list", how, times=None)

    with pytest.raises(PlatformError, match="group_unknown"):
        await adapter.people([slack.group("it", ["ben"])])


async def test_only_a_member_s_confirmed_email_is_told(slack, adapter):
    users = slack.workspace.users
    ids = {name: slack.workspace.user(name) for name in ("ana", "ben", "guest", "partner", "pager")}
    users[ids["ben"]]["is_email_confirmed"], users[ids["pager"]]["is_bot"] = False, True

    told = [await adapter.email(f"slack:{each}", ()) for each in (*ids.values(), "U0NOBODY", "B0HOOK")]

    assert told == ["ana@example.com", "", "", "", "app", "", "app"]


async def test_an_older_app_is_told_no_email_and_the_doctor_names_the_scope(slack, adapter):
    slack.scopes.remove("users:read.email")

    (warning,) = [each for each in await adapter.checks() if each.warns or not each.ok]

    assert (warning.ok, "users:read.email" in warning.detail) == (True, True)
    assert await adapter.email(slack.person("ana"), ()) == ""
