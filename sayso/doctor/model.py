"""The key, the models and the API's features, tried with small requests from the builder that turns use."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from typing import get_args

import openai
from PIL import Image

from adapters.base import Check
from bot.chain import items, setup
from bot.chain.chain import HOSTED, Chain, ModelSettings, RequestSpec, next_request, tool_name
from bot.config import Config
from bot.config.models import Feature
from bot.documents.attachments import pdf_part
from bot.markup.text import one_line
from bot.model.client import Model
from bot.model.events import Failed, FailureKind, Finished
from bot.model.features import Features
from bot.model.prices import price_of
from bot.reply.pacer import Pacer
from bot.reply.platforms import Platforms
from bot.tools.scope import Scope
from bot.tools.toolbox import Toolbox
from bot.values import Person, Thread

_HELLO = items.user("Reply with OK, and call no tool.")
_THREAD, _NOBODY = Thread(id="doctor", channel="doctor", kind="channel"), Person(id="doctor", name="")
_TOOL = setup.function("probe", "Never call this.")
_FROZEN: tuple[Feature, ...] = ("context_management", "prompt_cache_key", "safety_identifier")
"""These go with a chain's first request. The others go with a follow-up."""
_REMEDIES: dict[FailureKind, str] = {
    "unauthorised": "Check OPENAI_API_KEY, or for Entra the AZURE_* variables and the role on the resource.",
    "no_model": "Set the profile's `model` to one that your account has. On Azure it is the deployment's name.",
    "no_credit": "Add credit, or raise the spending limit, in the provider's billing settings.",
    "throttled": "Try again in a minute. If it lasts, raise the account's rate limits.",
    "broken": "Check OPENAI_BASE_URL, the proxy variables (HTTPS_PROXY, NO_PROXY) and SAYSO_CA_FILE.",
}


def _fault(title: str, what: str, failed: Failed, remedy: str) -> Check:
    said = f": {one_line(failed.message, 400)}" if failed.message else ""
    return Check(title, False, f"{what} ({failed.details}){said}", _REMEDIES.get(failed.kind, remedy))


class ModelCheck:
    def __init__(self, config: Config, model: Model, features: Features, toolbox: Toolbox, name: str) -> None:
        self._config, self._model, self._features, self._toolbox = config, model, features, toolbox
        self._name, self._title = name, f"Model {name}"
        self._profiles = {key: each for key, each in config.profiles.items() if each.model == name}
        self._allowed = [feature for feature in get_args(Feature) if feature not in config.api.disable]
        self._refused: set[Feature] = set()
        self._stored: list[str] = []

    async def run(self) -> list[Check]:
        try:
            return await self._checks()
        finally:
            for response_id in self._stored:
                with suppress(openai.OpenAIError):
                    await self._model.client.with_options(max_retries=0).responses.delete(response_id)

    async def _checks(self) -> list[Check]:
        effort = next(iter(self._profiles.values())).effort
        plain = self._spec(
            ModelSettings(model=self._name, instructions="Be brief.", effort=effort, tools=[_TOOL])
        )
        if isinstance(chain := await self._send(Chain(), plain), Failed):
            remedy = (
                "Check that the server offers the Responses API for this model, at the profile's `effort`."
            )
            return [_fault(self._title, "no answer", chain, remedy)]
        if isinstance(failed := await self._send(chain, plain), Failed):
            remedy = "Threads need `previous_response_id`: use an account or a server that stores responses."
            return [_fault(self._title, "answers, but refuses a follow-up", failed, remedy)]
        unsure = await self._try_features(chain, plain)
        price = price_of(self._config, self._name)
        return [
            Check(self._title, True, "takes the key, and answers, also a follow-up"),
            *await self._try_profiles(),
            unsure or await self._record_features(),
            Check(
                f"{self._title}: price",
                price is not None,
                f"${price.input:g} in, ${price.output:g} out, for a million tokens" if price else "unknown",
                f'Add [prices."{self._name}"] with input and output. Until then it counts as the default model.',
            ),
        ]

    def _spec(self, wanted: ModelSettings, *features: Feature) -> RequestSpec:
        return RequestSpec(
            wanted, frozenset(features), "doctor", "doctor", self._config.api.compact_threshold
        )

    async def _send(self, chain: Chain, spec: RequestSpec) -> Chain | Failed:
        for call in chain.calls:
            chain = chain.answered(call, items.outputs(call, "Not run.", acknowledge=True))
        request = next_request(chain.with_items(_HELLO), spec)
        *_, ended = [event async for batch in self._model.respond(request.body) for event in batch]
        if isinstance(ended, Failed):
            return ended
        assert isinstance(ended, Finished)
        self._stored.append(ended.id)
        return request.chain_after(ended)

    async def _try_features(self, chain: Chain, plain: RequestSpec) -> Check | None:
        """Each alone, so that even a refusal which names nothing shows what was refused."""

        def changed(**settings: object) -> RequestSpec:
            return replace(plain, settings=plain.settings.model_copy(update=settings))

        two_tools = changed(tools=[_TOOL, _TOOL | {"name": "other"}])
        specs: dict[Feature, RequestSpec] = {
            "additional_tools": two_tools,
            "allowed_tools": replace(two_tools, withheld=frozenset({"other"})),
            "compaction_trigger": replace(plain, compact=True),
            "configuration_update": changed(effort="high" if plain.settings.effort == "low" else "low"),
            "prompt_cache_breakpoint": replace(plain, once="be briefer."),
        }
        chains: dict[Feature, Chain] = dict.fromkeys((*_FROZEN, "allowed_tools"), Chain())
        Image.new("1", (72, 72), "white").save(blank := BytesIO(), "PDF")
        chains["input_file"] = Chain().with_items(items.user("A blank page.", [pdf_part(blank.getvalue())]))
        results = await asyncio.gather(
            *(
                self._send(
                    chains.get(feature, chain),
                    replace(specs.get(feature, plain), features=frozenset({feature})),
                )
                for feature in self._allowed
            )
        )
        for feature, result in zip(self._allowed, results, strict=True):
            if isinstance(result, Failed):
                if result.kind not in ("feature_refused", "invalid"):
                    title = f"{self._title}: API features"
                    return _fault(title, "could not be tried", result, "Run `sayso doctor` again.")
                self._refused.add(feature)
        return None

    async def _try_profiles(self) -> list[Check]:
        """A server can take a model and still refuse a tool or an effort with it."""
        checks, tried = [], []
        for name, profile in self._profiles.items():
            scope = Scope(self._config, name, _THREAD, _NOBODY, Platforms([], Pacer()))
            wanted = (await self._toolbox.access(scope)).settings(profile)
            if (wanted.tools, wanted.effort) not in tried:
                tried.append((wanted.tools, wanted.effort))
                if failed := await self._converse(wanted):
                    remedy = "Choose another model, or change `effort`, `web_search`, `knowledge` or `sites`."
                    checks.append(_fault(f"Profile {name}", "refused", failed, remedy))
        return checks

    async def _converse(self, wanted: ModelSettings) -> Failed | None:
        """A request with every tool, and a follow-up with only the hosted ones, as while a card is open."""
        spec = self._spec(wanted, *(feature for feature in self._allowed if feature not in self._refused))
        own = frozenset(map(tool_name, wanted.tools)).difference(HOSTED)
        result = await self._send(Chain(), spec)
        if isinstance(result, Chain):
            result = await self._send(result, replace(spec, withheld=own))
        if isinstance(result, Failed) and result.feature and result.feature not in self._refused:
            self._refused.add(result.feature)
            return await self._converse(wanted)
        return result if isinstance(result, Failed) else None

    async def _record_features(self) -> Check:
        """Replaces what the service remembers, so that a server that has caught up is used in full."""
        await self._features.record(self._name, self._refused)
        taken = ", ".join(feature for feature in self._allowed if feature not in self._refused) or "none"
        refused = f"; refuses {', '.join(sorted(self._refused))}, so some changes start a new chain"
        return Check(f"{self._title}: API features", True, f"takes {taken}{refused if self._refused else ''}")
