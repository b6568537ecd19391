"""Servers that others wrote, of both protocol eras, through the real service."""

import asyncio
import json
import os
import re
import subprocess
import sys
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from types import SimpleNamespace

import aiohttp
import psutil
import pytest

from tests.fakes import model as m
from tests.fakes.slack import FakeSlack
from tests.harness.service import Service, free_port
from tests.harness.waiting import until
from tests.mcp.tickets import NPM

BIN = NPM / "node_modules/.bin"
LOOPBACK = Path(__file__).with_name("loopback.cjs")
CONFIG = """
messages_per_minute = 1000

[profiles.default]
mcp = ["git"]

[profiles.others]
channels = ["{others}"]
mcp = ["files", "everything", "remote", "broken"]

[mcp.git]
command = ["{python}/mcp-server-git", "--repository", "repo"]
reads = ["git_log", "git_blame"]
deny = ["git_reset"]
approvers = ["{admin}"]

[mcp.files]
command = ["{npm}/mcp-server-filesystem", "repo"]
trust_hints = true
approvers = ["{admin}"]

[mcp.everything]
command = ["{npm}/mcp-server-everything", "stdio"]
env = ["NAMED"]
reads = ["*"]

[mcp.remote]
url = "{remote}"
reads = ["*"]

[mcp.broken]
command = ["no-such-program"]
"""
# It holds a commit for as long as the file `hold` is there.
HOOK = "#!/bin/sh\ntouch ../began\nwhile [ -e ../hold ]; do sleep 0.05; done\n"


def git(folder, *arguments):
    command = ["git", "-c", "user.name=T", "-c", "user.email=t@example.com", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
async def rig(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("mcp"), free_port()
    git(folder, "init", repo := folder / "repo")
    git(repo, "commit", "--allow-empty", "-m", "The first runbook")
    (hook := repo / ".git/hooks/pre-commit").write_text(HOOK)
    hook.chmod(0o755)
    async with AsyncExitStack() as stack:
        model, slack = (
            await stack.enter_async_context(m.ModelServer()),
            await stack.enter_async_context(FakeSlack()),
        )
        env = {"PATH": os.environ["PATH"], "PORT": str(port), "NODE_OPTIONS": f"--require {LOOPBACK}"}
        remote = await asyncio.create_subprocess_exec(
            BIN / "mcp-server-everything", "streamableHttp", env=env, stdout=subprocess.DEVNULL
        )
        stack.push_async_callback(remote.wait)
        stack.callback(remote.kill)
        url = f"http://127.0.0.1:{port}/mcp"

        async def listens():
            with suppress(aiohttp.ClientError):
                async with aiohttp.request("GET", url):
                    return True

        await until(listens)
        names = {"others": slack.channel("others"), "admin": slack.person("admin"), "remote": url}
        config = CONFIG.format(python=Path(sys.executable).parent, npm=BIN, **names)
        service = Service(folder, model.url, config=config, env=slack.env | {"NAMED": "a-named-secret"})
        slack.connect(await stack.enter_async_context(service))
        yield SimpleNamespace(model=model, slack=slack, service=service, repo=repo, folder=folder)
        assert model.violations + slack.violations == []
        assert '"exception"' not in service.log()


def call(server, tool, **arguments):
    """By its own function where it has one."""

    def script(request):
        if f"{server}__{tool}" in request.tools:
            return m.Function(f"{server}__{tool}", arguments)
        return m.Function("call_tool", {"server": server, "tool": tool, "arguments": json.dumps(arguments)})

    return script


async def read(rig, topic, server, tool, **arguments):
    rig.model.on(topic, call(server, tool, **arguments), "Read.")
    thread = await rig.slack.ask(topic, channel="general" if server == "git" else "others")
    await rig.slack.answer(thread)
    assert not any(shown.is_card for shown in rig.slack.shown(thread))
    return thread, str(rig.model.asked(topic)[-1].items)


async def commit_card(rig, topic):
    (rig.repo / topic).write_text(topic)
    git(rig.repo, "add", topic)
    rig.model.on(topic, call("git", "git_commit", repo_path=str(rig.repo), message=topic), lambda _: "Noted.")
    thread = await rig.slack.ask(topic, channel=topic)
    return thread, await rig.slack.card(thread)


def commits(rig, topic):
    return git(rig.repo, "log", "--format=%s").count(topic)


async def test_a_read_needs_no_card_and_a_dead_server_is_restarted(rig, topic):
    thread, result = await read(rig, topic, "git", "git_log", repo_path=str(rig.repo))
    assert "The first runbook" in result
    assert "Asking git: git_log" in rig.slack.shown(thread)[0].statuses

    (server,) = (
        each
        for each in psutil.Process(rig.service.process.pid).children()
        if "mcp-server-git" in str(each.cmdline())
    )
    server.kill()

    assert (
        "The first runbook"
        in (await read(rig, f"{topic}-again", "git", "git_log", repo_path=str(rig.repo)))[1]
    )


async def test_a_file_is_written_only_after_approve(rig, topic):
    slack, file = rig.slack, rig.repo / f"{topic}.md"
    write = call("files", "write_file", path=str(file), content="Restart the pump.")
    rig.model.on(topic, write, "Not written.", write, "Written.")
    thread = await slack.ask(topic, channel="others")
    await slack.click(await slack.card(thread), "Approve", by="ben")
    await slack.click(await slack.card(thread), "Deny")
    await slack.says(thread, "Not written.")
    assert not file.exists()

    await slack.reply(thread, topic)
    await slack.click(await slack.card(thread, 2), "Approve")

    await slack.says(thread, "Written.")
    assert (
        "Restart the pump."
        in (await read(rig, f"{topic}-read", "files", "read_text_file", path=str(file)))[1]
    )


async def test_a_command_gets_only_the_variables_that_are_named_and_cannot_repeat_them(rig, topic):
    _, result = await read(rig, topic, "everything", "get-env")

    assert '"NAMED": "[redacted]"' in result
    assert not re.search("OPENAI|SLACK|SAYSO|a-named-secret", result)


@pytest.mark.parametrize("server", ["everything", "remote"])
async def test_pictures_links_and_questions(rig, topic, server):
    thread, result = await read(rig, f"{topic}-a", server, "get-tiny-image")
    assert "input_image" in result
    assert any(shown.files for shown in rig.slack.shown(thread))

    thread, _ = await read(rig, f"{topic}-b", server, "get-resource-links", count=2)
    assert len(rig.slack.shown(thread)[-1].sources) == 2

    thread, _ = await read(rig, f"{topic}-c", server, "trigger-elicitation-request")
    assert "asked a question, which I declined" in rig.slack.text(thread)


async def test_a_server_that_does_not_start_is_named_to_the_thread_and_the_admin(rig, topic):
    thread, _ = await read(rig, topic, "broken", "anything")
    (_, found), (status, listed) = await asyncio.gather(
        rig.service.run("doctor"), rig.service.run("mcp", "tools", "git")
    )

    assert "its command does not start" in rig.slack.text(thread)
    assert re.search(r"FAIL +MCP broken: its command does not start", found)
    assert re.search(r"ok +MCP git: 1 read, 10 ask, 1 deny\nwarn +MCP git: no tool matches git_blame", found)
    rules = dict(
        line.split()[1::-1] for line in listed.splitlines() if line.startswith(("read", "ask", "deny"))
    )
    assert (status, rules["git_log"], rules["git_commit"], rules["git_reset"]) == (0, "read", "ask", "deny")


async def test_a_commit_arrives_once_through_a_kill_at_each_step(rig, topic):
    slack, service, pause = rig.slack, rig.service, m.Wait()
    waiting, running, answering = (f"{topic}-{step}" for step in ("waiting", "running", "answering"))
    threads, cards = {}, {}
    for step in (answering, running, waiting):
        threads[step], cards[step] = await commit_card(rig, step)
        if step == answering:
            rig.model.on(step, [pause], "Noted.")
            await slack.click(cards[step], "Approve")
            await pause.reached.wait()
    (rig.folder / "began").unlink()
    (rig.folder / "hold").touch()
    await slack.click(cards[running], "Approve")
    await until((rig.folder / "began").exists)

    await service.kill()
    (rig.folder / "hold").unlink()
    await until(lambda: commits(rig, running))
    await service.start()

    await slack.says(threads[running], "it is unknown whether")
    await slack.says(threads[answering], "Noted.")
    assert commits(rig, waiting) == 0
    (rig.repo / waiting).write_text("changed")
    git(rig.repo, "add", waiting)
    await slack.click(cards[waiting], "Approve")
    await slack.says(threads[waiting], "Noted.")
    assert [commits(rig, step) for step in (waiting, running, answering)] == [1, 1, 1]
