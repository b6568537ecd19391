"""The thread hears why a site did not open."""

from typing import get_args

import pytest

from sandbox.wire import Cause, Result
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
