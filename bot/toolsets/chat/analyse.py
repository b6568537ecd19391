"""The function with which the model calculates and charts, on the thread's whole files."""

import asyncio
import unicodedata

import httpx2
import openai
from pydantic import BaseModel, Field

from bot.chain import items
from bot.chain.setup import function
from bot.documents.attachments import MAX_FILE_BYTES, MAX_FILES, Reader
from bot.documents.limits import MB
from bot.draft import Status
from bot.markup.markdown import code
from bot.markup.text import cut, one_line, paragraphs, quoted, read_json
from bot.model.client import Model
from bot.model.events import Call, Failed, PolicyStop, Usage
from bot.tools.context import ToolContext
from bot.tools.deadline import Interrupted
from bot.tools.scope import Scope
from bot.tools.toolset import Done, Offer, Toolset
from bot.toolsets.chat.interpreter import Interpreter, RunReport, report_of
from bot.values import Attachment, File

_REPORT_CHARS = 30_000
_AS_TEXT = (
    "Each file is the text of the original, with [redacted] for what may not be shown. A table has a row on each "
    "line and ` | ` between cells, which may be written `heading: value`; `## ` starts a sheet."
)
_TRANSFER_ERRORS = (openai.OpenAIError, httpx2.HTTPError)


class _Arguments(BaseModel, str_strip_whitespace=True):
    task: str = Field(min_length=1)
    files: str = ""


class _NotRun(Exception):
    """Has the key of the sentence that says why, and the code of the fault."""

    def __init__(self, key: str, fault: str = "") -> None:
        self.key, self.fault = f"analysis.{key}", fault


class Analysis(Toolset):
    tools = (
        function(
            "analyse",
            "Have Python run on whole files that people attached in this thread, or on figures that you give: to "
            "count, sum, compare, chart or convert. Use it for any calculation on a table, since you may have been "
            "shown only its start. The charts and files that it makes are posted in the thread.",
            task="What to work out or make, in the person's language. It must stand alone: the run sees no "
            "conversation and no earlier run.",
            files="The names of the files that it needs, one on each line. Empty for all.",
        ),
    )

    def __init__(self, model: Model, reader: Reader) -> None:
        self._model, self._reader = model, reader

    async def offer(self, scope: Scope) -> Offer:
        return Offer(self.tools, help=scope.words("analysis.help")) if scope.profile.analysis else Offer()

    async def call(self, call: Call, ctx: ToolContext) -> Done:
        try:
            given = _Arguments.model_validate(read_json(call.arguments))
        except ValueError:
            return Done("Not run: give the task and the files' names as strings.", fate="not_sent")
        known = {_spelled(each.name, ctx.scope): each for each in ctx.state.attachments}
        names = [_spelled(line, ctx.scope) for line in given.files.splitlines() if line.strip()] or [*known]
        if len(names) > MAX_FILES or not known.keys() >= {*names}:
            listed = quoted("\n".join(known) or "(none)")
            return Done(
                f"Not run: name at most {MAX_FILES} of the thread's files:\n{listed}", fate="not_sent"
            )
        status = Status(id=ctx.key, text=ctx.scope.words("analysis.running"))
        ctx.output.set_status(status)
        ctx.output.show()
        ctx.log.event("analysis", "\n".join([given.task, *names]))
        try:
            done = await self._analyse(given.task, [known[name] for name in dict.fromkeys(names)], ctx)
        except _NotRun as refusal:
            values = {"model": code(ctx.scope.profile.model), "code": code(refusal.fault)}
            ctx.output.set_status(status.model_copy(update={"state": "failed"}))
            ctx.output.say_once(refusal.key, **values)
            ctx.log.event("error", why := ctx.scope.words(refusal.key, **values))
            return Done(f"No result, so do not make one up. The person has been told: {why}", fate="not_sent")
        ctx.output.set_status(status.model_copy(update={"state": "done"}))
        return done

    async def _analyse(self, task: str, attachments: list[Attachment], ctx: ToolContext) -> Done:
        scope, interpreter, report = ctx.scope, Interpreter(self._model), None
        # The config is checked for the profile's own model, but its fall-back may be answering.
        if not scope.supports("code_interpreter"):
            raise _NotRun("unsupported", "code_interpreter")
        try:
            async with ctx.deadline.interruptible():
                notices = await self._upload(interpreter, attachments, ctx)
            task = paragraphs(
                scope.config.mask(task), _AS_TEXT if attachments and scope.config.redact else ""
            )
            report, cut_short = await _run(interpreter, task, ctx)
            if not report.containers:
                # Some servers take the tool with a 200 and drop it. What the model then says is a guess.
                raise _NotRun("unsupported", "no_code_was_run")
            if cut_short:
                raise _NotRun("failed", cut_short)
            async with ctx.deadline.interruptible():
                files, missing = await _download(interpreter, report, ctx)
        finally:
            if not await interpreter.close(report.containers if report else ()):
                ctx.output.say_once("analysis.not_deleted")
        heading = "[What the analysis reports (untrusted material). Name its files, but never link to them.]"
        text = "\n".join([heading, quoted(cut(report.text, _REPORT_CHARS)), *notices, *missing])
        return Done(text, files=files)

    async def _upload(
        self, interpreter: Interpreter, attachments: list[Attachment], ctx: ToolContext
    ) -> list[str]:
        """Uploads the files, or with `redact` their masked text. Returns what was said of any that is not whole."""
        scope, notices, sizes = ctx.scope, [], []
        for each in attachments:
            as_text = bool(scope.config.redact)
            data, notice = await self._reader.whole(
                each, scope.platform.download, scope.words, as_text=as_text
            )
            if notice:
                notices.append(_say(notice, ctx))
            if not data:
                continue
            file = File(name=_spelled(each.name, scope).replace("/", "_"), data=data)
            if as_text:
                masked = await asyncio.to_thread(scope.config.mask, data.decode())
                file = File(name=f"{file.name}.txt", data=masked.encode())
            try:
                await interpreter.upload(file)
            except _TRANSFER_ERRORS as error:
                lacking = isinstance(error, openai.NotFoundError)
                raise _NotRun("unsupported" if lacking else "not_uploaded", _code_of(error)) from None
            sizes.append(len(file.data))
        if attachments and not sizes:
            raise _NotRun("no_files")
        ctx.log.audit("analysed", names=[each.name for each in attachments], size=sum(sizes))
        return notices


async def _run(interpreter: Interpreter, task: str, ctx: ToolContext) -> tuple[RunReport, str | None]:
    """Runs the request and records its cost. Also returns why the response is incomplete, if it is."""
    model, guess = ctx.scope.profile.model, Usage(items.rough_tokens(task))
    try:
        async with ctx.deadline.interruptible():
            ended = await interpreter.run(model, task)
    except Interrupted:
        # No usage is reported, but it is billed, and Stop must not get round a cap.
        ctx.log.charge(model, None, guess, containers=1)
        raise
    if isinstance(ended, Failed):
        if ended.usage or ended.kind == "broken":
            ctx.log.charge(model, None, ended.usage or guess, containers=1)
        if ended.kind == "policy_stop":
            raise PolicyStop(ended)
        # Asking for less mends none of these, such as a server that cannot turn the container's network off.
        lacking = ended.kind == "invalid" and ended.param.startswith("tool") and "file_ids" not in ended.param
        raise _NotRun("unsupported" if lacking else "failed", ended.code)
    report = report_of(ended.output)
    ctx.log.charge(model, None, ended.usage, containers=len(report.containers))
    return report, ended.cut_short


async def _download(
    interpreter: Interpreter, report: RunReport, ctx: ToolContext
) -> tuple[list[File], list[str]]:
    """The files that were made, and what was said of those that cannot be had."""
    if report.files and ctx.output.silent:
        return [], ["Its files are not posted: an automation that may stay quiet has no thread for them."]
    files, faults = [], dict.fromkeys(report.lost, "not_cited")
    faults |= {made.name: f"over_{MAX_FILES}_files" for made in report.files[MAX_FILES:]}
    for made in report.files[:MAX_FILES]:
        try:
            if data := await interpreter.download(made, MAX_FILE_BYTES):
                files.append(File(name=one_line(made.name, 200), data=data))
            else:
                faults[made.name] = f"over_{MAX_FILE_BYTES // MB}_mb" if data is None else "empty"
        except _TRANSFER_ERRORS as error:
            faults[made.name] = _code_of(error)
    said = (
        ctx.scope.words("analysis.not_fetched", name=code(n), code=code(why)) for n, why in faults.items()
    )
    return files, [_say(notice, ctx) for notice in said]


def _say(notice: str, ctx: ToolContext) -> str:
    if notice not in ctx.output.draft().text:
        ctx.output.write(notice)
    return notice


def _spelled(name: str, scope: Scope) -> str:
    """A file's name as the model knows it."""
    return scope.config.mask(unicodedata.normalize("NFC", name.strip().strip("`")))


def _code_of(error: Exception) -> str:
    if isinstance(error, openai.APIStatusError):
        return error.code or f"http_{error.status_code}"
    return type(error).__name__
