"""The real service and `doctor`, with an account that keeps nothing and with servers that ignore things."""

import json

import aiohttp
import pytest

from tests.automations.conftest import QUIET, SECRET, WEBHOOK, automation, opened, table
from tests.contract.site import leave_site, send_note
from tests.fakes import model as m
from tests.fakes.slack import FakeSlack
from tests.harness.service import Service, free_port

FREE = "prices.own = { input = 0, output = 0 }\n"
NO_KEY = {"HOOK_SECRET": SECRET}


async def test_a_write_is_approved_across_a_kill_with_nothing_at_the_provider(tmp_path):
    async with m.ModelServer(zero_retention=True) as model, FakeSlack() as slack, leave_site() as site:
        config = "api.store = false\nprofiles.default.sites = ['hr']\n" + site.config([slack.person("admin")])
        async with Service(tmp_path, model.url, config=config, env=slack.env) as service:
            slack.connect(service)
            cut = [m.Say("It is ", more=True), wait := m.Wait()]
            model.on(
                "file-it", [m.Reasoning(), send_note("Trip")], cut, "It is filed.", "You asked for a trip."
            )
            thread = await slack.ask("file-it")
            await slack.click(await slack.card(thread), "Approve")
            await wait.reached.wait()
            await service.kill()
            await service.start()
            await slack.says(thread, "It is filed.")
            await slack.reply(thread, "What was it?")
            await slack.says(thread, "You asked for a trip.")
            code, output = await service.run("doctor")

    first, _, again, last = model.asked("file-it")
    assert (again.previous, last.previous, site.notes) == (first.id, again.id, ["Trip"])
    assert last.body["input"][1] == first.response["output"][0]
    assert (code, "previous_response_id" in output) == (0, False), output
    assert not any(request.body["store"] for request in model.requests)
    assert model.violations + slack.violations == []


GOOD = json.dumps({"all_clear": False, "severity": "grave", "affected_hosts": []})


@pytest.fixture(scope="module")
async def fire(tmp_path_factory):
    """Fires an automation with a schema at a server that ignores schemas. The provider has no key."""
    async with m.ModelServer(key="") as own, FakeSlack() as slack:
        own.ignored.add("text")
        config = "profiles.default.model = 'own'\n" + table("models.own", url=own.url)
        config += "".join(
            automation(slack, name, **WEBHOOK, **QUIET) for name in ("fenced", "mended", "wrong")
        )
        async with Service(
            tmp_path_factory.mktemp("own"), None, config=config, env=slack.env | NO_KEY
        ) as service:
            slack.connect(service)

            async def fire(name, *script):
                own.on(f'"{name}"', *script)
                headers = {"Authorization": f"Bearer {SECRET}"}
                async with aiohttp.request("POST", f"{service.url}/hooks/{name}", json={}, headers=headers):
                    thread = await opened(slack, name)
                await slack.answer(thread)
                assert own.violations == []
                return slack.text(thread), own.asked(f'"{name}"')

            yield fire


async def test_a_schema_is_asked_for_in_words(fire):
    text, (request,) = await fire("fenced", f"```json\n{GOOD}\n```")

    assert '"affected_hosts"' in request.text
    assert "**How bad:** grave" in text


async def test_a_result_off_its_schema_gets_a_second_try_that_names_the_fault(fire):
    text, (_, second) = await fire(
        "mended", '{"all_clear": false, "severity": 3, "affected_hosts": []}', GOOD
    )

    assert "$.severity: 3 is not of type 'string'" in second.text
    assert (text.count("How bad"), "grave" in text) == (1, True)


async def test_a_result_that_stays_off_its_schema_is_never_taken_for_all_clear(fire):
    text, requests = await fire("wrong", lambda _: '{"all_clear": true}')

    assert len(requests) == 2
    assert "does not match the schema" in text
    assert '"all_clear": true' in text


async def test_doctor_finds_what_a_server_takes_and_ignores(tmp_path):
    async with m.ModelServer() as provider, m.ModelServer(key="") as own:
        provider.ignored |= {"previous_response_id", "web_search"}
        own.ignored |= {"function", "computer", "text"}
        own.refuse_feature("input_image")
        config = FREE + table("profiles.hr", model="own", fallback="gone")
        config += table("models.own", url=own.url, supports=["computer", "json_schema"])
        config += table("models.gone", url=f"http://127.0.0.1:{free_port()}/v1")
        code, output = await Service(tmp_path, provider.url, config=config).run("doctor")

    assert code == 1
    for line in (
        "warn  Model gpt-6.2-sol: previous_response_id: ignored",
        "FAIL  Model gpt-6.2-sol: web_search: ignored",
        "FAIL  Model own: function: ignored",
        "FAIL  Model own: computer: ignored",
        "FAIL  Model own: json_schema: ignored",
        'ok    Model own: web_search: works; to use it, add "web_search" to models.own.supports',
        "ok    Model own: input_image: refused, and not used",
        "Set models.own.context_tokens",
        "Check models.gone.url",
    ):
        assert line in output


async def test_a_missing_key_stops_start_up_and_is_named(tmp_path):
    config = "profiles.default.model = 'own'\n" + table(
        "models.own", url="http://127.0.0.1:9", key_env="OWN_KEY"
    )
    code, output = await Service(tmp_path, None, config=config).run("serve")

    assert (code, "models.own.key_env: set OWN_KEY" in output) == (2, True)
