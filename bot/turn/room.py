"""Keeps a request within what its model can take: the size of its context, and pictures."""

from dataclasses import replace

from bot.chain import items
from bot.chain.chain import Chain, RequestSpec
from bot.chain.history import Past
from bot.markup.markdown import code
from bot.model.events import Failed, Finished
from bot.turn.stream import Streamer
from bot.turn.turn import Turn

SERVER_COMPACTS_AT = 0.6
_SUMMARISED_AT = 0.7
_CUT_AT = 0.85
_FULL_AT = 0.95
_DENSE = 1.6
"""How many more tokens a snapshot or JSON takes than prose."""
_KEPT_TOKENS = 200
"""Of a result that the model has read already."""
_CROWDED = "context_tokens"


def _share(turn: Turn, chain: Chain, spec: RequestSpec) -> float:
    """How much of the model's context the chain's next request would fill. 0 if its size is not known."""
    if not (size := turn.scope.model.context_tokens):
        return 0
    so_far = chain.tokens or items.rough_tokens([spec.settings.instructions, spec.declared])
    new = (items.rough_tokens(item) * (_DENSE if items.is_output(item) else 1) for item in chain.unsent)
    return (so_far + sum(new)) / size


async def make_room(turn: Turn, spec: RequestSpec, streamer: Streamer) -> None:
    """Takes out what the model cannot see, and summarises or shortens a chain that is nearly full."""
    conversation, scope = turn.conversation, turn.scope
    parts = (part for item in conversation.chain.unsent for part in items.pictures_in(item))
    if unseen := [part for part in parts if not scope.supports(part["type"])]:
        conversation.keep_unsent(items.without_parts(item, unseen) for item in conversation.chain.unsent)
        turn.output.say_once("models.no_pictures", model=code(scope.profile.model))
    chain = conversation.chain
    if spec.compact or _share(turn, chain, spec) <= _SUMMARISED_AT:
        return
    if any(map(items.is_output, chain.unsent)):
        # A summary would lose the steps of the work that is under way.
        await _shorten_earlier_results(turn)
        _shorten_new_results(turn, spec)
        return
    due = (chain.head or len(chain.unsent) > 1) and _CROWDED not in turn.progress.rebuilt_for
    if due and await streamer.summarise(turn):
        await conversation.rebuild(_CROWDED)


async def _shorten_earlier_results(turn: Turn) -> None:
    """All at once, since each time costs a cache miss. Only a replayed chain has any within our reach."""
    earlier = await turn.conversation.earlier()
    if (kept := [items.shortened(item, _KEPT_TOKENS) for item in earlier]) != earlier:
        chain = turn.conversation.chain
        before, after = (items.rough_tokens([chain.settings, each]) for each in (earlier, kept))
        changes = {"past": Past(fresh=[kept]), "tokens": chain.tokens * after // before}
        turn.conversation.advance(chain.model_copy(update=changes))


def _shorten_new_results(turn: Turn, spec: RequestSpec) -> None:
    """Cuts them to what room is left. If that is next to none, the request overflows and the chain starts anew."""
    chain, size = turn.conversation.chain, turn.scope.model.context_tokens or 0
    long = [item for item in chain.unsent if items.shortened(item, _KEPT_TOKENS) != item]
    excess = int((_share(turn, chain, spec) - _CUT_AT) * size / _DENSE)
    if long and excess > 0 and (each := (items.rough_tokens(long) - excess) // len(long)) >= _KEPT_TOKENS:
        turn.conversation.keep_unsent(items.shortened(item, each) for item in chain.unsent)
        turn.output.say_once("models.results_cut", model=code(turn.scope.profile.model))


def overflow(turn: Turn, spec: RequestSpec) -> Failed | None:
    """Our own refusal of a request that cannot fit. Some servers would cut it short, and say nothing."""
    return Failed("too_long", _CROWDED) if _share(turn, turn.conversation.chain, spec) > _FULL_AT else None


def cut_if_full(turn: Turn, finished: Finished) -> Finished:
    """llama.cpp calls a response complete that ended only because the context did."""
    size, usage = turn.scope.model.context_tokens, finished.usage
    is_full = size and not finished.compacted and usage.input_tokens + usage.output_tokens == size
    return replace(finished, cut_short=_CROWDED) if is_full else finished
