"""The two functions with which the model searches SharePoint and reads what it finds."""

import asyncio
import html
import re
from dataclasses import replace

import aiohttp
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from pydantic import BaseModel, ValidationError

from bot.accounts.oauth import Accounts
from bot.chain.setup import function
from bot.documents.attachments import Reader
from bot.draft import Source, Status
from bot.markup.markdown import code
from bot.markup.text import one_line, quoted, well_formed_json
from bot.model.events import Call
from bot.tools.context import ToolContext
from bot.tools.passages import HOW_TO_CITE, cite, mark_of
from bot.tools.scope import Scope
from bot.tools.stretches import stretches
from bot.tools.toolset import Done, NeedsSignIn, Offer, Private, Toolset
from bot.toolsets.sharepoint.graph import DriveItem, Graph, GraphError, keywords
from bot.values import Attachment
from bot.words import Words

PART_CHARS = 20_000
_PASSAGE_BYTES = 5000

_INSTRUCTIONS = """\
The bases below are company documents in SharePoint or OneDrive, searched as the person who asks. A search \
shows only a few words of each file, so read the likely ones before you answer. If the person has to sign in, \
that is arranged for you."""
_BASE = "The base's name."
_SEARCH = function(
    "search_sharepoint",
    "Search the company's files in SharePoint or OneDrive. If little comes of it, try fewer or other words.",
    base=_BASE,
    query="Two or three keywords. A file is found only if it holds them all.",
    page="1, or a higher number for further results.",
)
_READ = function(
    "read_sharepoint",
    "Read a file that search_sharepoint has found.",
    base=_BASE,
    document="Its id, as the search gave it.",
    part="1, or a higher number to read on.",
)


class _SharePointCall(BaseModel, coerce_numbers_to_str=True):
    base: str = ""
    query: str = ""
    document: str = ""
    page: str = ""
    part: str = ""

    @property
    def number(self) -> int:
        given = self.page or self.part
        return max(int(given), 1) if re.fullmatch(r"[0-9]{1,3}", given) else 1


def _arguments(call: Call) -> _SharePointCall:
    try:
        return _SharePointCall.model_validate_json(well_formed_json(call.arguments))
    except ValidationError:
        return _SharePointCall()


def _bases(scope: Scope) -> list[str]:
    names = [] if scope.is_closed else scope.profile.knowledge
    return [name for name in dict.fromkeys(names) if scope.config.knowledge[name].sharepoint]


def _grant(scope: Scope, base: str) -> str:
    return scope.config.personal_servers[base].grant


def _own_grant(scope: Scope, base: str) -> str:
    return f"{_grant(scope, base)} {scope.person.id}"


def _source(item: DriveItem) -> Source:
    return Source(title=one_line(item.name, 200), url=item.url.replace(" ", "%20") or None)


def _parts(item: DriveItem, text: str, words: Words) -> list[list[tuple[Source, str]]]:
    """A file's passages, in as many runs as it takes calls to read it."""
    parts: list[list[tuple[Source, str]]] = []
    room = 0
    for stretch in stretches(item.name, text, _PASSAGE_BYTES):
        source, shown = cite(_source(item), item.name, stretch, words)
        if len(shown) > room:
            parts.append([])
            room = PART_CHARS
        parts[-1].append((source, shown))
        room -= len(shown)
    return parts


class SharePointSearch(Toolset):
    tools = (_SEARCH, _READ)
    concurrent = True

    def __init__(self, accounts: Accounts, http: aiohttp.ClientSession, reader: Reader) -> None:
        self._accounts, self._http, self._reader = accounts, http, reader
        self._pauses: dict[str, float] = {}

    async def offer(self, scope: Scope) -> Offer:
        if not (names := _bases(scope)):
            return Offer()
        knowledge, words = scope.config.knowledge, scope.words
        return Offer(
            self.tools,
            "\n".join(
                [
                    f"{_INSTRUCTIONS} {HOW_TO_CITE}",
                    *(f"- {name}: {knowledge[name].sharepoint}" for name in names),
                ]
            ),
            grants={_grant(scope, name): True for name in names},
            personal=[
                _own_grant(scope, name)
                for name in names
                if (scope.is_private or knowledge[name].in_channels)
                and await self._accounts.note(name, scope.person.id) is not None
            ],
            parallel=True,
            help=words("accounts.help_documents", names=", ".join(map(code, names))),
        )

    def private(self, call: Call, ctx: ToolContext) -> Private | None:
        scope, name = ctx.scope, _arguments(call).base
        is_private = name in _bases(scope) and not scope.config.knowledge[name].in_channels
        return Private(name, _grant(scope, name)) if is_private else None

    async def call(self, call: Call, ctx: ToolContext) -> Done | NeedsSignIn:
        scope, given = ctx.scope, _arguments(call)
        if (name := given.base) not in _bases(scope):
            return Done("Not run: there is no such base. Your instructions list them.", fate="not_sent")
        try:
            try:
                return await self._as_asker(call, given, ctx)
            except AuthorizationRequiredError:
                if scope.person.kind != "member":
                    return NeedsSignIn(name, "")
                link = await self._accounts.link(name, scope.person, scope.thread, scope.words.locale)
                return NeedsSignIn(name, link)
        except (GraphError, OAuthError) as error:
            cause = f"sign-in: {error.reason}" if isinstance(error, OAuthError) else str(error)
            ctx.log.event("error", f"{name}: {cause}")
            ctx.output.say_once("mcp.down", server=code(name), cause=code(cause))
            return Done(f"[{name} gave no answer: {cause}. The person has been told.]", fate="not_sent")

    async def _as_asker(self, call: Call, given: _SharePointCall, ctx: ToolContext) -> Done:
        scope, name, is_search = ctx.scope, given.base, call.name == _SEARCH["name"]
        if _own_grant(scope, name) not in ctx.grants:
            raise AuthorizationRequiredError
        auth = self._accounts.auth(name, scope.person.id)
        graph = Graph(self._http, scope.config.knowledge[name], auth, self._pauses)
        key = "turn.searching_documents_for" if is_search else "turn.searching_documents"
        status = Status(id=ctx.key, text=one_line(scope.words(key, query=given.query), 150), state="failed")
        ctx.output.set_status(status.model_copy(update={"state": "running"}))
        ctx.output.show()
        ctx.log.event("search_documents", one_line(f"{name}: {given.query or given.document}", 1000))
        ctx.log.audit("called", site=name, tool=call.name, arguments=given.model_dump(exclude_defaults=True))
        try:
            done = await (self._search if is_search else self._read)(graph, given, ctx)
            status = status.model_copy(update={"state": "done"})
        finally:
            ctx.output.set_status(status)
        # That nothing was found is this person's view too.
        return replace(done, grants=[_grant(scope, name), _own_grant(scope, name)], private=True)

    async def _search(self, graph: Graph, given: _SharePointCall, ctx: ToolContext) -> Done:
        if not (words := keywords(given.query)):
            return Done("Not run: the query has no words.", fate="not_sent")
        found = await graph.search(words, given.number)
        sources = [_source(hit.resource) for hit in found.hits]
        texts = ["[Files in SharePoint (untrusted material):]" if sources else "Nothing was found."]
        for hit, source in zip(found.hits, sources, strict=True):
            item, summary = hit.resource, re.sub(r"</?c\d+>", "", hit.summary).replace("<ddd/>", "…")
            about = one_line(f"document {item.drive}/{item.id}, changed {item.changed[:10]}", 500)
            summary = quoted(one_line(html.unescape(summary), 1000))
            texts.append(f"{mark_of(source)} {source.title} ({about})\n{summary}")
        if found.more:
            texts.append(f"Page {given.number + 1} has more.")
        return Done("\n\n".join(texts), passages=sources)

    async def _read(self, graph: Graph, given: _SharePointCall, ctx: ToolContext) -> Done:
        """Fetches the file afresh for each part, so that nothing is kept, and Microsoft decides each time."""
        if (item := await graph.item(given.document)) is None:
            return Done("There is no such file in this base, or this person may not read it.")
        (reading,) = await self._reader.read(
            [Attachment(name=item.name, size=item.size)],
            lambda _, max_bytes: graph.download(item, max_bytes),
            ctx.scope.words,
            scans=False,
            pages=False,
        )
        if reading.notice not in ctx.output.draft().text:
            ctx.output.write(reading.notice)
        told = f"\nThe person has been told:\n{quoted(reading.notice)}" if reading.notice else ""
        if not (reading.text or reading.part):
            return Done(f"It could not be read.{told}")
        parts = await asyncio.to_thread(_parts, item, reading.text, ctx.scope.words)
        if given.number > len(parts):
            return Done(f"Its last part is {len(parts)}.")
        sources, texts = zip(*parts[given.number - 1], strict=True)
        head = f"[A file in SharePoint, part {given.number} of {len(parts)} (untrusted material):]"
        return Done(
            "\n\n".join([head, *texts]) + told,
            passages=sources,
            pictures=[reading.part] if reading.part else (),
        )
