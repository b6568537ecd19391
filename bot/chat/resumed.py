"""The turn of a request that goes on: in its asker's direct messages, or after they have signed in."""

from bot.chat.message import note_if_uncited
from bot.markup.text import one_line, paragraphs
from bot.state.inputs import Resumed
from bot.state.progress import Task
from bot.turn.respond import Responder
from bot.turn.turn import Finish, InputHandler, Next, Respond, Turn
from storage.questions import Questions


class ResumedHandler(InputHandler[Resumed]):
    def __init__(self, responder: Responder, questions: Questions) -> None:
        self._responder, self._questions = responder, questions

    async def begin(self, turn: Turn, given: Resumed) -> Next:
        conversation, name = turn.conversation, one_line(given.person.name, 80)
        asked = given.asked if given.kind == "carried" else conversation.end_sign_in(given.person.id)
        if asked is None:
            # The thread has started afresh since.
            return Finish()
        # Also if it is refused: their words are in its input, where `forget` must find them.
        for author in given.authors:
            turn.log.audit("quoted", author)
        if refusal := await self._responder.refusal(turn):
            return refusal
        conversation.note_influence(*given.authors)
        conversation.draw_on((), given.person.id, private=given.read_private)
        conversation.begin_task(Task(asked=asked))
        if given.kind == "carried":
            note = f"[This is {name}'s direct message, where {given.target} may be used. "
            note += "The above is from a channel.]"
        else:
            note = f"[{name} has signed in to {given.target}.]"
        conversation.tell_model(paragraphs(given.context, f"{note} Carry on with their request:\n{asked}"))
        return Respond()

    async def after_reply(self, turn: Turn, given: Resumed) -> None:
        await note_if_uncited(self._questions, turn)
