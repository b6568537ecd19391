"""Keeps a request within what its model can take: the size of its context, and pictures."""

from dataclasses import replace

from bot.chain import items
from bot.chain.chain import Chain, RequestSpec
from bot.markup.markdown import code
from bot.model.events import Failed, Finished
from bot.turn.stream import Streamer
from bot.turn.turn import Turn

SERVER_COMPACTS_AT = 0.6
_SUMMARISED_AT = 0.7
_FULL_AT = 0.95
_CROWDED = "context_tokens"


def _share(turn: Turn, chain: Chain, spec: RequestSpec) -> float:
    """How much of the model's context the chain's next request would fill. 0 if its size is not known."""
    if not (size := turn.scope.model.context_tokens):
        return 0
    so_far = chain.tokens or items.rough_tokens([spec.settings.instructions, spec.declared])
    return (so_far + items.rough_tokens(chain.unsent)) / size


async def make_room(turn: Turn, spec: RequestSpec, streamer: Streamer) -> None:
    """Takes out what the model cannot see, and summarises a chain that is nearly full."""
    conversation, scope = turn.conversation, turn.scope
    parts = (part for item in conversation.chain.unsent for part in items.pictures_in(item))
    if unseen := [part for part in parts if not scope.supports(part["type"])]:
        conversation.keep_unsent(items.without_parts(item, unseen) for item in conversation.chain.unsent)
        turn.output.say_once("models.no_pictures", model=code(scope.profile.model))
    chain = conversation.chain
    # Not between a call and its answer, which a summary would lose, unless it has to be.
    may = (chain.head or len(chain.unsent) > 1) and not any(map(items.is_output, chain.unsent))
    due = may and not spec.compact and _CROWDED not in turn.progress.rebuilt_for
    if due and _share(turn, chain, spec) > _SUMMARISED_AT and await streamer.summarise(turn):
        await conversation.rebuild(_CROWDED)


def overflow(turn: Turn, spec: RequestSpec) -> Failed | None:
    """Our own refusal of a request that cannot fit. Some servers would cut it short, and say nothing."""
    return Failed("too_long", _CROWDED) if _share(turn, turn.conversation.chain, spec) > _FULL_AT else None


def cut_if_full(turn: Turn, finished: Finished) -> Finished:
    """llama.cpp calls a response complete that ended only because the context did."""
    size, usage = turn.scope.model.context_tokens, finished.usage
    is_full = size and not finished.compacted and usage.input_tokens + usage.output_tokens == size
    return replace(finished, cut_short=_CROWDED) if is_full else finished
