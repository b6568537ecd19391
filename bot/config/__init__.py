"""What `sayso.toml` can say. It holds no secrets."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote, urlsplit

import regex
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    ModelWrapValidatorHandler,
    ValidationInfo,
    model_validator,
)

from bot.config.console import ConsoleAccess
from bot.config.models import FEATURES, Feature, ModelTable
from bot.config.payload import check_path, check_title
from bot.config.schema import Schema, check_schema
from bot.config.timetable import check_line
from bot.values import Locale, Person, Thread, known_timezone, platform_of
from bot.words import Words
from sandbox.wire import SiteRules, origin_of

DEFAULT_MODEL = "gpt-6.2-sol"
MOST_BURST = 20
ASKER = "asker"
"""Among `approvers`, whoever asked."""

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


def _platform_id(text: str) -> str:
    if not re.fullmatch(r"(slack|teams|console):[^\s@#]\S*", text):
        raise ValueError(
            f"{text!r} is not an id; write slack:<id>, teams:<id> or console:<name>, as `whoami` shows them"
        )
    return text


def _approver(text: str) -> str:
    return text if text == ASKER else _platform_id(text)


def _timezone(name: str) -> str:
    if not known_timezone(name):
        raise ValueError(f"{name!r} is not a time zone; write an IANA name such as Asia/Seoul")
    return name


def _server_url(url: str) -> str:
    origin_of(url)
    if "@" in urlsplit(url).netloc:
        raise ValueError("the config holds no secrets: take the user out of the address, and use token_env")
    return url


def _sharepoint_url(url: HttpUrl) -> HttpUrl:
    if url.scheme != "https" or url.username or re.search(r'[?#"*]|/:\w:/|\.aspx$', unquote(str(url))):
        raise ValueError(
            "write the address of a site, library or folder, such as https://example.sharepoint.com/sites/hr, "
            "and not that of a page or a sharing link"
        )
    return url


def _graph_url(url: str) -> str:
    if not re.fullmatch(r"(https://[\w.-]+|http://127\.0\.0\.1)(:\d+)?/?", url):
        raise ValueError("write only https:// and the host, such as https://graph.microsoft.us")
    return url.rstrip("/")


def _pattern(text: str) -> str:
    try:
        re.compile(text)
        regex.compile(text)
    except (re.error, regex.error, OverflowError) as error:
        raise ValueError(f"{text!r} is not a regular expression: {error}") from None
    return text


def _toml(path: Path) -> Path:
    if path.suffix.lower() != ".toml":
        raise ValueError("cases are added as TOML, so name a file that ends in .toml")
    return path


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", ".")) / path.expanduser()


Id = Annotated[str, AfterValidator(_platform_id)]
Timezone = Annotated[str, AfterValidator(_timezone)]
Pattern = Annotated[str, AfterValidator(_pattern)]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Dollars = Annotated[float, Field(ge=0)]
_OneOrMore = BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
Paths = Annotated[list[Annotated[str, AfterValidator(check_path)]], _OneOrMore]


class ConfigTable(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Cap(ConfigTable):
    daily: Dollars | None = None
    monthly: Dollars | None = None


class Profile(ConfigTable):
    channels: list[Id] = []
    """A person's id stands for their direct messages."""
    external: bool = False
    users: list[Id] | None = None
    model: str = Field(DEFAULT_MODEL, min_length=1)
    fallback: str | None = Field(None, min_length=1)
    """The model that answers while `model`'s server is down."""
    instructions: str = ""
    effort: Effort = "medium"
    think_effort: Effort = "high"
    quick_effort: Effort = "low"
    web_search: bool = True
    read_channel: bool = False
    analysis: bool = False
    knowledge: list[str] = []
    sites: list[str] = []
    mcp: list[str] = []
    locale: Locale = "en"
    timezone: Timezone = "UTC"
    country: str | None = Field(None, pattern=r"^[A-Z]{2}$")
    max_steps: int = Field(60, ge=2)
    max_seconds: float = Field(900, gt=0)
    max_cost: float = Field(5, gt=0)
    cap: Cap = Cap()
    person_cap: Cap = Cap(daily=100)
    max_schedules: int = Field(5, ge=0)
    """How many schedules one person may make from chat."""
    min_schedule_minutes: int = Field(15, ge=1)
    hand_over_to: Annotated[list[Id], _OneOrMore] = []
    hand_overs_per_hour: int = Field(3, ge=1)
    """For each person."""
    chase_minutes: float = Field(30, gt=0, le=7 * 24 * 60)

    def locale_for(self, person: Person | None) -> Locale:
        """The language of the bot's own words: the admin's choice, or else the person's."""
        own = person.locale if person and "locale" not in self.model_fields_set else None
        return own or self.locale


class ApprovalPolicy(ConfigTable):
    """Who may use a site or a server, and who decides on its actions."""

    users: list[Id] | None = None
    approvers: list[Annotated[str, AfterValidator(_approver)]] = []
    approval_channels: list[Id] = []
    self_approval: bool = False
    approval_minutes: float = Field(30, gt=0, le=14 * 24 * 60)
    max_cards: int = Field(10, ge=1)
    approvals_required: int = Field(1, ge=1, le=5)
    escalate_minutes: float | None = Field(None, gt=0)
    escalate_to: Annotated[list[Id], _OneOrMore] = []

    @model_validator(mode="after")
    def _can_be_decided(self) -> Self:
        if (self.escalate_minutes is None) != (not self.escalate_to):
            raise ValueError("give escalate_minutes and escalate_to together")
        if (self.escalate_minutes or 0) >= self.approval_minutes:
            raise ValueError(
                f"escalate_minutes must be less than approval_minutes ({self.approval_minutes:g})"
            )
        return self

    @model_validator(mode="after")
    def _one_channel_per_platform(self) -> Self:
        if len({platform_of(channel) for channel in self.approval_channels}) < len(self.approval_channels):
            raise ValueError("approval_channels takes at most one channel for each platform")
        return self

    def approvers_for(self, asker: str) -> list[str]:
        return [asker if each == ASKER else each for each in self.approvers]


class Site(ApprovalPolicy, SiteRules):
    description: str = ""
    browse: Literal["screenshots", "text"] = "screenshots"
    in_channels: bool = False
    _table: dict[str, Any]

    @property
    def table(self) -> dict[str, Any]:
        """As it was written, before its origins lost their paths."""
        return self._table

    @model_validator(mode="wrap")
    @classmethod
    def _keep_table(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        site = validate(given)
        if isinstance(given, dict):
            site._table = given
        return site

    @cached_property
    def rules(self) -> SiteRules:
        return SiteRules(**{name: getattr(self, name) for name in SiteRules.model_fields})


class OAuthClient(ConfigTable):
    """What an authorization server needs beyond discovery. An empty parameter is left out of the request."""

    issuer: str | None = None
    client_id: str | None = None
    client_secret_env: Variable | None = None
    resource: str | None = None
    scopes: list[str] | None = None
    assume_pkce_support: bool = False
    authorization_params: dict[str, str] = {}
    token_params: dict[str, str] = {}

    @model_validator(mode="after")
    def _client_is_whole(self) -> Self:
        if (self.client_secret_env and not self.client_id) or (self.client_id and not self.issuer):
            raise ValueError("a registered client needs both client_id and issuer")
        return self


class McpServer(ApprovalPolicy):
    url: Annotated[str, AfterValidator(_server_url)] | None = None
    command: list[str] = []
    env: list[Variable] | dict[Variable, str] = []
    """For `command`: the variables of ours that it gets, or a table of values that are no secret."""
    folder: Annotated[Path, AfterValidator(_beside_config)] = Field(Path(), validate_default=True)
    description: str = ""
    account: Literal["shared", "person"] = "shared"
    token_env: Variable | None = None
    oauth: OAuthClient = OAuthClient()
    in_channels: bool = False
    public: bool = False
    reads: list[str] = []
    deny: list[str] = []
    trust_hints: bool = False
    timeout_seconds: float = Field(60, gt=0, le=3600)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if (self.url is None) == (not self.command):
            raise ValueError('give either url = "https://…" or command = ["program", …]')
        if self.command and (self.token_env or self.account == "person"):
            raise ValueError('token_env and account = "person" need a url; give a command its secrets by env')
        if self.url and self.env:
            raise ValueError("env is only for a command; give a url its token by token_env")
        if self.token_env and self.account == "person":
            raise ValueError('give either token_env or account = "person"')
        if self.account != "person" and self.oauth != OAuthClient():
            raise ValueError('oauth needs account = "person"')
        return self

    def rule_for(self, tool: str, *, read_only_hint: bool) -> Literal["read", "ask", "deny"]:
        if any(fnmatchcase(tool, pattern) for pattern in self.deny):
            return "deny"
        listed = any(fnmatchcase(tool, pattern) for pattern in self.reads)
        return "read" if listed or (self.trust_hints and read_only_hint) else "ask"


class Knowledge(ConfigTable):
    path: Annotated[Path, AfterValidator(_beside_config)] | None = None
    vector_store: str | None = None
    sharepoint: Annotated[HttpUrl, AfterValidator(_sharepoint_url)] | None = None
    oauth: OAuthClient = OAuthClient()
    graph_url: Annotated[str, AfterValidator(_graph_url)] = "https://graph.microsoft.com"
    base_url: HttpUrl | None = None
    chunk_tokens: int = Field(800, ge=100, le=4096)
    index: Literal["provider", "local"] = "provider"
    embeddings: str | None = Field(None, min_length=1)
    readers: dict[Annotated[str, Field(min_length=1)], list[Id]] = {}
    """By a glob over paths, who may read those documents. The others are for everybody."""
    in_channels: bool = False
    sync_minutes: float | None = Field(None, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _local_where_needed(cls, data: Any, info: ValidationInfo) -> Any:
        if not isinstance(data, dict) or not (data.get("readers") or data.get("embeddings")):
            return data
        if data.get("index", "local") != "local" or "path" not in data:
            raise ValueError('readers and embeddings need a path, and index = "local"')
        folder = _beside_config(Path(str(data.get("embeddings"))), info)
        return data | {"index": "local"} | ({"embeddings": str(folder)} if folder.is_dir() else {})

    @property
    def is_local(self) -> bool:
        return self.path is not None and self.index == "local"

    @property
    def is_uploaded(self) -> bool:
        return self.path is not None and self.index == "provider"

    @property
    def is_at_provider(self) -> bool:
        return self.is_uploaded or self.vector_store is not None

    @property
    def sync_seconds(self) -> float:
        """How often the service syncs it. Zero for never."""
        return 60 * (15 * self.is_local if self.sync_minutes is None else self.sync_minutes) * bool(self.path)

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(each is not None for each in (self.path, self.vector_store, self.sharepoint)) != 1:
            raise ValueError(
                'give either path = "folder" or vector_store = "vs_…" or sharepoint = "https://…"'
            )
        if not self.sharepoint and self.oauth != OAuthClient():
            raise ValueError("oauth is only for sharepoint")
        if self.sharepoint and not (
            self.oauth.client_secret_env and str(self.oauth.issuer).endswith("/v2.0")
        ):
            raise ValueError(
                "sharepoint needs an oauth table with client_id, client_secret_env and "
                'issuer = "https://login.microsoftonline.com/<tenant id>/v2.0"'
            )
        return self


class PersonalServer(ConfigTable):
    """An MCP server or a SharePoint base, at which each person has an account of their own."""

    url: str
    oauth: OAuthClient
    grant: str
    """The right to use it."""
    graph_url: str = ""
    """Set for SharePoint."""


class Automation(ConfigTable):
    channel: Id
    prompt: str = Field(min_length=1)
    schedule: Annotated[str, AfterValidator(check_line)] | None = None
    match: Pattern | None = Field(None, min_length=1)
    webhook_secret_env: Variable | None = None
    timezone: Timezone | None = None
    owner: Id | None = None
    result_schema: Annotated[Schema, BeforeValidator(check_schema)] | None = Field(None, alias="schema")
    quiet_if: str | None = None
    """The result's field that means "nothing to report"."""
    title: Annotated[str, AfterValidator(check_title)] | None = None
    cooldown_seconds: float = Field(30, ge=0, le=24 * 3600)
    burst: int = Field(5, ge=1, le=MOST_BURST)
    url_token: bool = False
    thread_key: Paths = []
    thread_hours: float = Field(24, gt=0)
    duplicate_key: Paths = []
    duplicate_minutes: float = Field(60, gt=0)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if sum(each is not None for each in (self.schedule, self.match, self.webhook_secret_env)) != 1:
            raise ValueError("give exactly one of schedule, match and webhook_secret_env")
        if self.kind != "webhook" and (self.url_token or self.thread_key or self.duplicate_key):
            raise ValueError("url_token, thread_key and duplicate_key are only for a webhook")
        flag = (self.result_schema or {}).get("properties", {}).get(self.quiet_if)
        if self.quiet_if is not None and not (isinstance(flag, dict) and flag.get("type") == "boolean"):
            raise ValueError(f"quiet_if: the schema has no boolean property {self.quiet_if!r}")
        return self

    @property
    def kind(self) -> Literal["schedule", "match", "webhook"]:
        return "schedule" if self.schedule else "match" if self.match else "webhook"


class Price(ConfigTable):
    """Dollars for a million tokens, or for a thousand searches."""

    input: Dollars
    output: Dollars
    cached: Dollars | None = None
    cache_write: Dollars | None = None
    web_search: Dollars = 10
    file_search: Dollars = 2.5
    container: Dollars = 0.03
    """For one of the code interpreter's."""


class ModelApi(ConfigTable):
    store: bool = True
    disable: list[Feature] = []
    compact_threshold: int = Field(200_000, ge=1000)
    timeout_seconds: float = Field(120, gt=0)
    """The longest silence on a stream."""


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
    eval_file: Annotated[Path, AfterValidator(_toml), AfterValidator(_beside_config)] | None = None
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
            {self.models_in_use[name].url for name in (profile.model, profile.fallback) if name}
            for profile in (self.profiles[source], self.profiles[target])
        )
        return None in here or there <= here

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
