"""Uploaded files and vector stores, searched by word overlap."""

import codecs
import operator
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from sayso.demo.model.items import Json, new_id
from tests.fakes.model.search import passages_of, score
from tests.fakes.model.wire import require

_INDEXABLE = re.compile(
    r"\.(c|cpp|cs|css|docx?|go|html|java|js|json|md|pdf|php|pptx|py|rb|sh|tex|ts|txt)$", re.I
)
_BINARY = (".doc", ".docx", ".pdf", ".pptx")
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
    "in": lambda value, values: value in values,
    "nin": lambda value, values: value not in values,
}


def _matches(rule: Json, attributes: Json) -> bool:
    if "filters" in rule:
        return (all if rule["type"] == "and" else any)(
            _matches(inner, attributes) for inner in rule["filters"]
        )
    if rule["key"] not in attributes:
        return rule["type"] in ("ne", "nin")
    return _COMPARISONS[rule["type"]](attributes[rule["key"]], rule["value"])


@dataclass
class File:
    filename: str
    content: bytes = field(repr=False)
    purpose: str = "assistants"
    id: str = field(default_factory=lambda: new_id("file-"))
    created_at: int = field(default_factory=lambda: int(time.time()))

    def text(self) -> str:
        """Office files and PDFs are not parsed: only the plain text in their bytes can be found."""
        wide = self.content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        errors = "ignore" if self.filename.lower().endswith(_BINARY) else "strict"
        return self.content.decode("utf-16" if wide else "utf-8-sig", errors)


@dataclass
class Attachment:
    file: File
    attributes: Json
    chunking: Json
    status: str = "completed"
    error: str | None = None
    passages: list[str] = field(default_factory=list, repr=False)


@dataclass
class Store:
    name: str
    metadata: Json = field(default_factory=dict)
    id: str = field(default_factory=lambda: new_id("vs_"))
    created_at: int = field(default_factory=lambda: int(time.time()))
    attached: dict[str, Attachment] = field(default_factory=dict)


class Library:
    def __init__(self) -> None:
        self.files: dict[str, File] = {}
        self.stores: dict[str, Store] = {}
        self.deleted: set[str] = set()
        self.failing: dict[str, str] = {}
        """File names whose indexing fails, each with its `last_error.code`."""
        self.stuck: set[str] = set()
        """File names whose indexing never ends."""

    def add_store(self, documents: Mapping[str, str], attributes: Mapping[str, Json] | None = None) -> str:
        """Makes a store of these texts, by file name, and returns its id."""
        store = Store("documents")
        self.stores[store.id] = store
        for filename, text in documents.items():
            file = File(filename, text.encode())
            self.files[file.id] = file
            self.attach(store, file, {"attributes": (attributes or {}).get(filename)})
        return store.id

    def delete_store(self, store_id: str) -> None:
        del self.stores[store_id]
        self.deleted.add(store_id)

    def attach(self, store: Store, file: File, options: Json) -> Attachment:
        message = f"File type not supported for retrieval: {file.filename}"
        require(_INDEXABLE.search(file.filename), message, "file_id", "unsupported_file")
        attributes = checked_attributes(options.get("attributes") or {})
        attachment = Attachment(file, attributes, _checked_chunking(options.get("chunking_strategy")))
        try:
            attachment.passages = passages_of(file.text())
            attachment.error = self.failing.get(
                file.filename, None if attachment.passages else "invalid_file"
            )
        except UnicodeDecodeError:
            attachment.error = "unsupported_file"
        if attachment.error:
            attachment.status = "failed"
        elif file.filename in self.stuck:
            attachment.status = "in_progress"
        store.attached[file.id] = attachment
        return attachment

    def search(self, tool: Json, query: str) -> list[Json]:
        """The results of this `file_search` tool for a query, best first."""
        results: list[Json] = []
        for store_id in tool.get("vector_store_ids", []):
            for entry in self.stores[store_id].attached.values():
                allowed = not tool.get("filters") or _matches(tool["filters"], entry.attributes)
                if entry.status != "completed" or not allowed:
                    continue
                source = {
                    "file_id": entry.file.id,
                    "filename": entry.file.filename,
                    "attributes": entry.attributes,
                }
                for text in entry.passages:
                    if relevance := score(text, query):
                        results.append(source | {"text": text, "score": relevance})
        return sorted(results, key=lambda result: -result["score"])[: tool.get("max_num_results", 10)]


def checked_attributes(attributes: Json) -> Json:
    require(len(attributes) <= 16, "At most 16 attributes are allowed.", "attributes")
    for key, value in attributes.items():
        fits = len(value) <= 512 if isinstance(value, str) else isinstance(value, int | float)
        message = "A key has up to 64 characters; a value is a number, a boolean or up to 512 characters."
        require(len(key) <= 64 and fits, message, f"attributes.{key}")
    return attributes


def _checked_chunking(strategy: Json | None) -> Json:
    if strategy is None or strategy == {"type": "auto"}:
        return {"type": "static", "static": {"max_chunk_size_tokens": 800, "chunk_overlap_tokens": 400}}
    static = strategy.get("static", {})
    size, overlap = static.get("max_chunk_size_tokens", 0), static.get("chunk_overlap_tokens", -1)
    message = "A chunk has 100 to 4096 tokens and overlaps by at most half."
    require(100 <= size <= 4096 and 0 <= overlap <= size / 2, message, "chunking_strategy")
    return strategy
