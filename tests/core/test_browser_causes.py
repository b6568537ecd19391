"""The thread hears why a site did not open."""

from typing import get_args

import pytest

from sandbox.wire import SOCKET, Cause, GateEntry, Result
from tests.core.scene import (
    LOOK,
    chained_only,  # noqa: F401 - a fixture
)
from tests.fakes import model as m

WORDS = {
    "http_auth": "HTTP authentication",
    "proxy_auth": "proxy wants a valid user and password",
    "proxy": "proxy is down",
    "certificate": "cannot trust its certificate",
    "client_certificate": "client certificate",
    "tls": "secure connection",
    "unknown_host": "host name",
    "redirects": "redirects without end",
}


@pytest.mark.parametrize("cause", [*get_args(Cause), "", "added_later"])
async def test_the_cause_is_said(scene, cause):
    scene.answer("act", Result(problem="unreachable", cause=cause))
    await scene.ask(LOOK, m.Say("Sorry."))
    assert WORDS.get(cause, "I cannot reach `hr`") in scene.text
    assert ("I cannot reach" in scene.text) == (cause not in WORDS)


async def test_the_thread_is_told_which_socket_was_refused(scene):
    entries = [
        GateEntry(method=SOCKET, origin="https://hr.example", path=path, verdict=verdict)
        for path, verdict in (("/ws/chat", "refused"), ("/ws/news", "read"))
    ]
    scene.answer("act", Result(gate=entries))
    await scene.ask(LOOK, m.Say("Seen."))
    assert ("`wss://hr.example/ws/chat`" in scene.text, "/ws/news" in scene.text) == (True, False)
