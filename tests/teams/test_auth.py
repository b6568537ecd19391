"""Only Teams, for our app and from our tenant, gets in."""

import asyncio
import json
import time

import jwt
import pytest

from tests.fakes.teams import APP_ID
from tests.fakes.teams.identity import ISSUER, OTHER_TENANT
from tests.harness.waiting import until

HOUR = 3600


async def assert_refused(running, status, *, token=None, **changes):
    """Returns the place, the marker and a good copy of the refused message."""
    teams, place, marker = running.teams, running.teams.place(direct=True), running.script("Hello.")
    activity = teams.message(place, marker)
    forged = {
        key: value for key, value in (activity | {"text": f"{marker} forged"} | changes).items() if value
    }
    assert await teams.deliver(forged, token=token) == (status, None)
    assert teams.called("member", "typing", "post", "start", where=place.conversation) == []
    return place, marker, activity


async def test_a_refused_message_leaves_no_trace(running):
    place, marker, activity = await assert_refused(running, 401, token="")
    await running.teams.send(activity)
    await running.teams.answer(place)
    (request,) = running.model.asked(marker)
    assert "forged" not in request.context_text


@pytest.mark.parametrize(
    "changes",
    [
        {"signed_with": "stolen"},
        {"iss": "https://sts.windows.net/d6d49420-f39b-4df7-a1dc-d59a935871db/"},
        {"iss": "https://api.botframework"},
        {"iss": None},
        {"aud": "another-app"},
        {"aud": None},
        {"exp": None},
        {"exp": 1},
        {"nbf": 2**33},
        {"serviceurl": None},
        {"serviceurl": "http://127.0.0.1:1/"},
        {"serviceurl": None, "serviceUrl": "wrong case"},
    ],
    ids=str,
)
async def test_a_wrong_token_is_refused(running, changes):
    await assert_refused(
        running, 401, token=running.teams.identity.sign(running.teams.service_url, **changes)
    )


@pytest.mark.parametrize("algorithm", ["none", "HS256"])
async def test_another_algorithm_is_refused(running, algorithm):
    claims = {
        "iss": ISSUER,
        "aud": APP_ID,
        "exp": time.time() + HOUR,
        "serviceurl": running.teams.service_url,
    }
    token = jwt.encode(claims, None if algorithm == "none" else "s" * 32, algorithm, headers={"kid": "key-1"})
    await assert_refused(running, 401, token=token)


@pytest.mark.parametrize("token", ["", "x", "a.b.c", "e30.e30.e30", "W10.e30.e30", "한글"])
async def test_a_malformed_token_is_refused(running, token):
    await assert_refused(running, 401, token=token)


@pytest.mark.parametrize(("late", "status"), [(200, 200), (400, 401)])
async def test_clocks_may_differ_by_five_minutes(running, late, status):
    teams = running.teams
    token = teams.identity.sign(teams.service_url, exp=int(time.time()) - late, nbf=None)
    assert await teams.deliver(teams.activity(teams.place(), "typing"), token=token) == (status, None)


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({"serviceUrl": None}, 401),
        ({"channelId": "webchat"}, 401),
        ({"channelId": None}, 401),
        ({"channelData": {"tenant": {"id": OTHER_TENANT}}}, 403),
        ({"channelData": None}, 403),
        ({"conversation": None}, 400),
        ({"entities": "many"}, 400),
        ({"text": "x" * 1_100_000}, 413),
    ],
    ids=lambda value: str(value)[:40],
)
async def test_a_wrong_body_is_refused(running, changes, status):
    await assert_refused(
        running, status, token=running.teams.identity.sign(running.teams.service_url), **changes
    )


async def test_a_signed_service_url_must_be_listed_too(running):
    await assert_refused(running, 403, serviceUrl=running.teams.service_url.replace("127.0.0.1", "localhost"))


@pytest.mark.parametrize(
    "body", [b"", b"\xff", b"[]", b"[" * 100_000, json.dumps({"from": 1}).encode()], ids=len
)
async def test_a_body_that_is_no_activity_is_refused(running, body):
    teams = running.teams
    headers = {"Authorization": f"Bearer {teams.identity.sign(teams.service_url)}"}
    async with teams.http.post(teams.bot_url, data=body, headers=headers) as response:
        assert response.status == 400


async def test_keys_rotate_and_unknown_ones_do_not_hammer_the_key_server(running):
    teams, identity = running.teams, running.teams.identity
    activity, fetched = teams.activity(teams.place(), "typing"), len(teams.called("keys"))

    async def status(kid, signed_with="key-2"):
        token = identity.sign(teams.service_url, kid=kid, signed_with=signed_with)
        return (await teams.deliver(activity, token=token))[0]

    identity.published = {"webchat-only": ["webchat"], "unendorsed": [], "key-2": ["msteams"]}
    assert await asyncio.gather(*(status("key-2") for _ in range(5))) == [200] * 5
    assert len(teams.called("keys")) == fetched + 1
    assert await status("key-1", "key-1") == 401
    assert await status("webchat-only", "webchat-only") == 401
    assert await status("unendorsed", "unendorsed") == 200
    assert await asyncio.gather(*(status(f"unknown-{n}") for n in range(20))) == [401] * 20
    assert len(teams.called("keys")) <= fetched + 2


async def test_a_slow_key_server_holds_up_nobody_else(fresh):
    teams = fresh.teams
    fault = teams.fail("keys", how="hang")
    token = teams.identity.sign(teams.service_url, kid="key-2")
    waiting = asyncio.create_task(teams.deliver(teams.activity(teams.place(), "typing"), token=token))
    await until(lambda: fault.hits)
    await fresh.hear()
    assert not waiting.done()
    teams.heal()
    assert await waiting == (503, None)


async def test_only_verified_traffic_is_remembered(fresh):
    teams, place = fresh.teams, fresh.teams.place(direct=True)
    await teams.deliver(teams.message(place, "hi", channelId="webchat"))
    await teams.deliver(teams.activity(place, "installationUpdate", action="add"), token="")
    assert (fresh.parts.memory.writes, fresh.door.moves, fresh.door.messages) == (0, [], [])
