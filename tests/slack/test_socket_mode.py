"""Through the running service: Socket Mode behind a proxy with a private CA, at Slack's real rate tiers."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from tests.fakes import model as m
from tests.fakes.slack import FakeSlack
from tests.harness.network import private_tls, proxy
from tests.harness.service import Service
from tests.harness.waiting import until


@pytest.fixture(scope="module")
async def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("socket")
    tls, ca_file = private_tls(folder)
    async with AsyncExitStack() as stack:
        model = await stack.enter_async_context(m.ModelServer())
        slack = await stack.enter_async_context(FakeSlack(socket_mode=True, rate_tiers=True, tls=tls))
        proxy_url, proxy_ports = await stack.enter_async_context(proxy())
        env = {
            "HTTPS_PROXY": proxy_url,
            "SAYSO_CA_FILE": str(ca_file),
            "SLACK_STREAMING": "direct",
            "SLACK_STREAM_SECONDS": "1",
        }
        service = await stack.enter_async_context(Service(folder, model.url, env=slack.env | env))
        yield slack, model, service
        assert slack.violations + model.violations == []
        assert slack.client_ports <= proxy_ports


async def test_a_stream_rolls_over_before_it_expires_with_its_task_settled_and_reopened(running):
    slack, model, _ = running
    wait = m.Wait()
    model.on(
        "slow-search", [m.Say("Looking.", phase="commentary"), m.WebSearch("x", during=wait), m.Say("Found.")]
    )
    thread = await slack.ask("slow-search", direct=True, files=[("a.txt", b"through the proxy")])

    def tasks():
        return [[task["status"] for task in message.tasks.values()] for message in slack.sent(thread)]

    await slack.wait(thread, lambda: tasks()[-2:] == [["complete"], ["in_progress"]])
    assert slack.status(thread) == "processing"
    wait.release()

    await slack.answer(thread)
    assert slack.text(thread).count("Found.") == 1
    assert "through the proxy" in model.asked("slow-search")[0].text
    assert {call.outcome for call in slack.called("chat.", thread)} == {"ok"}


async def test_a_burst_in_channels_is_answered_exactly_by_edits_and_never_throttled(running):
    slack, model, _ = running
    answers = [f"Answer {number} is complete." for number in range(16)]
    for number, answer in enumerate(answers):
        model.on(f"burst-{number:02}", m.Say(answer, size=6, pace=0.1))

    threads = await asyncio.gather(
        *(slack.ask(f"burst-{n:02}", by=f"p{n}", channel=f"c{n % 8}") for n in range(len(answers)))
    )

    for thread in threads:
        await slack.answer(thread)
    assert [slack.text(thread) for thread in threads] == answers
    assert not any(message.stream for thread in threads for message in slack.sent(thread))
    assert [call.method for call in slack.calls if call.outcome == 429] == []


async def test_it_is_not_ready_while_the_socket_is_down_or_the_token_is_revoked(running):
    slack, _, service = running

    async def unready():
        return not await service.ready()

    with slack.fail("apps.connections.open", 503, times=None):
        await slack.drop_sockets()
        await until(unready)
    await until(service.ready)

    slack.revoked = True
    await slack.emit({"type": "tokens_revoked", "tokens": {"bot": ["U0SAYSO"]}})
    await until(unready)
    slack.revoked = False
    await until(service.ready)

    await slack.answer(await slack.ask("Back again?", direct=True))
