"""Plays a script's steps as the events and output items of one response."""

import asyncio
import json
import time
from collections.abc import Sequence
from typing import assert_never

from sayso.demo.model.items import Json, new_id
from tests.fakes.model import steps
from tests.fakes.model.containers import Container, Containers
from tests.fakes.model.context import Outcome, Request, measure
from tests.fakes.model.events import Events
from tests.fakes.model.stores import File, Library

_NO_IMAGES = {
    "input_tokens": 0,
    "input_tokens_details": {"image_tokens": 0, "text_tokens": 0},
    "output_tokens": 0,
    "total_tokens": 0,
}


def _pieces(text: str, size: int = steps.Say.size) -> list[str]:
    return [text[start : start + size] for start in range(0, len(text), size)]


class Player:
    def __init__(
        self, request: Request, events: Events, library: Library, containers: Containers, call_id: str | None
    ) -> None:
        self._containers = containers
        self._container: Container | None = None
        self._call_id = call_id
        self._request = request
        self._events = events
        self._library = library
        self._output: list[Json] = request.response["output"]
        self._found: list[Json] = []
        self._open_text: Json | None = None
        """The content part of a message that the next Say continues."""

    async def play(self, script: Sequence[steps.Step]) -> Outcome:
        """Leaves the last events unsent, so that the response can be stored before its client hears of it."""
        for kind in ("response.created", "response.in_progress"):
            self._events.add(kind, response=self._request.response | {"usage": None})
        for step in script:
            if isinstance(step, steps.Ending):
                return self._end(step)
            assert not isinstance(step, steps.HttpError), "a stream that has begun has no status left to send"
            if isinstance(step, steps.Wait):
                await self._pause(step)
            elif isinstance(step, steps.Keepalive):
                self._events.add("keepalive")
            else:
                await self._produce(step)
            await self._events.flush()
        self._close_text()
        return self._finish("completed", completed_at=int(time.time()))

    async def _produce(self, step: steps.Output) -> None:
        if not isinstance(step, steps.Say):
            self._close_text()
        match step:
            case steps.Say():
                await self._say(step)
            case steps.SayFound():
                await self._say_found(step)
            case steps.Refusal():
                self._refuse(step)
            case steps.Reasoning():
                self._reason(step)
            case steps.Compaction():
                self._begin("compaction", "cmp_", encrypted_content="")
                self._about_item("compaction.compacting")
                self._done(encrypted_content=new_id("gAAAA"))
            case steps.FileSearch() | steps.WebSearch():
                await self._search(step)
            case steps.Code():
                self._run_code(step)
            case steps.Computer():
                self._use_computer(step)
            case steps.Function():
                self._call_function(step)
            case _:
                assert_never(step)

    async def _pause(self, wait: steps.Wait | None = None, seconds: float = 0) -> None:
        await self._events.flush()
        if wait:
            await wait.hold()
        await asyncio.sleep(seconds)

    def _begin(self, kind: str, prefix: str, **fields: object) -> None:
        item = {"id": new_id(prefix), "type": kind, "status": "in_progress", **fields}
        self._events.add("response.output_item.added", output_index=len(self._output), item=item)
        self._output.append(item)

    def _about_item(self, kind: str, /, **fields: object) -> None:
        index = len(self._output) - 1
        self._events.add(f"response.{kind}", item_id=self._output[index]["id"], output_index=index, **fields)

    def _done(self, status: str = "completed", **fields: object) -> None:
        self._output[-1].update(fields, status=status)
        self._events.add(
            "response.output_item.done", output_index=len(self._output) - 1, item=self._output[-1]
        )

    async def _say(self, step: steps.Say) -> None:
        if self._open_text is None:
            self._begin(
                "message",
                "msg_",
                role="assistant",
                content=[],
                **({"phase": step.phase} if step.phase else {}),
            )
            self._open_text = {"type": "output_text", "text": "", "annotations": [], "logprobs": []}
            self._about_item("content_part.added", content_index=0, part=self._open_text)
        part = self._open_text
        began = time.monotonic()
        for count, delta in enumerate(_pieces(step.text, step.size), 1):
            self._about_item("output_text.delta", content_index=0, delta=delta, logprobs=[])
            # By the clock, so that an answer takes as long on a busy machine as on an idle one.
            if (early := began + count * step.pace - time.monotonic()) > 0:
                await self._pause(seconds=early)
        part["text"] += step.text
        cited = [self._annotation(citation, len(part["text"])) for citation in step.cite]
        for annotation in (*cited, *self._made_files()):
            place = {"content_index": 0, "annotation_index": len(part["annotations"])}
            self._about_item("output_text.annotation.added", annotation=annotation, **place)
            part["annotations"].append(annotation)
        if not step.more:
            self._close_text()

    def _annotation(self, citation: steps.FileCitation | steps.UrlCitation, length: int) -> Json:
        if isinstance(citation, steps.UrlCitation):
            end = length if citation.end is None else citation.end
            span = {"start_index": end if citation.start is None else citation.start, "end_index": end}
            return {"type": "url_citation", "url": citation.url, "title": citation.title, **span}
        uploaded = (file.id for file in self._library.files.values() if file.filename == citation.filename)
        return {
            "type": "file_citation",
            "file_id": citation.file_id or next(uploaded, f"file-{citation.filename}"),
            "filename": citation.filename,
            "index": length if citation.index is None else citation.index,
        }

    def _close_text(self, status: str = "completed") -> None:
        part, self._open_text = self._open_text, None
        if part is not None:
            self._about_item("output_text.done", content_index=0, text=part["text"], logprobs=[])
            self._about_item("content_part.done", content_index=0, part=part)
            self._done(status, content=[part])

    async def _say_found(self, step: steps.SayFound) -> None:
        for place, result in enumerate(self._found):
            citation = steps.FileCitation(result["filename"], file_id=result["file_id"])
            await self._say(steps.Say(("\n\n" if place else "") + result["text"], cite=[citation], more=True))
        await self._say(steps.Say("" if self._found else step.otherwise))

    def _refuse(self, step: steps.Refusal) -> None:
        part = {"type": "refusal", "refusal": step.text}
        self._begin("message", "msg_", role="assistant", content=[])
        self._about_item("content_part.added", content_index=0, part=part | {"refusal": ""})
        for delta in _pieces(step.text):
            self._about_item("refusal.delta", content_index=0, delta=delta)
        self._about_item("refusal.done", content_index=0, refusal=step.text)
        self._about_item("content_part.done", content_index=0, part=part)
        self._done(content=[part])

    def _reason(self, step: steps.Reasoning) -> None:
        part = {"type": "summary_text", "text": step.summary}
        self._begin("reasoning", "rs_", summary=[])
        if step.summary:
            self._about_item("reasoning_summary_part.added", summary_index=0, part=part | {"text": ""})
            for delta in _pieces(step.summary):
                self._about_item("reasoning_summary_text.delta", summary_index=0, delta=delta)
            self._about_item("reasoning_summary_text.done", summary_index=0, text=step.summary)
            self._about_item("reasoning_summary_part.done", summary_index=0, part=part)
        self._done(summary=[part] if step.summary else [], encrypted_content=new_id("gAAAA"))

    async def _search(self, step: steps.FileSearch | steps.WebSearch) -> None:
        included = self._request.body.get("include") or []
        fields: Json = {}
        if isinstance(step, steps.FileSearch):
            kind = "file_search_call"
            self._begin(kind, "fs_", queries=[], results=None)
            self._found = self._library.search(self._request.declared.get("file_search", {}), step.query)
            fields = {
                "queries": [step.query],
                "results": self._found if f"{kind}.results" in included else None,
            }
        else:
            kind = "web_search_call"
            self._begin(kind, "ws_")
            if step.query is not None:
                fields["action"] = {"type": "search", "query": step.query, "queries": [step.query]}
                if f"{kind}.action.sources" in included:
                    fields["action"]["sources"] = [{"type": "url", "url": url} for url in step.sources]
        self._about_item(f"{kind}.in_progress")
        self._about_item(f"{kind}.searching")
        await self._pause(step.during, step.seconds)
        if step.status == "completed":
            self._about_item(f"{kind}.completed")
        self._done(step.status, **fields)

    def _run_code(self, step: steps.Code) -> None:
        tool = self._request.declared["code_interpreter"]
        container = self._container = self._container or self._containers.start(tool, self._library.files)
        self._begin("code_interpreter_call", "ci_", code="", container_id=container.id, outputs=None)
        for stage in ("in_progress", "interpreting", "completed"):
            self._about_item(f"code_interpreter_call.{stage}")
        for name, data in (*(("", data) for data in step.shows), *step.saves.items()):
            file_id = new_id("cfile_")
            container.made[file_id] = File(name or f"{file_id}.png", data, id=file_id)
        container.state = "expired" if step.expires else container.state
        self._done(code="print(1)")

    def _made_files(self) -> list[Json]:
        if not (container := self._container):
            return []
        citation = {
            "type": "container_file_citation",
            "container_id": container.id,
            "start_index": 0,
            "end_index": 0,
        }
        return [
            citation | {"file_id": each.id, "filename": each.filename} for each in container.made.values()
        ]

    def _use_computer(self, step: steps.Computer) -> None:
        self._begin("computer_call", "cu_", call_id=self._call_id or new_id("call_"), actions=[])
        if step.safety_checks:
            self._output[-1]["pending_safety_checks"] = [
                {"id": new_id("cu_sc_"), "code": "malicious_instructions", "message": message}
                for message in step.safety_checks
            ]
        self._done(actions=list(step.actions))

    def _call_function(self, step: steps.Function) -> None:
        arguments = step.arguments if isinstance(step.arguments, str) else json.dumps(step.arguments)
        self._begin(
            "function_call", "fc_", call_id=self._call_id or new_id("call_"), name=step.name, arguments=""
        )
        for delta in _pieces(arguments):
            self._about_item("function_call_arguments.delta", delta=delta)
        self._about_item("function_call_arguments.done", arguments=arguments)
        self._done(arguments=arguments)

    def _end(self, step: steps.Ending) -> Outcome:
        if isinstance(step, steps.Incomplete):
            self._close_text("incomplete")
            return self._finish("incomplete", incomplete_details={"reason": step.reason})
        if not isinstance(step, steps.Failed):
            return "dropped"
        error = {"code": step.code, "message": step.message, "param": None}
        if isinstance(step, steps.ErrorEvent):
            if step.after_blank_failure:
                self._finish("failed", error=None, usage=None)
            self._events.add(
                "error", **({"error": error | {"type": "server_error"}} if step.nested else error)
            )
            if not step.then_failed:
                self._request.response.update(status="failed", error=error)
                return "failed"
        return self._finish("failed", error=error, usage=None)

    def _finish(self, status: Outcome, **fields: object) -> Outcome:
        response = self._request.response
        kinds = [item["type"] for item in self._output]
        reasoning = 64 * kinds.count("reasoning")
        written = reasoning + sum(measure(item.get("content", item))[1] for item in self._output)
        response["usage"] |= {
            "output_tokens": written,
            "output_tokens_details": {"reasoning_tokens": reasoning},
            "total_tokens": response["usage"]["input_tokens"] + written,
        }
        response["tool_usage"] = {
            "web_search": {"num_requests": kinds.count("web_search_call")},
            "image_gen": _NO_IMAGES,
        }
        response.update(fields, status=status)
        self._events.add(f"response.{status}", response=response)
        return status
