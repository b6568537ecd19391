"""The provider's search of the company's documents."""

from bot.draft import Source
from bot.markup.markdown import code
from bot.model.events import Citation
from bot.tools.scope import Scope
from bot.tools.toolset import Offer, Toolset
from bot.toolsets.knowledge.bases import KnowledgeBases


class KnowledgeSearch(Toolset):
    def __init__(self, bases: KnowledgeBases) -> None:
        self._bases = bases

    async def offer(self, scope: Scope) -> Offer:
        names = [] if scope.is_closed else scope.config.at_provider(scope.profile.knowledge)
        words = scope.words
        search = await self._bases.search(names)
        if search.tool and not scope.supports("file_search"):
            # A fall-back. The grants stay, or the thread would be emptied.
            notice = words("models.no_documents", model=code(scope.profile.model))
            return Offer(grants=dict.fromkeys(search.grants, True), notices=[notice])
        return Offer(
            [search.tool] if search.tool else [],
            grants=dict.fromkeys(search.grants, True),
            help=words("commands.can_documents", names=", ".join(map(code, names))) if search.tool else "",
            notices=[words("turn.not_synced", name=code(name)) for name in search.missing],
        )

    async def source(self, citation: Citation) -> Source | None:
        return await self._bases.source(citation.file_id, citation.title) if citation.file_id else None
