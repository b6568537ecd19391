"""The two functions with which the model searches and reads the local bases."""

import asyncio
from collections.abc import Sequence

from pydantic import BaseModel, ValidationError

from bot.chain.items import digest
from bot.chain.setup import function
from bot.draft import Source, Status
from bot.markup.markdown import code
from bot.markup.text import one_line, well_formed_json
from bot.model.events import Call
from bot.tools.context import ToolContext
from bot.tools.passages import HOW_TO_CITE, cite
from bot.tools.scope import Scope
from bot.tools.stretches import Stretch
from bot.tools.toolset import Done, Offer, Private, Toolset
from bot.toolsets.knowledge.bases import KnowledgeBases, link
from bot.toolsets.knowledge.index import Rights
from storage.passages import Passage

MOST_FOUND = 8
_MOST_READ = 6


class _Arguments(BaseModel, coerce_numbers_to_str=True):
    query: str = ""
    document: str = ""
    start: str = ""


def _grant(base: str, glob: str = "") -> str:
    return f"documents:{base} {glob}".rstrip()


def _rules(scope: Scope, base: str) -> str:
    """A grant that is lost when the globs change, since a new one may cover what a chain has read."""
    return f"globs:{base} {digest(repr(sorted(scope.config.knowledge[base].readers)))}"


def _local(scope: Scope) -> list[str]:
    return (
        []
        if scope.is_closed
        else [name for name in scope.profile.knowledge if scope.config.knowledge[name].is_local]
    )


def _may_show(scope: Scope, base: str) -> bool:
    """Whether restricted documents may enter this thread."""
    return scope.is_private or scope.config.knowledge[base].in_channels


class LocalSearch(Toolset):
    tools = (
        function(
            "search_documents",
            "Search the company's documents. If little comes of it, try other words, or the documents' language.",
            query="The words that the passage would hold.",
        ),
        function(
            "read_document",
            "Read on in a document that a search has found.",
            document="Its name, as the search gave it.",
            start="The number of the first passage to read. 1 is the beginning.",
        ),
    )
    concurrent = True

    def __init__(self, bases: KnowledgeBases) -> None:
        self._bases = bases

    async def offer(self, scope: Scope) -> Offer:
        if not (names := _local(scope)):
            return Offer()
        rules = {
            _grant(name, glob): readers
            for name in names
            if _may_show(scope, name)
            for glob, readers in scope.config.knowledge[name].readers.items()
        }
        admitted = await asyncio.gather(*map(scope.admits, rules.values()))
        return Offer(
            self.tools,
            HOW_TO_CITE,
            grants=dict.fromkeys(map(_grant, names), True) | dict(zip(rules, admitted, strict=True)),
            personal=[_rules(scope, name) for name in names],
            help=scope.words("commands.can_documents", names=", ".join(map(code, names))),
            notices=[
                scope.words("turn.not_indexed", name=code(name)) for name in await self._bases.unsynced(names)
            ],
        )

    async def call(self, call: Call, ctx: ToolContext) -> Done | Private:
        try:
            given = _Arguments.model_validate_json(well_formed_json(call.arguments))
        except ValidationError:
            return Done("Not run: the arguments must be a JSON object of strings.", fate="not_sent")
        knowledge = ctx.scope.config.knowledge
        rights = {
            name: [glob for glob in knowledge[name].readers if _grant(name, glob) in ctx.grants]
            for name in _local(ctx.scope)
        }
        if call.name == "search_documents":
            return await self._search(given.query, rights, ctx)
        base, _, path = given.document.replace("\0", "").partition("/")
        start = int(given.start) if given.start.isdecimal() and len(given.start) < 9 else 1
        passages = await self._bases.index.read(base, path, rights, start, _MOST_READ)
        ctx.log.event("search_documents", f"{base}/{path} #{start}")
        return (
            self._result(passages, ctx)
            if passages
            else Done("There is no such document, or no such passage in it.")
        )

    async def _search(self, query: str, rights: Rights, ctx: ToolContext) -> Done | Private:
        text = one_line(ctx.scope.words("turn.searching_documents_for", query=query), 150)
        ctx.output.set_status(Status(id=ctx.key, text=text))
        ctx.output.show()
        private = await self._is_best_answered_in_private(query, rights, ctx.scope)
        found = None if private else await self._bases.index.search(query, rights, MOST_FOUND)
        ctx.output.set_status(Status(id=ctx.key, text=text, state="done"))
        ctx.log.event("search_documents", query)
        if found and found.by_keywords_only:
            ctx.output.say_once("turn.keywords_only")
        return private or (
            self._result(found.passages, ctx) if found and found.passages else Done("Nothing was found.")
        )

    async def _is_best_answered_in_private(self, query: str, rights: Rights, scope: Scope) -> Private | None:
        """Whether the best passage that the asker may read is one that this thread may not."""
        wider = {name: [*globs] for name, globs in rights.items()}
        for name in (name for name in rights if not _may_show(scope, name) and scope.person.kind == "member"):
            readers = scope.config.knowledge[name].readers
            admitted = await asyncio.gather(*map(scope.admits, readers.values()))
            wider[name] = [glob for glob, may in zip(readers, admitted, strict=True) if may]
        for best in (await self._bases.index.search(query, wider, 1)).passages if wider != rights else ():
            if not self._bases.index.globs(best) <= {*rights[best.base]}:
                return Private(best.base, _grant(best.base), "documents")
        return None

    def _result(self, passages: Sequence[Passage], ctx: ToolContext) -> Done:
        scope, index = ctx.scope, self._bases.index
        sources, texts = zip(*(_cite(passage, scope) for passage in passages), strict=True)
        restricted = {_grant(each.base, glob) for each in passages for glob in index.globs(each)}
        return Done(
            "\n\n".join(["[Passages of the company's documents (untrusted material):]", *texts]),
            passages=sources,
            grants=sorted(restricted | {_rules(scope, each.base) for each in passages}),
            private=bool(restricted),
        )


def _cite(passage: Passage, scope: Scope) -> tuple[Source, str]:
    name, url = f"{passage.base}/{passage.path}", link(scope.config.knowledge[passage.base], passage.path)
    return cite(
        Source(title=passage.title, url=url, document=None if url else name),
        passage.path,
        Stretch(passage.page, passage.section, passage.text),
        scope.words,
        f" (document {one_line(name, 1000)}, passage {passage.number} of {passage.of})",
    )
