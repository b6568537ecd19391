"""The page of questions that the bot did not settle, and what an admin can do about them."""

import asyncio
import re
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from aiohttp import web

from adapters.console.admin.eval_file import add_case
from adapters.console.admin.grouping import grouped
from adapters.console.admin.reading import DirectMessages
from adapters.console.pages import form_of, wants_page, words_for
from adapters.console.roles import VIEWER, needs
from bot.config import Config
from bot.markup.text import one_line, visible, well_formed
from bot.toolsets.knowledge.written import path_of
from storage.database import Database
from storage.history import History
from storage.questions import Questions, WrittenAnswer
from storage.records import AuditEntry

PATH = "/admin/missing"
DAYS = 90
MOST_READ = 2000
MOST_GROUPS = 50
MOST_QUESTION_CHARS = 1000
MOST_ANSWER_CHARS = 20_000
_MOST_CHARS = {"question": MOST_QUESTION_CHARS, "answer": MOST_ANSWER_CHARS}
_DONE = ("saved", "removed", "added", "dismissed")


class MissingAnswers:
    def __init__(
        self,
        database: Database,
        config: Config,
        to_sync: set[str],
        eval_file: Path,
        page: Callable[..., web.Response],
    ) -> None:
        self._config, self._to_sync, self._eval_file, self._page = config, to_sync, eval_file, page
        self._questions, self._history = Questions(database), History(database)

    def routes(self) -> Sequence[web.RouteDef]:
        return [web.get(PATH, self._show), web.post(PATH, self._act)]

    @property
    def _bases(self) -> list[str]:
        return [name for name, each in self._config.knowledge.items() if each.is_local]

    @needs("admin")
    async def _show(self, request: web.Request) -> web.Response:
        return await self._draw(request, {}, done=request.query.get("done", ""))

    async def _draw(
        self, request: web.Request, typed: Mapping[str, str], *, done: str = "", fault: str = ""
    ) -> web.Response:
        """`typed` is a form that stays open with what was written in it."""
        found = await self._questions.unsettled(time.time() - DAYS * 24 * 3600, MOST_READ)
        withheld = await DirectMessages(self._history).withheld(request, {each.turn_id for each in found})
        groups = await asyncio.to_thread(grouped, [each for each in found if each.turn_id not in withheld])
        return self._page(
            request,
            "missing",
            groups=groups[:MOST_GROUPS],
            more=len(groups[MOST_GROUPS:]),
            is_cut=len(found) == MOST_READ,
            days=DAYS,
            withheld=withheld,
            written=await self._questions.answers(),
            bases=self._bases,
            profiles=self._config.profiles,
            eval_file=self._eval_file,
            most_chars=_MOST_CHARS,
            done=done if done in _DONE else "",
            fault=fault,
            typed=typed,
        )

    async def _refuse(
        self, request: web.Request, form: Mapping[str, str], status: int, why: str
    ) -> web.Response:
        response = (
            await self._draw(request, form, fault=why) if wants_page(request) else web.Response(text=why)
        )
        response.set_status(status)
        return response

    @needs("admin")
    async def _act(self, request: web.Request) -> web.Response:
        form = {
            key: visible(well_formed(str(value))).strip() for key, value in (await form_of(request)).items()
        }
        question, answer, done = form.get("question", ""), form.get("answer", ""), form.get("do", "")
        written = next(
            (each for each in await self._questions.answers() if str(each.id) == form.get("id")), None
        )
        base, words = written.base if written else form.get("base", ""), words_for(request)
        faults = {
            "do": done not in _DONE,
            "id": written is None and ("id" in form or done == "removed"),
            "turns": not re.fullmatch(rf"(?:[0-9]{{1,18}}(?: |$)){{0,{MOST_READ}}}", form.get("turns", "")),
            "question": done in ("saved", "added") and not 0 < len(question) <= MOST_QUESTION_CHARS,
            "answer": done == "saved" and not 0 < len(answer) <= MOST_ANSWER_CHARS,
            "base": done == "saved" and base not in self._bases,
        }
        if wrong := next((name for name, is_wrong in faults.items() if is_wrong), None):
            why = words("missing.bad_field", name=wrong, **_MOST_CHARS)
            return await self._refuse(request, form, 400, why)
        question = one_line(question, MOST_QUESTION_CHARS)
        if done == "added":
            try:
                await asyncio.to_thread(add_case, self._eval_file, self._case(question, form, written))
            except (OSError, ValueError) as error:
                why = words("missing.not_added", file=self._eval_file, reason=error)
                return await self._refuse(request, form, 409, why)
            # A redirect would lose an answer that is typed and not yet saved.
            return await self._draw(request, form, done=done)
        if done != "dismissed":
            await self._write(done, written, base, question, answer)
            entry = AuditEntry(f"answer_{done}", request[VIEWER].person.id, "", None, {"site": base})
            await self._history.record(entry)
        await self._questions.deal_with([*map(int, form.get("turns", "").split())])
        raise web.HTTPSeeOther(request.rel_url.update_query(done=done))

    async def _write(
        self, done: str, written: WrittenAnswer | None, base: str, question: str, answer: str
    ) -> None:
        if written is None:
            await self._questions.add_answer(base, question, answer)
        elif done == "saved":
            await self._questions.change_answer(written.id, question, answer)
        else:
            await self._questions.remove_answer(written.id)
        if base in self._bases:
            self._to_sync.add(base)

    def _case(self, question: str, form: Mapping[str, str], written: WrittenAnswer | None) -> dict[str, str]:
        profiles, case = self._config.profiles, {"question": question, "must_say": form.get("must_say", "")}
        if written:
            case["profile"] = next(
                (name for name, each in profiles.items() if written.base in each.knowledge), ""
            )
            case["must_cite"] = path_of(written)
        elif form.get("profile") in profiles:
            case["profile"] = form["profile"]
        return {key: value for key, value in case.items() if value}
