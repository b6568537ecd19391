from tests.contract.site import leave_site
from tests.fakes.model import ModelServer
from tests.fakes.slack import FakeSlack
from tests.fakes.teams import FakeTeams
from tests.harness.service import Service, free_port


async def test_a_sound_set_up_passes(tmp_path):
    async with ModelServer() as model, FakeSlack() as slack, leave_site() as site:
        model.refuse_feature("compaction_trigger")
        config = f"""
        admins = ["{slack.channel("ops")}", "{slack.person("admin")}"]
        [profiles.it]
        channels = ["{slack.channel("it")}"]
        sites = ["hr"]
        knowledge = ["handbook"]
        [knowledge.handbook]
        vector_store = "{model.library.add_store({"a.md": "Hello"})}"
        {site.config([slack.person("admin")])}
        """
        code, output = await Service(tmp_path, model.url, config=config, env=slack.env).run("doctor")

    assert code == 0, output
    for words in (
        "ok    Database: sqlite",
        "takes the key, and answers",
        "takes additional_tools, allowed_tools, configuration_update",
        "refuses compaction_trigger,",
        "Knowledge handbook: documents: 1",
        "Slack scopes: all granted",
        "Site hr: approvers in slack: 1",
        "the bot is in #ops",
        "Sandbox: isolation: ",
        f"Site hr: opens {site.origin}/",
    ):
        assert words in output
    assert ("All is well." in output) == ("Chromium runs" not in output)
    assert any("file_search" in request.tools for request in model.requests)
    assert model.violations == slack.violations == []


async def test_each_fault_is_named_with_its_remedy(tmp_path):
    async with ModelServer() as model, FakeSlack() as slack, FakeTeams() as teams:
        model.unknown_models.add("typo")
        slack.make_private("board", ["ana"])
        (tmp_path / "docs").mkdir()
        slack.workspace.channel("alerts").error = "not_in_channel"
        config = f"""
        cap.daily = 10
        [profiles.default]
        model = "our-deployment"
        sites = ["hr"]
        [profiles.board]
        channels = ["{slack.channel("board")}"]
        model = "typo"
        [knowledge.docs]
        path = "docs"
        [knowledge.gone]
        vector_store = "vs_gone"
        [sites.hr]
        origins = ["http://127.0.0.1:{free_port()}"]
        approvers = ["{slack.person("admin")}"]
        approvals_required = 2
        [sites.crm]
        origins = ["http://127.0.0.1:{free_port()}"]
        approval_channels = ["slack:C0TYPO", "{teams.channel("unheard")}"]
        [automations.alerts]
        channel = "{slack.channel("alerts")}"
        prompt = "Explain."
        webhook_secret_env = "ALERTS_SECRET"
        """
        env = slack.env | teams.env | {"TEAMS_APP_PASSWORD": "hunter2"}
        code, output = await Service(tmp_path, model.url, config=config, env=env).run("doctor")

    faults = [line for line in output.replace("\n      ", " ").splitlines() if line.startswith("FAIL")]
    assert code == 1
    for name, remedy in {
        "Model typo": "deployment's name",
        "Model our-deployment: price": '[prices."our-deployment"]',
        "Knowledge docs": "sayso knowledge sync docs",
        "Knowledge gone": "vector_store",
        "Teams": "TEAMS_APP_PASSWORD",
        "approvers in teams": "sites.hr.approvers",
        "Site hr: cannot be reached": "origins",
        "Caps: nobody": "admins",
        "the bot is not in #alerts": "/invite",
        "slack:C0TYPO: it does not exist": "Check the id",
        "Teams has never told the bot of it": "add the app",
        "Automations": "ALERTS_SECRET",
    }.items():
        assert any(name in fault and remedy in fault for fault in faults), (name, output)
    assert "hunter2" not in output


async def test_the_model_is_tried_as_turns_use_it(tmp_path):
    async with ModelServer() as model, leave_site() as site:
        config = f"""
        profiles.default = {{ sites = ["hr"], knowledge = ["handbook"] }}
        knowledge.handbook.vector_store = "{model.library.add_store({"a.md": "Hello"})}"
        {site.config([])}
        """
        # No sandbox listens there, which spares this test a browser.
        env = {"SAYSO_SANDBOX_URL": f"http://127.0.0.1:{free_port()}", "SAYSO_SANDBOX_TOKEN": "none"}
        _, output = await Service(tmp_path, model.url, config=config, env=env).run("doctor")

    first, follow_up = [request for request in model.requests if {"computer", "goto"} <= {*request.declared}]
    assert {"computer", "file_search", "web_search"} <= set(first.tools)
    assert (follow_up.previous, set(follow_up.tools)) == (first.id, {"file_search", "web_search"})
    assert "compaction_trigger" in output
    assert "refuses" not in output
    assert not any(model.stored(request.id) for request in model.requests)
    assert model.violations == []


async def test_an_account_that_refuses_every_follow_up_is_told_the_setting_in_the_servers_words(tmp_path):
    async with ModelServer() as model:
        model.refuse_feature("previous_response_id")
        code, output = await Service(tmp_path, model.url).run("doctor")

    assert code == 0
    assert "store = false under [api]" in output
    assert "param previous_response_id, request id req_" in output
    assert "Unknown parameter: 'previous_response_id'." in output
