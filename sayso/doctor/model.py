"""The key, the models and the API's features, tried with small requests from the builder that turns use."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from io import BytesIO

import openai
from PIL import Image

from adapters.base import Check
from bot.chain import items
from bot.chain.chain import HOSTED, Chain, ModelSettings, RequestSpec, next_request, tool_name
from bot.config import Config
from bot.config.models import FEATURES, Feature
from bot.documents.attachments import pdf_part
from bot.markup.text import one_line
from bot.model.client import Model
from bot.model.events import Failed, FailureKind
from bot.model.features import Features
from bot.model.prices import price_of
from bot.reply.pacer import Pacer
from bot.reply.platforms import Platforms
from bot.tools.scope import Scope
from bot.tools.toolbox import Toolbox
from bot.values import Person, Thread
from sayso.doctor.probes import HELLO, PROBED, TOOL, ask, probe

_THREAD, _NOBODY = Thread(id="doctor", channel="doctor", kind="channel"), Person(id="doctor", name="")
_FROZEN: tuple[Feature, ...] = ("context_management", "prompt_cache_key", "safety_identifier")
"""These go with a chain's first request. The others go with a follow-up."""
_REMEDIES: dict[FailureKind, str] = {
    "unauthorised": "Check OPENAI_API_KEY, or for Entra the AZURE_* variables and the role on the resource.",
    "no_model": "Set the profile's `model` to one that your account has. On Azure it is the deployment's name.",
    "no_credit": "Add credit, or raise the spending limit, in the provider's billing settings.",
    "throttled": "Try again in a minute. If it lasts, raise the account's rate limits.",
    "broken": "Check OPENAI_BASE_URL, the proxy variables (HTTPS_PROXY, NO_PROXY) and SAYSO_CA_FILE.",
}


def _cause(failed: Failed) -> str:
    return f"({failed.details})" + (f": {one_line(failed.message, 400)}" if failed.message else "")


class ModelCheck:
    def __init__(self, config: Config, model: Model, features: Features, toolbox: Toolbox, name: str) -> None:
        self._config, self._model, self._features, self._toolbox = config, model, features, toolbox
        self._name, self._title = name, f"Model {name}"
        self._table = config.models_in_use[name]
        self._profiles = {
            key: each for key, each in config.profiles.items() if name in (each.model, each.fallback)
        }
        self._allowed = [feature for feature in FEATURES if feature in config.features_of(name)]
        self._refused: set[Feature] = set()
        self._stored: list[str] = []
        self._input_tokens: list[int] = []
        self._offered: set[str] = set()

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
            ModelSettings(model=self._name, instructions="Be brief.", effort=effort, tools=[TOOL])
        )
        chain, unchained = await self._send(Chain(), plain), list[Check]()
        later = chain if isinstance(chain, Failed) else await self._send(chain, plain)
        if why := self._why_unchained(later):
            remedy = "Sayso replays each thread instead. Say so in the config: store = false under [api]."
            unchained.append(Check.warning(f"{self._title}: previous_response_id", why, remedy))
            self._refused.add("previous_response_id")
            chain = await self._send(Chain(), plain)
            later = chain if isinstance(chain, Failed) else await self._send(chain, plain)
        if isinstance(chain, Failed):
            remedy = (
                "Check that the server offers the Responses API for this model, at the profile's `effort`."
            )
            return [self._fault(self._title, "no answer", chain, remedy)]
        if isinstance(later, Failed):
            remedy = "Threads need a server that takes its own output as input, or `previous_response_id`."
            return [self._fault(self._title, "answers, but refuses a follow-up", later, remedy)]
        unsure = await self._try_features(chain, plain)
        price = price_of(self._config, self._name)
        return [
            Check(self._title, True, "takes the key, and answers, also a follow-up"),
            *unchained,
            *await self._try_profiles(),
            *await self._try_capabilities(),
            unsure or await self._record_features(),
            Check(
                f"{self._title}: price",
                price is not None,
                f"${price.input:g} in, ${price.output:g} out, for a million tokens" if price else "unknown",
                f'Add [prices."{self._name}"] with input and output. Until then it counts as the default model.',
            ),
        ]

    def _fault(self, title: str, what: str, failed: Failed, remedy: str) -> Check:
        remedies = _REMEDIES
        if self._table.url:
            key = f"models.{self._name}"
            remedies = _REMEDIES | {
                "unauthorised": f"Check the variable that {key}.key_env names.",
                "no_model": f"Check {key}.model, and that {key}.url is what comes before /responses.",
                "broken": f"Check {key}.url, that the server runs, NO_PROXY and SAYSO_CA_FILE.",
            }
        return Check(title, False, f"{what} {_cause(failed)}", remedies.get(failed.kind, remedy))

    def _why_unchained(self, follow_up: Chain | Failed) -> str:
        """How the server shows that it keeps no responses. Empty if it keeps them, or was not asked to."""
        if "previous_response_id" not in self._allowed:
            return ""
        if isinstance(follow_up, Failed):
            refused = follow_up.feature == "previous_response_id" or follow_up.kind == "chain_lost"
            return f"refused {_cause(follow_up)}" if refused else ""
        first, second = self._input_tokens
        return "ignored, so a follow-up would know nothing of its thread" if 0 < second <= first else ""

    def _spec(self, wanted: ModelSettings, *features: Feature) -> RequestSpec:
        return RequestSpec(
            wanted, frozenset(features), "doctor", "doctor", self._config.api.compact_threshold
        )

    async def _send(self, chain: Chain, spec: RequestSpec) -> Chain | Failed:
        for call in chain.calls:
            chain = chain.answered(call, items.outputs(call, "Not run.", acknowledge=True))
        if "previous_response_id" in {*self._allowed} - self._refused:
            spec = replace(spec, features=spec.features | {"previous_response_id"})
        earlier = [item for batch in chain.past.fresh for item in batch]
        request = next_request(chain.with_items(HELLO), spec, earlier)
        ended, _ = await ask(self._model, request.body)
        if isinstance(ended, Failed):
            return ended
        self._input_tokens.append(ended.usage.input_tokens)
        if request.body["store"]:
            self._stored.append(ended.id)
        if spec.compact and not ended.compacted:
            return Failed("feature_refused", "ignored")
        return request.chain_after(ended)

    async def _try_features(self, chain: Chain, plain: RequestSpec) -> Check | None:
        """Each alone, so that even a refusal which names nothing shows what was refused."""

        def changed(**settings: object) -> RequestSpec:
            return replace(plain, settings=plain.settings.model_copy(update=settings))

        two_tools = changed(tools=[TOOL, TOOL | {"name": "other"}])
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
        tried = [feature for feature in self._allowed if feature != "previous_response_id"]
        results = await asyncio.gather(
            *(
                self._send(
                    chains.get(feature, chain),
                    replace(specs.get(feature, plain), features=frozenset({feature})),
                )
                for feature in tried
            )
        )
        for feature, result in zip(tried, results, strict=True):
            if isinstance(result, Failed):
                if result.kind not in ("feature_refused", "invalid"):
                    title = f"{self._title}: API features"
                    return self._fault(title, "could not be tried", result, "Run `sayso doctor` again.")
                self._refused.add(feature)
        return None

    async def _try_profiles(self) -> list[Check]:
        """A server can take a model and still refuse a tool or an effort with it."""
        checks, tried = [], []
        for name, profile in self._profiles.items():
            scope = Scope(
                self._config, name, _THREAD, _NOBODY, Platforms([], Pacer()), profile.model != self._name
            )
            wanted = (await self._toolbox.access(scope)).settings(scope.profile)
            self._offered.update(tool["type"] for tool in wanted.tools)
            size = items.rough_tokens([wanted.instructions, wanted.tools])
            if (context := self._table.context_tokens) and size > context / 2:
                detail = f"its instructions and tools take about {size:,} of {context:,} tokens"
                checks.append(Check.warning(f"Profile {name}", detail, "Give it fewer, or a larger context."))
            if (wanted.tools, wanted.effort) not in tried:
                tried.append((wanted.tools, wanted.effort))
                if failed := await self._converse(wanted):
                    remedy = "Choose another model, or change `effort`, `web_search`, `knowledge` or `sites`."
                    checks.append(self._fault(f"Profile {name}", "refused", failed, remedy))
        return checks

    async def _try_capabilities(self) -> list[Check]:
        """Of a model with a table, everything. Of another, the tools that profiles give it."""
        has_table, key = self._name in self._config.models, f"models.{self._name}"
        found = await probe(
            self._model, self._name, PROBED if has_table else sorted(self._offered & {*PROBED})
        )
        checks = []
        for capability, result in found.items():
            title, listed = f"{self._title}: {capability}", self._config.supports(self._name, capability)
            if result == "unknown":
                if listed or capability == "function":
                    checks.append(Check.warning(title, "could not be told", "Try it in a thread."))
            elif capability == "function":
                remedy = "Start the server with tool calling on, and a chat template that has tools."
                checks.append(Check(title, result == "works", result, remedy))
            elif listed:
                remedy = f'Give [models."{self._name}"] a `supports` list that leaves out "{capability}".'
                checks.append(Check(title, result == "works", result, remedy))
            else:
                more = (
                    f'; to use it, add "{capability}" to {key}.supports'
                    if result == "works"
                    else ", and not used"
                )
                checks.append(Check(title, True, result + more))
        if self._table.url and not self._table.context_tokens:
            remedy = f"Set {key}.context_tokens: some servers cut a long thread short, and say nothing."
            checks.append(Check.warning(f"{self._title}: context", "its size is not known", remedy))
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
