"""Turns the API's events into ours. Fields are read loosely, because servers leave out required ones."""

import secrets
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal

from bot.model.events import Call, Citation, Commentary, Event, Failed, Finished, Searching, Text, Usage
from bot.model.failures import classify

Json = dict[str, Any]

_CALLS = ("computer_call", "function_call")
_SEARCHES: dict[str, Literal["documents", "web"]] = {
    "file_search_call": "documents",
    "web_search_call": "web",
}


class Translator:
    """For one response. The final response repeats every item, and fills in what the stream left out."""

    def __init__(self, request: Mapping[str, Any]) -> None:
        self._request = request
        self._commentary: set[str] = set()
        self._streamed: set[str] = set()
        self._told: set[Event] = set()
        self._items: dict[str, Json] = {}
        self._ended = Counter[object]()
        self._nonce = secrets.token_hex(8)
        self.blank_failure: Failed | None = None
        """A failure that named no cause. Azure follows it with an `error` event that does."""

    def translate(self, event: Json) -> Iterator[Event]:
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                if event.get("item_id") not in self._commentary:
                    part = _part(event.get("item_id"), event.get("content_index"))
                    self._streamed.add(part)
                    yield Text(part, event.get("delta") or "")
            case "response.output_text.annotation.added":
                if event.get("item_id") not in self._commentary:
                    part = _part(event.get("item_id"), event.get("content_index"))
                    yield from self._once(_citation(part, event.get("annotation") or {}))
            case "response.output_item.added":
                yield from self._item(event.get("item") or {}, done=False)
            case "response.output_item.done":
                yield from self._item(event.get("item") or {}, done=True)
            case "response.completed" | "response.incomplete":
                yield from self._finish(event.get("response") or {}, event["type"] == "response.incomplete")
            case "response.failed":
                response = event.get("response") or {}
                failed = classify(response.get("error"), self._request)
                failed = replace(failed, id=response.get("id"), usage=self._usage(response))
                if response.get("error"):
                    yield failed
                else:
                    self.blank_failure = failed
            case "error":
                # Live servers nest the details; the documented form is flat.
                failed, blank = classify(event.get("error") or event, self._request), self.blank_failure
                yield replace(failed, id=blank.id, usage=blank.usage) if blank else failed

    def _once(self, event: Event | None) -> Iterator[Event]:
        if event and event not in self._told:
            self._told.add(event)
            yield event

    def _item(self, item: Json, *, done: bool, streamed_as: str = "") -> Iterator[Event]:
        kind = item.get("type")
        item_id = streamed_as or _id(item) or f"{kind}_{self._nonce}_{self._ended[kind]}"
        if done:
            self._ended[kind] += 1
            # The final response may leave out what the stream had, such as encrypted reasoning.
            known = {key: value for key, value in self._items.get(item_id, {}).items() if value}
            call = {"call_id": item.get("call_id") or known.get("call_id") or item_id}
            self._items[item_id] = item | known | (call if kind in _CALLS else {})
        if where := _SEARCHES.get(item.get("type", "")):
            failed = item.get("status") in ("failed", "incomplete")
            state: Literal["running", "done", "failed"] = (
                "failed" if failed else "done" if done else "running"
            )
            yield from self._once(Searching(item_id, where, _query(item), state))
        elif item.get("phase") == "commentary":
            self._commentary.add(item_id)
            if text := " ".join(_text(content) for content in item.get("content") or []).strip():
                yield from self._once(Commentary(text))
        elif item.get("type") == "message" and done:
            for index, content in enumerate(item.get("content") or []):
                part = _part(item_id, index)
                # Only when nothing at all was streamed: a server that leaves out ids must not double the text.
                if not self._streamed:
                    yield from self._once(Text(part, _text(content)))
                for annotation in content.get("annotations") or []:
                    yield from self._once(_citation(part, annotation))

    def _finish(self, response: Json, incomplete: bool) -> Iterator[Event]:
        output = response.get("output") or []
        # vLLM gives the items new ids here. Taken for new items, each call would run twice.
        renamed = [key for key in self._items if key not in map(_id, output)]
        for item in output:
            twins = (key for key in renamed if self._items[key].get("type") == item.get("type"))
            if twin := "" if _id(item) in self._items else next(twins, ""):
                renamed.remove(twin)
            yield from self._item(item, done=True, streamed_as=twin)
        if self._request.get("store") and not response.get("id"):
            yield Failed("broken", "no_response_id")
            return
        items = self._items.values()
        messages = [item for item in items if item.get("type") == "message"]
        reason = (response.get("incomplete_details") or {}).get("reason") or "incomplete"
        yield Finished(
            response.get("id") or self._nonce,
            self._usage(response),
            tuple(_call(item) for item in items if item.get("type") in _CALLS),
            cut_short=reason if incomplete else None,
            only_commentary=bool(messages) and all(item.get("phase") == "commentary" for item in messages),
            compacted=any(item.get("type") == "compaction" for item in items),
            refused=any(part.get("refusal") for item in messages for part in item.get("content") or []),
            output=tuple(items),
        )

    def _usage(self, response: Json) -> Usage:
        usage = response.get("usage") or {}
        details = usage.get("input_tokens_details") or {}
        kinds = [item.get("type") for item in self._items.values()]
        billed = ((response.get("tool_usage") or {}).get("web_search") or {}).get("num_requests")
        return Usage(
            input_tokens=usage.get("input_tokens") or 0,
            cached_tokens=details.get("cached_tokens") or 0,
            cache_write_tokens=details.get("cache_write_tokens") or 0,
            output_tokens=usage.get("output_tokens") or 0,
            web_searches=kinds.count("web_search_call") if billed is None else billed,
            file_searches=kinds.count("file_search_call"),
            dropped_reasoning=len(response.get("input_transformations") or []),
            miss_reason=(response.get("prompt_cache_diagnostics") or {}).get("reason"),
        )


def _id(item: Json) -> str:
    return str(item.get("id") or item.get("call_id") or "")


def _part(item_id: object, content_index: object) -> str:
    return f"{item_id}:{content_index or 0}"


def _text(content: Json) -> str:
    return content.get("text") or content.get("refusal") or ""


def _query(item: Json) -> str:
    action = item.get("action") or {}
    queries = item.get("queries") or action.get("queries") or [action.get("query") or action.get("url")]
    return "; ".join(filter(None, queries))


def _citation(part: str, annotation: Json) -> Citation | None:
    if annotation.get("type") == "url_citation" and (url := annotation.get("url")):
        return Citation(part, annotation.get("end_index") or 0, annotation.get("title") or url, url=url)
    if annotation.get("type") == "file_citation" and (file_id := annotation.get("file_id")):
        return Citation(
            part, annotation.get("index") or 0, annotation.get("filename") or file_id, file_id=file_id
        )
    return None


def _call(item: Json) -> Call:
    if item["type"] == "function_call":
        return Call(id=item["call_id"], name=item.get("name") or "", arguments=item.get("arguments") or "{}")
    return Call(
        id=item["call_id"],
        name="computer",
        actions=item.get("actions") or ([item["action"]] if item.get("action") else []),
        safety_checks=item.get("pending_safety_checks") or [],
    )
