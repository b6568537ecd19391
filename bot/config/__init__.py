"""What `sayso.toml` can say. It holds no secrets."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from bot.config.api import ModelApi, Price
from bot.config.automations import MOST_BURST, Automation, Paths
from bot.config.console import ConsoleAccess
from bot.config.fields import ConfigTable, Dollars, Id, Pattern, Timezone, Variable, beside_config
from bot.config.knowledge import Knowledge
from bot.config.models import FEATURES, Feature, ModelTable
from bot.config.payload import check_path, check_title
from bot.config.policy import ASKER, ApprovalPolicy
from bot.config.profiles import DEFAULT_MODEL, Cap, Effort, Profile
from bot.config.schema import Schema, check_schema
from bot.config.servers import McpServer, OAuthClient, PersonalServer
from bot.config.sites import Site
from bot.config.timetable import check_line
from bot.values import Person, Thread
from bot.words import Words

__all__ = [
    "ASKER",
    "DEFAULT_MODEL",
    "FEATURES",
    "MOST_BURST",
    "ApprovalPolicy",
    "Automation",
    "Cap",
    "Config",
    "ConfigTable",
    "ConsoleAccess",
    "Dollars",
    "Effort",
    "Feature",
    "Id",
    "Knowledge",
    "McpServer",
    "ModelApi",
    "ModelTable",
    "OAuthClient",
    "Paths",
    "Pattern",
    "PersonalServer",
    "Price",
    "Profile",
    "Schema",
    "Site",
    "Timezone",
    "Variable",
    "check_line",
    "check_path",
    "check_schema",
    "check_title",
]


def _toml(path: Path) -> Path:
    if path.suffix.lower() != ".toml":
        raise ValueError("cases are added as TOML, so name a file that ends in .toml")
    return path


class Config(ConfigTable):
    admins: list[Id] = []
    """People or channels that are told about caps, credit and policy stops."""
    people: dict[Annotated[str, Field(min_length=1)], list[Id]] = {}
    """By a person's name or email, their ids."""
    email_domains: list[Annotated[str, Field(pattern=r"^[^@\s]+$"), AfterValidator(str.lower)]] = []
    """The company's own, if it has several."""
    messages_per_minute: int = Field(30, ge=1)
    max_memories: int = Field(20, ge=0, le=100)
    """For each person."""
    eval_file: Annotated[Path, AfterValidator(_toml), AfterValidator(beside_config)] | None = None
    """Where the console adds cases."""
    retention_days: float | None = Field(None, ge=2)
    redact: list[Pattern] = []
    console: ConsoleAccess = ConsoleAccess()
    cap: Cap = Cap()
    api: ModelApi = ModelApi()
    models: dict[str, ModelTable] = {}
    prices: dict[str, Price] = {}
    profiles: dict[str, Profile]
    knowledge: dict[str, Knowledge] = {}
    sites: dict[str, Site] = {}
    mcp: dict[str, McpServer] = {}
    automations: dict[str, Automation] = {}

    @model_validator(mode="before")
    @classmethod
    def _inherit(cls, data: Any) -> Any:
        profiles = data.get("profiles", {})
        if not isinstance(profiles, dict) or not all(isinstance(each, dict) for each in profiles.values()):
            raise ValueError("profiles: write each as a table with a name, such as [profiles.default]")
        default = profiles.get("default", {})
        # Opening a channel to outsiders, or to another server, is said for each profile, never inherited.
        own_only = ("channels", "external", "fallback")
        inherited = {key: value for key, value in default.items() if key not in own_only}
        return {
            **data,
            "profiles": {name: inherited | own for name, own in profiles.items()} | {"default": default},
        }

    @model_validator(mode="before")
    @classmethod
    def _keep_documents_here(cls, data: Any) -> Any:
        """Makes the local index the default where the provider is to keep nothing."""
        api, bases = data.get("api"), data.get("knowledge")
        if not (isinstance(api, dict) and api.get("store") is False and isinstance(bases, dict)):
            return data
        folders = {name: {"index": "local"} | each for name, each in bases.items() if isinstance(each, dict)}
        return {**data, "knowledge": bases | folders}

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        owners: dict[str, str] = {}
        for name, profile in self.profiles.items():
            for key, known in (("knowledge", self.knowledge), ("sites", self.sites), ("mcp", self.mcp)):
                for wanted in getattr(profile, key):
                    if wanted not in known:
                        raise ValueError(
                            f"profiles.{name}.{key}: there is no [{key}.{wanted}]; "
                            f"defined: {', '.join(known) or 'none'}"
                        )
            for channel in profile.channels:
                if owners.setdefault(channel, name) != name:
                    raise ValueError(
                        f"profiles.{name}.channels: {channel} is in profiles.{owners[channel]} too"
                    )
        return self

    @model_validator(mode="after")
    def _one_person_per_id(self) -> Self:
        for name, ids in self.people.items():
            for each in ids:
                if self.names_by_id[each] != name:
                    raise ValueError(f"people.{name}: {each} is in people.{self.names_by_id[each]} too")
        return self

    @model_validator(mode="after")
    def _automations_can_run(self) -> Self:
        for name, automation in self.automations.items():
            profile = self.profile_for(automation.channel)
            if not re.fullmatch(r"[\w.-]{1,64}", name):
                raise ValueError(f"automations.{name}: a name takes up to 64 letters, digits, dots, - and _")
            if automation.owner is None and self.profiles[profile].users is not None:
                raise ValueError(f"automations.{name}.owner: name one of the users of profiles.{profile}")
        return self

    @model_validator(mode="after")
    def _servers_can_be_named(self) -> Self:
        bases = [("knowledge", name) for name, base in self.knowledge.items() if base.sharepoint]
        for table, name in [*(("mcp", name) for name in self.mcp), *bases]:
            if len(name) > 30 or not re.fullmatch(r"[A-Za-z][A-Za-z0-9-]*(_[A-Za-z0-9-]+)*", name):
                raise ValueError(
                    f"{table}.{name}: a name is a letter, and then up to 29 letters, digits, - and single _"
                )
            if table == "knowledge" and (name in self.mcp or name in self.personal_sites):
                raise ValueError(
                    f"knowledge.{name}: a server or site has that name too, and `connect` must tell them apart"
                )
            if table == "mcp" and name in self.sites:
                raise ValueError(f"mcp.{name}: a site has that name too, and a card must tell them apart")
        for name in self.personal_sites:
            if not re.fullmatch(r"[^\W\d][\w-]{0,29}", name):
                raise ValueError(
                    f"sites.{name}: for `connect`, a name is a letter, and then up to 29 letters, digits, - and _"
                )
        return self

    @model_validator(mode="after")
    def _models_can_serve(self) -> Self:
        for name in () if self.api.store else self.at_provider(self.knowledge):
            raise ValueError(
                f"knowledge.{name}: its documents would stay in a vector store at the provider, and "
                "api.store = false keeps nothing there. Give it a path and the local index. To keep only "
                "documents there, write "
                'api.disable = ["previous_response_id"] instead'
            )
        for name, profile in self.profiles.items():
            model, searches = profile.model, profile.web_search and "web_search" in profile.model_fields_set
            if profile.fallback == model:
                raise ValueError(f"profiles.{name}.fallback: name another model than {model}")
            if self.at_provider(profile.knowledge) and not self.supports(model, "file_search"):
                raise ValueError(
                    f"profiles.{name}.knowledge: documents are searched at the provider, so models.{model} "
                    'needs "file_search" in supports, and no url. Else give its bases index = "local"'
                )
            if profile.analysis and not self.supports(model, "code_interpreter"):
                raise ValueError(
                    f"profiles.{name}.analysis: files are uploaded to the provider's code interpreter, which "
                    + (
                        f'needs "code_interpreter" in models.{model}.supports, and no url'
                        if self.api.store
                        else "api.store = false rules out"
                    )
                    + ". Write analysis = false in this profile"
                )
            if searches and not self.supports(model, "web_search"):
                raise ValueError(
                    f'profiles.{name}.web_search: models.{model}.supports lacks "web_search". Add it, or write '
                    "web_search = false in this profile"
                )
        return self

    @model_validator(mode="after")
    def _words_stay_on_their_server(self) -> Self:
        own = {name for name, table in self.models.items() if table.url}
        unused = own - {*self.models_in_use, *(base.embeddings for base in self.knowledge.values())}
        for name in self.models_in_use.keys() - self.models.keys():
            for meant in get_close_matches(name.lower(), map(str.lower, unused), n=1, cutoff=0.8):
                raise ValueError(
                    f"profiles: there is no [models.{name}], so its requests would go to the provider. Did you "
                    f"mean {meant}? If not, take that table out, which nothing uses"
                )
        for name, profile in self.profiles.items():
            for base in profile.knowledge if profile.model in own else ():
                model = self.knowledge[base].embeddings
                if model and model not in own and (model in self.models or "/" not in model):
                    raise ValueError(
                        f"knowledge.{base}.embeddings: {model} is the provider's, and would be sent what "
                        f"profiles.{name} searches for. Name a model that runs here, or one with a url"
                    )
        return self

    def at_provider(self, bases: Iterable[str]) -> list[str]:
        """Those of the knowledge bases whose documents are in a vector store."""
        return [name for name in bases if self.knowledge[name].is_at_provider]

    @cached_property
    def models_in_use(self) -> dict[str, ModelTable]:
        names = (name for each in self.profiles.values() for name in (each.model, each.fallback) if name)
        return {name: self.models.get(name) or ModelTable() for name in names}

    @cached_property
    def personal_servers(self) -> dict[str, PersonalServer]:
        """The servers at which each person has an account of their own."""
        return {
            name: PersonalServer(url=str(server.url), oauth=server.oauth, grant=f"mcp:{name}")
            for name, server in self.mcp.items()
            if server.account == "person"
        } | {
            name: PersonalServer(
                url=str(base.sharepoint),
                oauth=base.oauth,
                grant=f"sharepoint:{name}",
                graph_url=base.graph_url,
            )
            for name, base in self.knowledge.items()
            if base.sharepoint
        }

    @cached_property
    def names_by_id(self) -> dict[str, str]:
        return {each: name for name, ids in self.people.items() for each in ids}

    @cached_property
    def hands_over(self) -> bool:
        return any(profile.hand_over_to for profile in self.profiles.values())

    @cached_property
    def personal_sites(self) -> list[str]:
        return [name for name, site in self.sites.items() if site.account == "person"]

    @cached_property
    def renewable_sites(self) -> list[str]:
        """Those whose shared login an admin can renew from chat."""
        return [
            name
            for name, site in self.sites.items()
            if self.admins and site.account == "shared" and name not in self.personal_servers
            if not (site.login and site.login.steps)
        ]

    @cached_property
    def connectable(self) -> list[str]:
        """The names that `connect` takes."""
        return [*self.personal_servers, *self.personal_sites, *self.renewable_sites]

    @cached_property
    def _owners(self) -> dict[str, str]:
        return {channel: name for name, profile in self.profiles.items() for channel in profile.channels}

    def profile_for(self, channel: str) -> str:
        return self._owners.get(channel, "default")

    def profile_name(self, thread: Thread, person_id: str) -> str:
        direct = thread.kind == "direct" and person_id in self._owners
        return self.profile_for(person_id if direct else thread.channel)

    def supports(self, model: str, capability: str) -> bool:
        """Whether a model may be asked for it. One with a `[models.*]` table has only what that lists."""
        table = self.models.get(model)
        # Stored responses and documents are the provider's alone, where `forget` and retention reach them.
        may_store = self.api.store and not (table and table.url)
        if capability == "previous_response_id":
            return may_store
        needs_uploads = capability in ("file_search", "code_interpreter")
        return (may_store or not needs_uploads) and (not table or capability in table.supports)

    def keeps_to_servers(self, source: str, target: str) -> bool:
        """Whether one profile's words may go to another: not if that takes them off a server of its own."""
        here, there = (
            [self.models_in_use[name].url for name in (profile.model, profile.fallback) if name]
            for profile in (self.profiles[source], self.profiles[target])
        )
        # A fall-back is for an outage alone, so the first server must be the same.
        return here[0] is None or (there[0] == here[0] and {*there} <= {*here})

    def features_of(self, model: str) -> frozenset[Feature]:
        return frozenset(each for each in FEATURES if self.supports(model, each)) - set(self.api.disable)

    def browses_by_text(self, profile: Profile, site: str) -> bool:
        return self.sites[site].browse == "text" or not self.supports(profile.model, "computer")

    def words_for(self, channel: str, person: Person | None = None) -> Words:
        return Words(self.profiles[self.profile_for(channel)].locale_for(person))

    def mask(self, text: str) -> str:
        """The text as it may leave for the model's provider."""
        for pattern in self.redact:
            text = re.sub(pattern, "[redacted]", text)
        return text
