"""The key, the models and the API's features, tried with real requests of a few tokens each."""

import asyncio
from typing import Any

from adapters.base import Check
from bot.chain import items, setup
from bot.config import Config, Feature
from bot.knowledge.library import Library
from bot.model.client import Model
from bot.model.events import Failed, FailureKind
from bot.model.features import Features
from bot.spend import price_of

_HELLO = items.user("Reply with OK.")
_TOOL = setup.function("probe", "Never call this.")
_MARKED = {
    "role": "user",
    "content": [_HELLO["content"][0] | {"prompt_cache_breakpoint": {"mode": "explicit"}}],
}

_PROBES: dict[Feature, dict[str, Any]] = {
    "additional_tools": {
        "input": [{"type": "additional_tools", "role": "developer", "tools": [_TOOL]}, _HELLO]
    },
    "allowed_tools": {
        "tools": [_TOOL, _TOOL | {"name": "other"}],
        "tool_choice": {
            "type": "allowed_tools",
            "mode": "auto",
            "tools": [{"type": "function", "name": "probe"}],
        },
    },
    "compaction_trigger": {"input": [_HELLO, {"type": "compaction_trigger"}]},
    "configuration_update": {
        "input": [{"type": "configuration_update", "reasoning": {"effort": "low"}}, _HELLO]
    },
    "context_management": {"context_management": [{"type": "compaction", "compact_threshold": 200_000}]},
    "prompt_cache_breakpoint": {"input": [_MARKED]},
    "prompt_cache_key": {"prompt_cache_key": "doctor"},
    "prompt_cache_options": {"prompt_cache_options": {"mode": "implicit"}},
    "safety_identifier": {"safety_identifier": "doctor"},
}

_REMEDIES: dict[FailureKind, str] = {
    "unauthorised": "Check OPENAI_API_KEY, or for Entra the AZURE_* variables and the role on the resource.",
    "no_model": "Set the profile's `model` to one that your account has. On Azure it is the deployment's name.",
    "no_credit": "Add credit, or raise the spending limit, in the provider's billing settings.",
    "throttled": "Try again in a minute. If it lasts, raise the account's rate limits.",
    "broken": "Check OPENAI_BASE_URL, the proxy variables (HTTPS_PROXY, NO_PROXY) and SAYSO_CA_FILE.",
}


async def _try(model: Model, name: str, more: dict[str, Any]) -> Failed | None:
    request = {"model": name, "input": [_HELLO], "store": False, "max_output_tokens": 64, **more}
    events = [event async for batch in model.respond(request) for event in batch]
    return events[-1] if isinstance(events[-1], Failed) else None


async def check_model(
    config: Config, model: Model, features: Features, library: Library, name: str
) -> list[Check]:
    title = f"Model {name}"
    if failed := await _try(model, name, {}):
        remedy = _REMEDIES.get(failed.kind, "Check that the server offers the Responses API for this model.")
        return [Check(title, False, f"no answer ({failed.code})", remedy)]
    price = price_of(config, name)
    return [
        Check(title, True, "takes the key, and answers"),
        *await _profiles(config, model, library, name),
        await _features(config, model, features, name),
        Check(
            f"{title}: price",
            price is not None,
            f"${price.input:g} in, ${price.output:g} out, for a million tokens" if price else "unknown",
            f'Add [prices."{name}"] with input and output. Until then, caps count it as the default model.',
        ),
    ]


async def _profiles(config: Config, model: Model, library: Library, name: str) -> list[Check]:
    """A server can take a model and still refuse a tool or an effort with it."""
    checks, tried = [], []
    for profile_name, profile in config.profiles.items():
        search = await library.search(profile.knowledge)
        tools = setup.tools(profile, search.tool, {site: config.sites[site] for site in profile.sites})
        more = {"tools": tools, "reasoning": {"effort": profile.effort}}
        if profile.model == name and more not in tried:
            tried.append(more)
            if failed := await _try(model, name, more):
                remedy = "Choose another model, or change `effort`, `web_search`, `knowledge` or `sites`."
                checks.append(Check(f"Profile {profile_name}", False, f"refused ({failed.code})", remedy))
    return checks


async def _features(config: Config, model: Model, features: Features, name: str) -> Check:
    """Also replaces what the service remembers, so that a server that has caught up is used in full."""
    title = f"Model {name}: API features"
    probes = {feature: probe for feature, probe in _PROBES.items() if feature not in config.api.disable}
    results = await asyncio.gather(*(_try(model, name, probe) for probe in probes.values()))
    failures = {feature: failed for feature, failed in zip(probes, results, strict=True) if failed}
    if unsure := [each for each in failures.values() if each.kind not in ("feature_refused", "invalid")]:
        return Check(title, False, f"could not be tried ({unsure[0].code})", "Run `sayso doctor` again.")
    await features.record(name, set(failures))
    taken = ", ".join(feature for feature in probes if feature not in failures) or "none"
    refused = f"; refuses {', '.join(failures)}, so some changes start a new chain" if failures else ""
    return Check(title, True, f"takes {taken}{refused}")
