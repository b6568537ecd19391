"""A site is a whole origin. A config that counts on a path to keep sites apart is refused, or warned of."""

import json

import pytest

from sayso.origins import cautions
from sayso.settings import SetupError, load_config
from tests.contract.site import leave_site
from tests.fakes.model import ModelServer
from tests.harness.service import Service


@pytest.fixture
def load(tmp_path):
    def load(help_desk, hr):
        (tmp_path / "sayso.toml").write_text(f"[sites.help]\n{help_desk}\n[sites.hr]\n{hr}", encoding="utf-8")
        return load_config(tmp_path / "sayso.toml")

    return load


def on(*origins):
    return f"origins = {list(origins)}\n"


def signs_in(app, provider, user="sayso"):
    steps = f"[{{ fill = '#user', value = '{user}' }}]"
    return f"{on(app)}login = {{ url = '{app}', origins = ['{provider}'], steps = {steps} }}\n"


@pytest.mark.parametrize(
    ("help_desk", "hr"),
    [
        (on("https://host/help/"), on("https://host/hr/")),
        (on("https://host"), on("https://host/hr")),
        (on("https://host/hr"), on("https://host/")),
        (on("https://host/hr"), on("https://host/hr/salaries")),
        (on("HTTPS://HOST:443/help"), on(" https://user:hunter2@host/hr")),
        (on("http://host:80/help"), on("http://host/hr")),
        (on("https://host.:8443/help"), on("https://host:8443/hr")),
        (on("https://인사.test/help"), on("https://xn--vf4b97j.test/hr")),
        (on("https://host/#/help"), on("https://host/#/hr")),
        (on("https://host/?app=help&key=hunter2"), on("https://host/?app=hr")),
        (on("https://help", "https://host/help"), on("https://hr", "https://host/hr")),
        (on("https://host/help"), on("https://host/help", "https://host/hr")),
        (signs_in("https://help", "https://host/sso"), on("https://host/hr")),
        (signs_in("https://help", "https://host"), on("https://host/hr")),
    ],
)
def test_sites_that_differ_only_by_a_path_are_refused(load, help_desk, hr):
    with pytest.raises(
        SetupError, match=r"sites\.help\..* and sites\.hr\..* differ only by a path"
    ) as refusal:
        load(help_desk, hr)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("help_desk", "hr", "warned"),
    [
        (on("https://host"), on("https://HOST:443/"), []),
        (on("https://help", "https://cdn"), on("https://hr", "https://cdn") + "users = ['slack:U1']", []),
        (
            signs_in("https://host", "https://sso"),
            signs_in("https://host", "https://sso", "hr") + "users = []",
            [],
        ),
        (on("https://host"), on("https://host") + "users = ['slack:U1']", ["sites.help and sites.hr"]),
        (
            on("https://help", "https://hr"),
            on("https://hr") + "approvers = ['slack:U1']",
            ["sites.help and sites.hr"],
        ),
        (
            on("https://host"),
            on("https://host") + "[profiles.hr]\nsites = ['hr']",
            ["sites.help and sites.hr"],
        ),
        (on("https://help"), on("https://hr/a", "https://hr/b"), ["sites.hr.origins"] * 2),
        (on("https://host/app"), on("https://host/app/"), ["sites.help.origins", "sites.hr.origins"]),
        (on("https://host/help"), on("https://host:8443/hr"), ["sites.help.origins", "sites.hr.origins"]),
        (
            signs_in("https://help", "https://sso/realms/help"),
            signs_in("https://hr", "https://sso/realms/hr"),
            ["sites.help.login.origins", "sites.hr.login.origins"],
        ),
        (
            on("https://help"),
            on("https://hr") + "reads = [{ origin = 'https://hr/search' }]",
            ["sites.hr.reads"],
        ),
    ],
)
def test_any_other_config_loads_with_a_warning_where_it_misleads(load, help_desk, hr, warned):
    assert [caution.key for caution in cautions(load(help_desk, hr))] == warned


async def test_a_lone_path_works_and_is_warned_of_at_start_up_and_by_doctor(tmp_path):
    async with ModelServer() as model, leave_site() as site:
        service = Service(tmp_path, model.url, config=f"[sites.hr]\n{on(site.origin + '/hr/')}")
        async with service:
            logged = [json.loads(line) for line in service.log().splitlines() if "is ignored" in line]
        code, output = await service.run("doctor")

    warning = f"sites.hr.origins: the path of {site.origin}/hr is ignored"
    assert [(line["level"], line["event"].startswith(warning)) for line in logged] == [("warning", True)]
    assert (code, f"warn  {warning}" in output, f'Write "{site.origin}"' in output) == (0, True, True), output
    assert f"Site hr: opens {site.origin}/" in output
    assert "All is well" not in output
