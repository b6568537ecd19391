"""Runs every check. A part that fails does not hide the others."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack

import openai

from adapters.base import Check, Parts
from bot.approvals.approvers import on_platform
from bot.automations.overview import overview
from bot.config import Cap, Config
from bot.model.features import Features
from bot.reply.pacer import Pacer
from bot.reply.platforms import Platforms
from bot.toolsets.browser.client import Sandbox
from bot.toolsets.knowledge.bases import BaseStatus, KnowledgeBases
from sayso.clients import open_database, open_http, open_model, open_sandbox
from sayso.doctor.approvers import check_approvers
from sayso.doctor.model import ModelCheck
from sayso.doctor.sites import check_sites
from sayso.hooks import webhook_secrets
from sayso.origins import cautions
from sayso.platforms import chat_platforms
from sayso.service import toolbox
from sayso.settings import Settings, SetupError
from storage.database import Database
from storage.key_values import KeyValues
from storage.store import Store


async def checkup(settings: Settings, config: Config) -> AsyncIterator[Check]:
    async with AsyncExitStack() as stack:
        try:
            database = await stack.enter_async_context(open_database(settings))
        except SetupError as error:
            yield Check("Database", False, "cannot be used, and the other checks need it", str(error))
            return
        yield Check("Database", True, f"{database.name}, up to date")
        if any(cap != Cap() for cap in (config.cap, *(each.cap for each in config.profiles.values()))):
            told = ", ".join(config.admins) or "nobody"
            yield Check(
                "Caps", bool(config.admins), f"{told} is warned at 80%", "Set `admins` in the config."
            )
        if settings.oidc_issuer:
            from sayso.doctor.company import check_sign_in

            yield await check_sign_in(settings, settings.oidc_issuer, config.console)
        parts = {
            "Model": _provider,
            "Platforms": _platforms,
            "Sandbox": _sites,
            "MCP": _mcp,
            "Accounts": _accounts,
            "Automations": _automations,
        }
        for name, part in parts.items():
            try:
                async for check in part(settings, config, database):
                    yield check
            except SetupError as error:
                yield Check(name, False, "not set up", str(error))


async def _provider(settings: Settings, config: Config, database: Database) -> AsyncIterator[Check]:
    async with open_model(settings, config) as model, open_http(settings) as http:
        client = model.client
        features = Features(KeyValues(database), settings.openai_base_url, config.api.disable)
        library = KnowledgeBases(database, client, config)
        tools = toolbox(config, Store(database), library, Sandbox(http, None, ""))
        for name in config.models_in_use:
            for check in await ModelCheck(config, model, features, tools, name).run():
                yield check
        for base in await library.status():
            yield await _knowledge(client, base, config.knowledge[base.name].is_local)


async def _mcp(settings: Settings, config: Config, database: Database) -> AsyncIterator[Check]:
    if config.mcp or config.personal_servers:
        from sayso.doctor.mcp import check_servers

        async for check in check_servers(settings, config, Store(database)):
            yield check


async def _accounts(settings: Settings, config: Config, database: Database) -> AsyncIterator[Check]:
    if config.personal_servers or config.personal_sites:
        from sayso.doctor.accounts import check_accounts

        async for check in check_accounts(settings, config, Store(database)):
            yield check


async def _knowledge(client: openai.AsyncOpenAI, base: BaseStatus, is_local: bool) -> Check:
    title, sync = f"Knowledge {base.name}", f"Run `sayso knowledge sync {base.name}`."
    if is_local and base.synced_at:
        detail = f"local index, documents: {base.documents}, skipped: {base.skipped}"
        return Check(title, bool(base.documents), detail, "Add documents to it, and sync again.")
    if base.store_id is None:
        return Check(title, False, "never synced", sync)
    try:
        store = await client.vector_stores.retrieve(base.store_id)
    except openai.NotFoundError:
        remedy = "Correct its `vector_store`." if base.documents is None else sync
        return Check(title, False, f"the store {base.store_id} does not exist", remedy)
    except openai.OpenAIError as error:
        return Check(
            title, False, f"could not be looked up ({type(error).__name__})", "Mend the model first."
        )
    documents = store.file_counts.completed if base.documents is None else base.documents
    detail = f"documents: {documents}" + (f", skipped: {base.skipped}" if base.skipped else "")
    return Check(
        title, documents > 0 and store.status != "expired", detail, "Add documents to it, and sync again."
    )


async def _platforms(settings: Settings, config: Config, database: Database) -> AsyncIterator[Check]:
    async with open_http(settings) as http:
        adapters = chat_platforms(Parts(http, settings.tls, Pacer(), KeyValues(database)))
        if not adapters:
            yield Check("Platforms", True, "only the console; set SLACK_* or TEAMS_* to turn one on")
        for adapter in adapters:
            for check in await adapter.checks():
                yield check
            for channel in on_platform(_posted_to(config), adapter.name):
                if found := await adapter.check_channel(channel):
                    yield found
        async for check in check_approvers(config, Platforms(adapters, Pacer())):
            yield check


def _posted_to(config: Config) -> list[str]:
    """Where the bot writes without having been written to."""
    channels = {*config.admins, *(each.channel for each in config.automations.values())}
    channels.update(*(profile.hand_over_to for profile in config.profiles.values()))
    policies = (*config.sites.values(), *config.mcp.values())
    return sorted(channels.union(*(policy.approval_channels for policy in policies)))


async def _sites(settings: Settings, config: Config, _: Database) -> AsyncIterator[Check]:
    for caution in cautions(config):
        yield Check.warning(*caution)
    if config.sites:
        async with open_sandbox(settings, config) as sandbox:
            async for check in check_sites(config, sandbox):
                yield check


async def _automations(_: Settings, config: Config, database: Database) -> AsyncIterator[Check]:
    webhook_secrets(config)
    for each in await overview(database, config):
        if not each.from_chat and each.paused_for == "admin":
            yield Check.warning(f"Automation {each.name}", each.paused_because, "Resume it in the console.")
        elif not each.from_chat:
            detail = each.paused_because or each.last_result or "has not run yet"
            remedy = f"Check that the bot is in {each.channel}, and look at its last turn in the console."
            yield Check(
                f"Automation {each.name}", each.state == "active" and not each.last_failed, detail, remedy
            )
