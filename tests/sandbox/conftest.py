import shutil

import pytest

from tests.harness.sandbox import Sandbox
from tests.sandbox.site import Pilot, Site

PASSWORD = "c0rrect h&rse"


@pytest.fixture(scope="package")
async def sandbox(tmp_path_factory):
    secrets = {"SAYSO_SECRET_PASSWORD": PASSWORD, "SAYSO_SECRET_WRONG": "not the password"}
    async with Sandbox(tmp_path_factory.mktemp("sandbox"), env=secrets) as running:
        yield running


@pytest.fixture(scope="package")
def without_bubblewrap(tmp_path_factory):
    """The settings of a host where only the proxy confines the browser."""
    folder = tmp_path_factory.mktemp("bin")
    for name in ("chromium", "chromium-browser"):
        if found := shutil.which(name):
            (folder / name).symlink_to(found)
    return {"PATH": str(folder)}


@pytest.fixture
async def site():
    async with Site() as running:
        yield running


@pytest.fixture(scope="package")
async def shared_pilot(sandbox):
    async with Site() as running:
        rules = {
            "origins": [running.origin, f"http://localhost:{running.port}"],
            "reads": [{"method": "POST", "path": "/search"}, {"path": "/graphql"}],
            "deny": [{"path": "/admin/*"}],
            "drop": [{"path": "/analytics"}],
            "autosaves": [{"path": "/draft"}],
        }
        async with Pilot(sandbox, running, **rules) as pilot:
            yield pilot


@pytest.fixture
async def pilot(shared_pilot):
    """A browser that is already running, since starting one costs more than most tests."""
    shared_pilot.site.arrivals.clear()
    yield shared_pilot
    await shared_pilot.goto("/")
    while shared_pilot.hold:
        await shared_pilot.drop()
        await shared_pilot.goto("/")
