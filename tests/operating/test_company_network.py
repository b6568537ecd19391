"""The model and Teams behind a proxy, with a private CA. Slack and the sandbox have tests of their own."""

from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.fakes.model import ModelServer
from tests.fakes.teams import FakeTeams
from tests.harness.network import private_tls, proxy
from tests.harness.service import Service


async def test_azure_with_an_entra_token_through_a_proxy(tmp_path):
    tls, ca_file = private_tls(tmp_path)
    asked = []

    async def token(request):
        asked.append((request.transport.get_extra_info("peername")[1], dict(await request.post())))
        if asked[-1][1]["client_secret"] != "right":
            return web.json_response(
                {"error": "invalid_client", "error_description": "AADSTS7000215"}, status=401
            )
        return web.json_response({"access_token": "entra-token", "expires_in": 3600, "token_type": "Bearer"})

    entra = web.Application()
    entra.router.add_post("/tenant/oauth2/v2.0/token", token)
    authority = TestServer(entra)
    await authority.start_server(ssl=tls)
    async with (
        authority,
        ModelServer(key="entra-token", tls=tls) as model,
        FakeTeams(tls=tls) as teams,
        proxy() as (proxy_url, tunnels),
    ):
        env = teams.env | {
            "OPENAI_BASE_URL": model.url,
            "SAYSO_OPENAI_AUTH": "entra",
            "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
            "AZURE_AUTHORITY_HOST": f"https://127.0.0.1:{authority.port}",
            "AZURE_TENANT_ID": "tenant",
            "AZURE_CLIENT_ID": "client",
            "AZURE_CLIENT_SECRET": "right",
            "HTTPS_PROXY": proxy_url.removeprefix("http://"),
            "SAYSO_CA_FILE": str(ca_file),
        }
        model.on("hello", "From Azure.", "Again.")
        async with Service(
            tmp_path, None, config='profiles.default.model = "our-deployment"', env=env, forked=False
        ) as service:
            teams.connect(service)
            thread = await teams.ask("hello", direct=True)
            await teams.says(thread, "From Azure.")
            await teams.reply(thread, "more")
            await teams.says(thread, "Again.")

        ((port, form),) = asked
        assert form["scope"].startswith("https://ai.azure.com/.default")
        assert port in tunnels
        assert teams.client_ports < tunnels
        assert tunnels - teams.client_ports - {port}, "the model was reached directly"
        assert [request.body["model"] for request in model.requests] == ["our-deployment"] * 2
        assert model.violations == []

        service.env["AZURE_CLIENT_SECRET"] = "wrong"
        assert "no answer (no_entra_token)" in (await service.run("doctor"))[1]


async def test_a_private_ca_is_trusted_only_when_it_is_named(tmp_path):
    tls, _ = private_tls(tmp_path)
    async with ModelServer(tls=tls) as model:
        code, output = await Service(tmp_path, model.url).run("doctor")

    assert code == 1
    assert "SAYSO_CA_FILE" in output
    assert model.requests == []
