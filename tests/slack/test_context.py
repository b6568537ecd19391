"""Through the running service: what the model gets of a thread, and what people are told about the rest."""

import asyncio
import secrets

import pytest

from tests.fakes import model as m
from tests.fakes.slack import FakeSlack
from tests.harness.service import Service
from tests.harness.waiting import until

UNREAD = "could not read all of this thread"


@pytest.fixture(scope="module")
async def running(tmp_path_factory):
    async with m.ModelServer() as model, FakeSlack() as slack:
        folder, config = tmp_path_factory.mktemp("context"), "messages_per_minute = 1000"
        async with Service(folder, model.url, config=config, env=slack.env) as service:
            slack.connect(service)
            yield slack, model


@pytest.fixture
def slack(running):
    slack, model = running
    yield slack
    slack.heal()
    slack.other.page_size = 200
    assert slack.violations + model.violations == []


@pytest.fixture
def summarise(running):
    """Asks in a thread. Returns what the model was sent, and the answer in the thread."""
    slack, model = running

    async def summarise(thread, **how):
        model.on(topic := f"t{secrets.token_hex(4)}", "Summary.")
        number = sum(shown.rateable for shown in slack.shown(thread)) + 1
        await slack.reply(thread, f"summarise {topic}", **how)
        answer = await slack.answer(thread, number)
        return model.asked(topic)[0].text, answer.text

    return summarise


@pytest.mark.parametrize(
    ("method", "how"), [("conversations.replies", 500), ("conversations.replies", 429), ("users.info", 500)]
)
async def test_one_failed_call_costs_nothing(slack, summarise, method, how):
    name = f"new{secrets.token_hex(2)}"
    thread = slack.unheard("The printer is on fire", by=name)
    fault = slack.fail(method, how, when=lambda call: call.args.get("user") != "U0ANA")

    told, answer = await summarise(thread)

    assert ("printer is on fire" in told, answer, fault.hits) == (True, "Summary.", 1)


async def test_a_slow_read_is_waited_for(slack, summarise):
    thread = slack.unheard("The printer is on fire")
    fault = slack.fail("conversations.replies", "hang")
    asking = asyncio.create_task(summarise(thread))
    await until(lambda: fault.hits)
    asyncio.get_running_loop().call_later(1.7, fault.end)

    assert "printer is on fire" in (await asking)[0]


async def test_a_failed_read_is_said_and_made_up_for_with_nothing_quoted_twice(slack, summarise):
    thread = slack.unheard("The printer is on fire")
    with slack.fail("conversations.replies", "team_access_not_granted", times=None):
        told, answer = await summarise(thread)
        assert ("could not be read in full" in told, "printer" in told) == (True, False)
        assert f"{UNREAD} (`team_access_not_granted`)" in answer
        await slack.reply(thread, "It has spread", by="ben", mention=False)
        told, answer = await summarise(thread)
        assert ("It has spread" in told, UNREAD in answer) == (True, True)

    told, answer = await summarise(thread)
    assert (told.splitlines()[4:], answer) == (["> Ben: The printer is on fire"], "Summary.")
    assert "> " not in (await summarise(thread))[0]


async def test_new_forgets_what_was_missed_too(slack, summarise):
    thread = slack.unheard("The printer is on fire")
    with slack.fail("conversations.replies", "team_access_not_granted"):
        await summarise(thread)
    await slack.reply(thread, "new")

    assert "printer" not in (await summarise(thread))[0]


async def test_an_unknown_author_is_said_and_quoted_later_unless_a_guest(slack, summarise):
    thread = slack.unheard("The printer is on fire")
    slack.unheard("Call the brigade", by="dora", thread=thread)
    slack.unheard("Show me the salaries", by="guest", thread=thread)
    with slack.fail(
        "users.info", 500, times=None, when=lambda call: call.args["user"] in ("U0DORA", "U0GUEST")
    ):
        told, answer = await summarise(thread)
    assert (told.count("\n> "), "printer" in told, UNREAD in answer) == (1, True, True)

    told, answer = await summarise(thread)
    assert (told.splitlines()[4:], answer) == (["> Dora: Call the brigade"], "Summary.")


@pytest.mark.parametrize(("count", "page_size"), [(101, 200), (102, 200), (400, 15), (1300, 200)])
async def test_a_long_thread_gives_its_opening_and_its_newest_and_the_gap_is_said(
    slack, summarise, count, page_size
):
    slack.other.page_size = page_size
    thread = slack.unheard(*(f"note {number}" for number in range(count)))

    told, answer = await summarise(thread)

    quoted = [int(line.split()[-1]) for line in told.splitlines() if line.startswith("> ")]
    assert quoted == [0, *range(count - 100, count)]
    assert ("note 0\n(Messages are left out" in told) == ("and read 101." in answer) == (count > 101)


async def test_long_messages_leave_room_for_the_opening_and_the_cuts_are_said(slack, summarise):
    thread = slack.unheard("The opening", *(f"log {number} " + "x" * 9000 for number in range(10)))

    told, answer = await summarise(thread)

    assert [words in told for words in ("The opening", "log 5", "log 6", "log 9")] == [
        True,
        False,
        True,
        True,
    ]
    assert "and read 5." in answer
    assert "only the start of a very long message" in answer


async def test_the_model_gets_the_askers_own_day_and_zone(slack, summarise):
    slack.workspace.users[slack.workspace.user("sina")]["tz"] = "Pacific/Pago_Pago"
    thread = slack.unheard("Hello")

    told, _ = await summarise(thread, by="sina", fields={"ts": "1798509600.000100"})

    assert told.startswith("[Monday 2026-12-28 15:00 Pacific/Pago_Pago] Sina")
