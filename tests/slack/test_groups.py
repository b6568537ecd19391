"""A user group that changes, or that Slack does not list for a moment."""

import itertools
import time

import pytest

from adapters.lookup import Lookup
from adapters.slack import directory
from tests.fakes import model as m
from tests.fakes.slack import FakeSlack
from tests.harness.service import Service


@pytest.mark.parametrize("times", [1, None], ids=["once", "for longer"])
async def test_a_failed_lookup_is_tried_again_and_then_said(tmp_path, times):
    async with FakeSlack() as slack, m.ModelServer() as model:
        config = f'[profiles.default]\nusers = ["{slack.group("staff", ["ana"])}"]\n'
        async with Service(tmp_path, model.url, config=config, env=slack.env) as service:
            slack.connect(service)
            model.default = "Hello."
            slack.fail("usergroups.users.list", 500, times=times)

            thread = await slack.ask("Hi")

            await slack.says(thread, "Hello." if times else "could not look up your groups")
            assert len(model.requests) == (times or 0)


def be_patient():
    """On a busy machine, the lookup could take so long that the list in hand serves."""
    directory._NEEDED_WAIT = 30


async def test_somebody_who_leaves_a_group_is_refused_from_the_next_turn(tmp_path):
    async with FakeSlack() as slack, m.ModelServer() as model:
        config = f'[profiles.default]\nusers = ["{slack.group("staff", ["ana", "ben"])}"]\n'
        service = Service(tmp_path, model.url, config=config, env=slack.env)
        service.prepare = be_patient
        async with service:
            slack.connect(service)
            model.default = "Hello."
            await slack.says(await slack.ask("Hi"), "Hello.")

            slack.group("staff", ["ben"])
            refused = await slack.ask("Hi")
            await slack.wait(refused, lambda: slack.text(refused))
            assert len(model.requests) == 1

            with slack.fail("usergroups.users.list", 500) as fault:
                await slack.says(await slack.ask("Hi", by="ben"), "Hello.")
                assert fault.hits


async def test_a_doubted_value_is_fetched_once_and_only_while_the_rate_has_room():
    fetches = itertools.count(1)

    async def fetch(key):
        return next(fetches)

    lookup, seen = Lookup(fetch, seconds=60, stale=False), []
    for _ in range(4):
        lookup.doubt(time.monotonic(), per_minute=4)
        seen += [await lookup.get("staff", 60), await lookup.get("staff", 60)]

    assert seen == [1, 1, 2, 2, 3, 3, 3, 3]
