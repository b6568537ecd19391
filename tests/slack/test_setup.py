"""Settings, start-up, readiness, the doctor's checks and the manifests."""

import json
import re
from importlib.resources import files
from urllib.parse import parse_qs, urlsplit

import pytest
import typer
from typer.testing import CliRunner

from adapters.base import StartError
from adapters.slack import SlackSettings
from manifest.slack import slack_manifest
from sayso.commands.manifest_slack import manifest_slack
from tests.harness.waiting import until
from tests.slack.rig import built, healthy

over_socket = pytest.mark.parametrize("slack", ["socket"], indirect=True)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"bot_token": "xoxb-hush"}, "set SLACK_APP_TOKEN .* or SLACK_SIGNING_SECRET"),
        ({"app_token": "xapp-hush"}, "set SLACK_BOT_TOKEN"),
        ({"bot_token": "xapp-hush", "app_token": "xoxb-hush"}, "SLACK_BOT_TOKEN must start with xoxb-"),
        ({"bot_token": "xoxb-hush", "app_token": "xapp-hush\n"}, "SLACK_APP_TOKEN .* no spaces"),
        ({"streaming": "yes"}, "'always', 'direct' or 'never'"),
    ],
)
def test_a_wrong_setting_names_the_accepted_form_and_no_secret(given, words):
    with pytest.raises(ValueError, match=words) as raised:
        SlackSettings(**given)

    assert "hush" not in str(raised.value)


@over_socket
@pytest.mark.parametrize(
    ("given", "lacks", "words", "check"),
    [
        ({"bot_token": "xoxb-old"}, "", "SLACK_BOT_TOKEN", "Slack token"),
        ({"app_token": "xapp-old"}, "", "SLACK_APP_TOKEN", "Slack events"),
        ({}, "users:read", "users:read", "Slack scopes"),
    ],
)
async def test_start_and_doctor_name_what_to_mend(slack, memory, inbox, given, lacks, words, check):
    slack.scopes.discard(lacks)
    async with built(slack, memory, **given) as adapter:
        (failed,) = [one for one in await adapter.checks() if not one.ok]
        with pytest.raises(StartError, match=words):
            await adapter.start(inbox)

    assert failed.name == check
    assert words in failed.detail + failed.remedy


async def test_the_doctor_passes_a_good_app_and_tells_an_outage_from_a_bad_token(slack, memory):
    async with built(slack, memory) as adapter:
        assert [one.ok for one in await adapter.checks()] == [True] * 3
        slack.fail("auth.test", 502)
        (check,) = await adapter.checks()

    assert (check.ok, "HTTPS_PROXY" in check.remedy) == (False, True)


@over_socket
async def test_an_outage_at_start_shows_as_a_problem_and_heals(slack, memory, inbox):
    async with built(slack, memory) as adapter:
        with slack.fail("*", 503, times=None):
            await adapter.start(inbox)
            assert await adapter.problem() == "Slack has not answered yet"
        await healthy(adapter)
        await slack.ask("Hi", direct=True)

    assert len(inbox.messages) == 1


@over_socket
async def test_a_recycled_socket_is_replaced_before_it_is_closed(slack, adapter, inbox):
    (old,) = slack.sockets

    await old.send_json({"type": "disconnect", "reason": "warning"})
    await until(lambda: len(slack.sockets) == 2)
    await slack.ask("One copy goes down each socket")
    await old.close()
    await slack.ask("Hi", direct=True)

    assert (len(inbox.messages), await adapter.problem()) == (3, None)
    await adapter.close()
    await until(lambda: not slack.sockets)


async def test_an_uninstall_makes_the_adapter_unready(slack, adapter):
    await slack.emit({"type": "tokens_revoked", "tokens": {"oauth": ["U0ANA"]}})
    assert await adapter.problem() is None
    slack.revoked = True

    await slack.emit({"type": "app_uninstalled"})

    assert "refuses SLACK_BOT_TOKEN" in await adapter.problem()


def manifest(*arguments):
    app = typer.Typer()
    app.command()(manifest_slack)
    return CliRunner().invoke(app, arguments)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("slack", []),
        ("slack-no-agent", ["--no-agent"]),
        ("slack-http", ["--url", "https://sayso.example.com"]),
        ("slack-http-no-agent", ["--url", "https://sayso.example.com/slack/events/", "--no-agent"]),
    ],
)
def test_the_command_prints_each_shipped_manifest_and_its_link(name, arguments):
    result = manifest(*arguments)

    shipped = json.loads((files("manifest") / f"{name}.json").read_text())
    linked = parse_qs(urlsplit(result.stderr.split()[-1]).query)["manifest_json"][0]
    assert json.loads(result.stdout) == json.loads(linked) == shipped
    assert shipped["settings"]["socket_mode_enabled"] == ("http" not in name)
    assert ("agent_view" in shipped["features"]) == ("no-agent" not in name)


def test_the_manifest_asks_for_exactly_the_scopes_of_the_methods_and_events_in_use():
    kinds = ("channels", "groups", "mpim")
    needs = {
        "agents.sessions.setStatus agent_session_stopped": ["assistant:write"],
        "app_mention": ["app_mentions:read"],
        "apps.connections.open auth.test app_uninstalled tokens_revoked": [],
        "chat.appendStream chat.startStream chat.stopStream": ["chat:write"],
        "chat.delete chat.postEphemeral chat.postMessage chat.update": ["chat:write"],
        "conversations.history conversations.replies": [f"{kind}:history" for kind in (*kinds, "im")],
        "conversations.info conversations.members": [f"{kind}:read" for kind in kinds],
        "files.completeUploadExternal files.getUploadURLExternal": ["files:write"],
        "files.info": ["files:read"],
        "users.conversations member_joined_channel channel_left group_left": ["channels:read", "groups:read"],
        "usergroups.users.list": ["usergroups:read"],
        "users.info": ["users:read", "users:read.email"],
        **{f"message.{kind}": [f"{kind}:history"] for kind in (*kinds, "im")},
    }
    app, source = slack_manifest(), [each for each in files("adapters.slack").iterdir() if each.is_file()]
    methods = re.findall(
        r'"((?!slack\.)[a-z]+(?:\.[a-zA-Z]+)+)"', "".join(each.read_text() for each in source)
    )

    assert {*methods, *app["settings"]["event_subscriptions"]["bot_events"]} == {*" ".join(needs).split()}
    assert {*app["oauth_config"]["scopes"]["bot"]} == {scope for each in needs.values() for scope in each}


@pytest.mark.parametrize("arguments", [("--url", "http://e.test"), ("--url", "e.test"), ("--name", "n" * 36)])
def test_the_command_refuses_what_slack_would(arguments):
    result = manifest(*arguments)

    assert (result.exit_code, result.stdout) == (2, "")
    assert "it takes" in result.stderr
