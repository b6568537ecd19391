"""One response, and what follows from the way in which it ends."""

from dataclasses import replace
from functools import partial

from bot.chain import items
from bot.chain.chain import Chain, NextRequest, RequestSpec, next_request, rebuild_reason, tool_name
from bot.markup.markdown import code
from bot.markup.text import paragraphs
from bot.model.events import Failed, Finished
from bot.tools.deadline import Interrupted
from bot.turn.answer import Answer
from bot.turn.calls import Calls
from bot.turn.recovery import Recovery, blames_input, falls_back, may_blame_past
from bot.turn.room import SERVER_COMPACTS_AT, cut_if_full, make_room, overflow
from bot.turn.spend import Caps
from bot.turn.stream import Streamer
from bot.turn.suspects import Suspects
from bot.turn.turn import Finish, Next, Respond, RunCalls, Turn

_NEAR_CAP = 0.8
_WRAP_UP = (
    "you are at this turn's limit. Call no tool. Say briefly what you have found or done, and what is left."
)


class Responder:
    def __init__(self, streamer: Streamer, recovery: Recovery, calls: Calls, caps: Caps) -> None:
        self._streamer, self._recovery = streamer, recovery
        self._calls, self._caps = calls, caps

    async def refusal(self, turn: Turn) -> Finish | None:
        """Ends the turn, and says why, if the model may not respond to this person now."""
        access, say = turn.access, turn.output.say
        if access.allowed is False:
            say("turn.not_allowed")
            return Finish("failed", "not among the profile's users")
        if not access.allowed or access.unknown.intersection(turn.conversation.chain.drawn_on):
            say("turn.groups_unknown")
            return Finish("failed", "the person's groups could not be looked up")
        if turn.conversation.state.halted:
            say("turn.policy_stop")
            return Finish("failed", "policy_stop")
        if access.unknown:
            say("turn.grants_unknown")
        return await self._caps.check(turn)

    async def respond(self, turn: Turn) -> Next:
        progress, profile = turn.progress, turn.scope.profile
        if progress.steps and (capped := await self._caps.check(turn)):
            return capped
        turn.conversation.count_step()
        last = (
            progress.steps >= profile.max_steps
            or turn.deadline.share_used >= _NEAR_CAP
            or progress.cost >= profile.max_cost * _NEAR_CAP
        )
        turn.output.show()
        request, ended, text = await self._send(turn, wrap_up=last)
        if isinstance(ended, Failed):
            if falls_back(turn, ended):
                return await self._recovery.fall_back(turn, ended)
            turn.output.write(text)
            return await self._recovery.give_up(turn, ended)
        if problem := _off_schema(turn, ended, text):
            turn.conversation.advance(request.chain_after(ended))
            return _correct(turn, text, problem, last=last)
        return await self._take(turn, request, ended, last=last)

    async def compact(self, turn: Turn) -> Finish | None:
        """Shortens the chain: by the server's own compaction, or else by a summary. Ends the turn if it fails."""
        if "compaction_trigger" in await self._streamer.features(turn):
            request, ended, _ = await self._send(turn, compact=True)
            if isinstance(ended, Finished) and ended.compacted and not ended.calls:
                turn.conversation.advance(request.chain_after(ended))
                return None
            if isinstance(ended, Failed) and ended.feature != "compaction_trigger":
                return await self._recovery.give_up(turn, ended)
        if not await self._streamer.summarise(turn):
            turn.output.say("turn.not_compacted")
            return Finish("failed", "no summary")
        await turn.conversation.rebuild("compaction_trigger")
        return None

    async def _spec(self, turn: Turn, *, wrap_up: bool, compact: bool) -> RequestSpec:
        scope, profile, state = turn.scope, turn.scope.profile, turn.conversation.state
        effort = {None: profile.effort, "think": profile.think_effort, "quick": profile.quick_effort}[
            state.mode
        ]
        schema = turn.progress.task.output_schema
        in_words = schema and not scope.supports("json_schema")
        changes = {"effort": effort} | ({"format": schema.format} if schema and not in_words else {})
        threshold, context = scope.config.api.compact_threshold, scope.model.context_tokens
        spec = RequestSpec(
            turn.access.settings(profile).model_copy(update=changes),
            features=await self._streamer.features(turn),
            thread_id=turn.output.thread.id,
            cache_group=f"{scope.thread.platform}:{scope.profile_name}",
            compact_threshold=min(threshold, int(context * SERVER_COMPACTS_AT)) if context else threshold,
            once=schema.instruction if schema and in_words else "",
            withheld=turn.access.withheld(state),
            compact=compact,
        )
        if wrap_up:
            return replace(
                spec,
                once=paragraphs(_WRAP_UP, spec.once),
                withheld=frozenset(map(tool_name, spec.settings.tools)),
            )
        return spec

    async def _send(
        self, turn: Turn, *, wrap_up: bool = False, compact: bool = False
    ) -> tuple[NextRequest, Finished | Failed, str]:
        """Sends the chain's next request, again and again while what fails can be mended. Also returns its text."""
        conversation, output, suspects = turn.conversation, turn.output, Suspects()
        failures: list[Failed] = []
        set_aside: Chain | None = None
        while True:
            spec = await self._spec(turn, wrap_up=wrap_up, compact=compact)
            if not turn.access.held.issuperset(conversation.chain.drawn_on):
                await conversation.rebuild("audience")
            if reason := rebuild_reason(conversation.chain, spec):
                await conversation.rebuild(reason)
            await make_room(turn, spec, self._streamer)
            await conversation.give_background(turn.access.background)
            earlier = await conversation.earlier()
            request = next_request(suspects.left_out_of(conversation.chain), spec, earlier)
            answer, before = Answer(number_of=partial(_number_of, turn)), output.draft()
            try:
                ended = overflow(turn, spec) or await self._streamer.stream(
                    turn, request.body, answer, shown=not compact
                )
            except Interrupted:
                output.write(answer.text)
                raise
            if isinstance(ended, Finished):
                if not _off_schema(turn, ended := cut_if_full(turn, ended), answer.text):
                    output.write_answer(answer.text)
                    conversation.note_answer(answer.text)
                _say_what_was_left_out(turn, suspects)
                return request, ended, answer.text
            failures.append(ended)
            output.settle_statuses("failed", but=before.statuses)
            if not (
                await self._recovery.recover(turn, request, failures)
                or (blames_input(ended) and suspects.try_next(conversation.chain, turn.progress.prompt_text))
            ):
                if not may_blame_past(request, ended):
                    # A chain that was set aside was not to blame after all.
                    conversation.advance(set_aside or conversation.chain)
                    return request, ended, answer.text
                set_aside = conversation.chain
                await conversation.rebuild(ended.kind)
            output.keep_sources(len(before.sources))

    async def _take(self, turn: Turn, request: NextRequest, finished: Finished, *, last: bool) -> Next:
        after, conversation, say = request.chain_after(finished), turn.conversation, turn.output.say
        if finished.cut_short:
            # Its calls may be half made, so they never run; and a head with open calls could not be continued.
            if not finished.calls:
                conversation.advance(after)
            key = "turn.filtered" if finished.cut_short == "content_filter" else "turn.cut_short"
            say(key, code=code(finished.cut_short))
            return Finish("failed", f"incomplete: {finished.cut_short}")
        if any(call.safety_checks for call in finished.calls):
            return await self._calls.ask_about_flagged(turn, after)
        conversation.advance(after)
        if last:
            say("turn.at_limit")
        elif finished.calls:
            return RunCalls()
        elif finished.only_commentary:
            conversation.advance(after.with_items(items.developer("Go on, and give your answer.")))
            return Respond()
        elif not turn.progress.answer.strip():
            say("turn.empty")
        return Finish()


def _off_schema(turn: Turn, finished: Finished, text: str) -> str:
    """What is wrong with a response that should be a structured result."""
    schema = turn.progress.task.output_schema
    is_result = not (finished.calls or finished.cut_short or finished.only_commentary or finished.refused)
    return schema.problem_with(text) if schema and text and is_result else ""


def _correct(turn: Turn, text: str, problem: str, *, last: bool) -> Next:
    if (schema := turn.progress.task.output_schema) and not (last or turn.progress.corrected):
        turn.conversation.correct(f"[That is not a valid result ({problem}). Again: {schema.instruction}]")
        return Respond()
    turn.output.say("models.off_schema", problem=code(problem))
    turn.output.write(text)
    turn.conversation.note_answer(text)
    return Finish("failed", "the answer does not match the schema")


def _number_of(turn: Turn, mark: str) -> int | None:
    source = turn.conversation.state.passages.get(mark)
    number = turn.output.add_source(source) if source else None
    # A mark would break a structured result's JSON.
    return None if turn.progress.task.output_schema else number


def _say_what_was_left_out(turn: Turn, suspects: Suspects) -> None:
    if suspects.visuals:
        turn.output.say("turn.refused_pictures")
    if suspects.messages:
        turn.output.say("turn.refused_earlier", count=len(suspects.messages))
        turn.conversation.note_refused(suspects.messages)
