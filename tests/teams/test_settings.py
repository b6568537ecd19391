"""Settings, start-up, readiness and the doctor's checks."""

import asyncio

import pytest

from adapters.base import StartError
from tests.fakes.teams import APP_ID, PASSWORD, TENANT
from tests.harness.waiting import until
from tests.teams.local import local_teams, settings_from

APP = {"TEAMS_APP_ID": APP_ID, "TEAMS_APP_PASSWORD": PASSWORD, "TEAMS_TENANT_ID": TENANT}
ANONYMOUS = {"TEAMS_APP_ID": "", "TEAMS_ALLOW_ANONYMOUS": "1", "SAYSO_HOST": "127.0.0.1"}


@pytest.fixture
def hasty(monkeypatch):
    for name in "adapter.RECOVER_SECONDS", "adapter.WATCH_SECONDS", "token.PAUSE_SECONDS":
        monkeypatch.setattr(f"adapters.teams.{name}", 0.02)


def test_no_app_id_means_off():
    assert settings_from(APP).enabled
    assert not settings_from({}).enabled
    assert not settings_from(APP | {"TEAMS_APP_ID": ""}).enabled


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"TEAMS_APP_PASSWORD": ""}, "TEAMS_APP_PASSWORD"),
        ({"TEAMS_MANAGED_IDENTITY": "1"}, "Set one of"),
        ({"TEAMS_TENANT_ID": ""}, "TEAMS_TENANT_ID"),
        ({"TEAMS_TENANT_ID": "example.onmicrosoft.com"}, "TEAMS_TENANT_ID"),
        ({"TEAMS_TOKEN_URL": "http://login.example.com/token"}, "TEAMS_TOKEN_URL"),
        ({"TEAMS_SERVICE_HOSTS": "https://smba.example.com/teams"}, "host:port"),
        ({"TEAMS_SERVICE_URL": "https://elsewhere.example.com/"}, "TEAMS_SERVICE_URL"),
        ({"TEAMS_CHANNEL_BUDGET": "0/1"}, "calls/seconds"),
        ({"TEAMS_TEXT_FORMAT": "html"}, "extendedmarkdown"),
        (ANONYMOUS | {"SAYSO_HOST": "0.0.0.0"}, "TEAMS_ALLOW_ANONYMOUS"),
        (ANONYMOUS | {"SAYSO_HOST": ""}, "TEAMS_ALLOW_ANONYMOUS"),
        (ANONYMOUS | {"TEAMS_APP_ID": APP_ID}, "TEAMS_ALLOW_ANONYMOUS"),
    ],
)
def test_a_wrong_setting_is_named(change, named):
    with pytest.raises(ValueError, match=named) as raised:
        settings_from(APP | change)
    assert PASSWORD not in str(raised.value)


@pytest.mark.parametrize(
    ("address", "service", "files"),
    [
        ("https://smba.trafficmanager.net/amer/", True, True),
        ("https://SMBA.trafficmanager.net:443/emea", True, True),
        ("https://smba.trafficmanager.net:8443/", False, True),
        ("http://smba.trafficmanager.net/", False, False),
        ("https://other.trafficmanager.net/", False, False),
        ("https://smba.trafficmanager.net.example.com/", False, False),
        ("https://smba.trafficmanager.net@example.com/", False, False),
        ("https://example-my.sharepoint.com/a", False, True),
        ("https://notsharepoint.com/a", False, False),
        ("https://[", False, False),
        ("", False, False),
    ],
)
def test_only_listed_hosts_count(address, service, files):
    settings = settings_from(APP)
    assert (settings.is_service(address), settings.holds_files(address)) == (service, files)


async def test_the_anonymous_flag_serves_only_local_programs(tmp_path):
    async with local_teams(tmp_path, env=ANONYMOUS) as local:
        teams = local.teams
        activity = teams.message(teams.place(direct=True), "hi", by="testbot")
        for header in "X-Forwarded-For", "Origin":
            async with teams.http.post(teams.bot_url, json=activity, headers={header: "x"}) as response:
                assert response.status == 401
        assert await teams.deliver(activity, token="") == (200, None)
        assert len(local.door.messages) == 1 and teams.calls == []
        assert [check.ok for check in await local.adapter.checks()] == [False]


async def test_a_wrong_secret_stops_the_start_and_fails_the_check(local):
    adapter = local.another(TEAMS_APP_PASSWORD="the-secret-id")
    with pytest.raises(StartError, match=r"AADSTS7000215.*TEAMS_APP_PASSWORD"):
        await adapter.start(local.door)
    credentials, keys, *_ = await adapter.checks()
    assert not credentials.ok and "TEAMS_APP_PASSWORD" in credentials.remedy and keys.ok


async def test_the_checks_know_of_traffic_without_a_start(fresh):
    assert [check.ok for check in await fresh.another().checks()] == [True, True, False, True]
    await fresh.teams.deliver(fresh.teams.message(fresh.teams.place(), "hi"), token="forged")
    assert not (await fresh.another().checks())[2].ok
    await fresh.hear()
    assert (await fresh.another().checks())[2].detail.startswith("last at 20")


@pytest.mark.parametrize(("route", "problem"), [("token", "no access token"), ("keys", "no signing keys")])
async def test_an_outage_at_the_start_mends_itself(tmp_path, hasty, route, problem):
    async with local_teams(tmp_path, start=False) as local:
        local.teams.fail(route, times=None)
        await local.adapter.start(local.door)
        assert problem in await local.adapter.problem()
        assert local.teams.called(route)
        local.teams.heal()

        async def mended():
            return await local.adapter.problem() is None

        await until(mended)
        await local.hear()


async def test_one_token_serves_all_calls_and_a_revoked_one_is_replaced(fresh):
    teams, channel = fresh.teams, fresh.teams.channel("general")
    await asyncio.gather(*(fresh.adapter.open_thread(channel, "a") for _ in range(5)))
    assert len(teams.called("token")) == 1
    teams.identity.issued.clear()
    await asyncio.gather(*(fresh.adapter.open_thread(channel, "b") for _ in range(5)))
    assert (len(teams.called("token")), len(teams.threads("general"))) == (2, 10)


async def test_the_token_is_renewed_ahead_and_a_revoked_secret_shows(tmp_path, hasty):
    async with local_teams(tmp_path, start=False) as local:
        local.teams.identity.token_seconds = 0.4
        await local.adapter.start(local.door)
        await until(lambda: len(local.teams.called("token")) > 1)
        local.teams.identity.password = "rotated"

        async def refused():
            return "AADSTS7000215" in (await local.adapter.problem() or "")

        await until(refused)


async def test_keys_are_refreshed_when_old_and_kept_when_that_fails(tmp_path, hasty, monkeypatch):
    monkeypatch.setattr("adapters.teams.auth.KEYS_MAX_AGE", 0)
    async with local_teams(tmp_path) as local:
        teams = local.teams
        activity, old = teams.message(teams.place(), "hi"), teams.identity.sign(teams.service_url)
        fault = teams.fail("keys", times=None)
        await until(lambda: fault.hits > 1)
        assert await teams.deliver(activity, token=old) == (200, None)
        assert await local.adapter.problem() is None
        # With the key server down, a key that we lack may be a good one.
        assert await teams.deliver(activity, token=teams.identity.sign(teams.service_url, kid="key-2")) == (
            503,
            None,
        )

        teams.identity.published = {"key-2": []}
        teams.heal()

        async def withdrawn():
            return await teams.deliver(activity, token=old) == (401, None)

        await until(withdrawn)


async def test_a_closed_adapter_takes_nothing_and_still_writes(fresh):
    await fresh.adapter.close()
    assert await fresh.teams.deliver(fresh.teams.message(fresh.teams.place(), "hi")) == (503, None)
    await fresh.adapter.open_thread(fresh.teams.channel("general"), "Still here")
    assert fresh.teams.text(fresh.teams.threads("general")[0]) == "Still here"
