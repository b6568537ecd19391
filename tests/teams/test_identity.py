"""A certificate or a managed identity in place of the secret, through the real azure-identity."""

import ssl
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import aiohttp
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.serialization import pkcs12

from adapters.base import StartError
from tests.fakes.teams.identity import IDENTITY_HEADER, private_key
from tests.harness.network import private_tls
from tests.teams.local import local_teams


def certificate(key):
    name, now = x509.Name.from_rfc4514_string("CN=Sayso"), datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(1))
    return builder.sign(key, hashes.SHA256())


async def test_a_certificate_is_read_for_each_token_and_a_wrong_one_stops_the_start(tmp_path):
    (tls, ca_file), file, pem = private_tls(tmp_path), tmp_path / "sayso.pfx", serialization.Encoding.PEM
    env = {"TEAMS_APP_PASSWORD": "", "TEAMS_CERTIFICATE_FILE": str(file)}
    trusting = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=ca_file))
    async with (
        local_teams(tmp_path, start=False, tls=tls) as local,
        aiohttp.ClientSession(connector=trusting) as http,
    ):
        local.parts, teams = replace(local.parts, http=http), local.teams
        env["TEAMS_SERVICE_URL"] = teams.service_url
        old, new = private_key("key-1"), private_key("key-2")
        teams.identity.certificate = certificate(old)

        def write(key):
            locked = serialization.BestAvailableEncryption(b"open up")
            file.write_bytes(pkcs12.serialize_key_and_certificates(b"", key, certificate(key), None, locked))

        write(old)
        adapter = local.another(**env, TEAMS_CERTIFICATE_PASSWORD="open up")
        await adapter.open_thread(teams.channel("general"), "With the old one")
        teams.identity.certificate = certificate(new)
        teams.identity.issued.clear()
        write(new)
        await adapter.open_thread(teams.channel("general"), "With the new one")
        assert (len(teams.threads("general")), len(teams.called("tenant_token"))) == (2, 2)

        with pytest.raises(StartError, match="TEAMS_CERTIFICATE_PASSWORD"):
            await local.another(**env).start(local.door)
        key = old.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        file.write_bytes(key + certificate(old).public_bytes(pem))
        with pytest.raises(StartError, match=r"AADSTS700027.*TEAMS_CERTIFICATE_FILE"):
            await local.another(**env).start(local.door)
        assert teams.violations == []


async def test_a_managed_identity_needs_no_secret(tmp_path, monkeypatch):
    env = {"TEAMS_APP_PASSWORD": "", "TEAMS_MANAGED_IDENTITY": "1"}
    async with local_teams(tmp_path, start=False) as local:
        teams = local.teams
        # With both, the library asks this address and no other.
        monkeypatch.setenv("IDENTITY_ENDPOINT", f"{teams.url}/identity")
        monkeypatch.setenv("IDENTITY_HEADER", IDENTITY_HEADER)
        await local.another(**env).open_thread(teams.channel("general"), "Hello")
        assert (len(teams.threads("general")), teams.called("token")) == (1, [])

        credentials, *_ = await local.another(**env, TEAMS_APP_ID="another").checks()
        assert not credentials.ok and "managed identity" in credentials.remedy
