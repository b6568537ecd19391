"""Puts a person's message before the model: who and when, what was said meanwhile, and the files."""

from bot.chat.context import ThreadContext, read_context
from bot.chat.files import AttachedFiles
from bot.markup.messages import body_of
from bot.markup.text import DATE_TIME, clock, one_line, paragraphs, quoted
from bot.state.inputs import Asked
from bot.state.progress import DROPPED, Task
from bot.tools.deadline import Interrupted
from bot.turn.respond import Responder
from bot.turn.turn import Finish, InputHandler, Next, Respond, Turn
from bot.values import Message
from bot.words.remembering import may_mean_to_remember
from storage.questions import Questions
from storage.store import Store


class MessageHandler(InputHandler[Asked]):
    def __init__(self, store: Store, responder: Responder, files: AttachedFiles) -> None:
        self._store, self._responder, self._files = store, responder, files

    async def begin(self, turn: Turn, given: Asked) -> Next:
        scope, message = turn.scope, given.message
        turn.log.audit(
            "asked", name=scope.person.name, channel=scope.thread.channel, profile=scope.profile_name
        )
        if turn.deadline.stopped and turn.access.allowed and not turn.recovered:
            await self._tell_dropped(turn, message)
            return Finish("stopped", DROPPED)
        if refusal := await self._responder.refusal(turn):
            return refusal
        for notice in turn.access.notices:
            turn.output.write(notice)
        if scope.config.max_memories and may_mean_to_remember(message.text):
            turn.output.say("memories.not_kept")
        turn.conversation.begin_task(Task(asked=message.text))
        await self._tell(turn, message)
        return Respond()

    async def after_reply(self, turn: Turn, given: Asked) -> None:
        await note_if_uncited(self._store.questions, turn)

    async def _tell(self, turn: Turn, message: Message) -> None:
        conversation, context = turn.conversation, await self._catch_up(turn, message)
        turn.output.write(context.notice)
        conversation.note_attachments(
            file.model_copy(update={"posted_by": each.author.id})
            for each in (*context.messages, message)
            for file in each.attachments
        )
        # A file that was posted earlier, followed by "summarise this", is as much the question's as its own.
        attachments = [file for each in (message, *reversed(context.messages)) for file in each.attachments]
        text = paragraphs(_own_words(turn, message), context.text)
        try:
            files, visuals = await self._files.read(turn, message, attachments) if attachments else ("", [])
        except Interrupted:
            conversation.tell_model(text)
            raise
        conversation.tell_model(paragraphs(text, files), visuals)

    async def _tell_dropped(self, turn: Turn, message: Message) -> None:
        """Tells the model of a message that was stopped before its turn, in case someone refers to it."""
        if not await self._store.turns.is_withdrawn(turn.id):
            heading = (
                f"[{one_line(message.author.name, 80)} wrote this, but it was stopped. Do not act on it.]"
            )
            context = await self._catch_up(turn, message)
            turn.conversation.tell_model(paragraphs(f"{heading}\n{quoted(body_of(message))}", context.text))

    async def _catch_up(self, turn: Turn, message: Message) -> ThreadContext:
        context = await read_context(self._store, turn, message)
        quotes = (quote for each in (*context.messages, message) for quote in each.quotes)
        authors = [*(each.author.id for each in context.messages), *(quote.author_id for quote in quotes)]
        for author in dict.fromkeys(filter(None, authors)):
            # Their words enter the chain though they started no turn, which `sayso forget` needs to know.
            turn.log.audit("quoted", author)
            turn.conversation.note_influence(author)
        return context


async def note_if_uncited(questions: Questions, turn: Turn) -> None:
    if turn.scope.profile.knowledge and turn.progress.status == "done" and not turn.progress.sources:
        await questions.note_uncited(turn.id)


def _own_words(turn: Turn, message: Message) -> str:
    thread = message.thread
    place = "a direct message" if thread.kind == "direct" else one_line(thread.name, 80) or f"a {thread.kind}"
    shared = " (shared with another organisation)" if thread.external else ""
    zone = message.author.timezone or message.utc_offset or turn.scope.profile.timezone
    when = clock(message.at, zone, f"%A {DATE_TIME}")
    return f"[{when}] {one_line(message.author.name, 80)} in {place}{shared}:\n{body_of(message)}"
