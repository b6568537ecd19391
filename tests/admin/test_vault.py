"""Stored credentials, on both databases."""

import asyncio

from bot.accounts.vault import Vault
from sayso.accounts import open_vault
from sayso.settings import Settings
from storage.credentials import Credentials
from storage.store import Store


async def test_of_replicas_that_change_a_value_at_once_only_one_succeeds(database):
    replicas = [Vault(Credentials(database), "key") for _ in range(4)]
    for old, new in ((None, "first"), ("first", "second"), ("second", None)):
        won = await asyncio.gather(*(each.swap("token", old, new, "slack:U1") for each in replicas))

        assert (won.count(True), await replicas[0].get("token")) == (1, new)


async def test_a_key_file_that_a_crash_left_empty_is_no_key(database, tmp_path):
    (tmp_path / "encryption-key").touch()
    settings = Settings(home=tmp_path, encryption_key=None)

    await open_vault(settings, Store(database)).put("token", "secret")

    assert await Vault(Credentials(database), "").get("token") is None
    assert await open_vault(settings, Store(database)).get("token") == "secret"
