"""Through the running service: a user group that Slack does not list for a moment."""

import pytest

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
