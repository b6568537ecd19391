"""The HTTP side of files and vector stores."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypeVar

from aiohttp import web

from sayso.demo.model.items import Json
from tests.fakes.model.stores import Attachment, File, Library, Store, checked_attributes
from tests.fakes.model.wire import ApiError, Violation, read_json, require, require_one_of

T = TypeVar("T")


def _find(things: Mapping[str, T], key: str) -> T:
    if key not in things:
        raise ApiError(f"No object found with id '{key}'.", code="not_found", status=404)
    return things[key]


def _answer(body: Json) -> web.Response:
    # Without this header the SDK polls once a second.
    return web.json_response(body, headers={"openai-poll-after-ms": "20"})


def _page(request: web.Request, oldest_first: Iterable[Json]) -> web.Response:
    limit = int(request.query.get("limit", 20))
    require(1 <= limit <= (10_000 if request.path == "/v1/files" else 100), "Invalid 'limit'.", "limit")
    rows = list(oldest_first)[:: 1 if request.query.get("order") == "asc" else -1]
    if after := request.query.get("after"):
        rows = rows[_find({row["id"]: place for place, row in enumerate(rows)}, after) + 1 :]
    if status := request.query.get("filter"):
        rows = [row for row in rows if row["status"] == status]
    data = rows[:limit]
    ends = {"first_id": data[0]["id"], "last_id": data[-1]["id"]} if data else {}
    return _answer({"object": "list", "data": data, "has_more": len(rows) > limit, **ends})


def _progress(attachments: Iterable[Attachment]) -> Json:
    counts = Counter(attachment.status for attachment in attachments)
    by_status = {status: counts[status] for status in ("in_progress", "completed", "failed", "cancelled")}
    status = "in_progress" if counts["in_progress"] else "completed"
    return {"status": status, "file_counts": by_status | {"total": counts.total()}}


def _file_json(file: File) -> Json:
    return {
        "id": file.id,
        "object": "file",
        "filename": file.filename,
        "bytes": len(file.content),
        "purpose": file.purpose,
        "status": "processed",
        "created_at": file.created_at,
    }


def _store_json(store: Store) -> Json:
    return _progress(store.attached.values()) | {
        "id": store.id,
        "object": "vector_store",
        "name": store.name,
        "metadata": store.metadata,
        "created_at": store.created_at,
        "usage_bytes": sum(len(entry.file.content) for entry in store.attached.values()),
    }


def _attachment_json(store: Store, entry: Attachment) -> Json:
    return {
        "id": entry.file.id,
        "object": "vector_store.file",
        "vector_store_id": store.id,
        "status": entry.status,
        "last_error": entry.error and {"code": entry.error, "message": "The file could not be indexed."},
        "attributes": entry.attributes,
        "chunking_strategy": entry.chunking,
        "created_at": entry.file.created_at,
        "usage_bytes": len(entry.file.content),
    }


class StoreRoutes:
    def __init__(self, library: Library) -> None:
        self._library = library

    def routes(self) -> list[web.RouteDef]:
        store = "/v1/vector_stores/{store}"
        return [
            web.post("/v1/files", self._upload),
            web.get("/v1/files", self._list_files),
            web.get("/v1/files/{file}", self._get_file),
            web.delete("/v1/files/{file}", self._delete_file),
            web.post("/v1/vector_stores", self._create_store),
            web.get("/v1/vector_stores", self._list_stores),
            web.get(store, self._get_store),
            web.delete(store, self._delete_store),
            web.post(store + "/files", self._attach),
            web.get(store + "/files", self._list_attached),
            web.get(store + "/files/{file}", self._get_attached),
            web.get(store + "/files/{file}/content", self._get_content),
            web.delete(store + "/files/{file}", self._detach),
        ]

    def _store(self, request: web.Request) -> Store:
        return _find(self._library.stores, request.match_info["store"])

    def _attach_one(self, store: Store, options: Json) -> Attachment:
        return self._library.attach(store, _find(self._library.files, options["file_id"]), options)

    async def _upload(self, request: web.Request) -> web.Response:
        form = await request.post()
        upload = form.get("file")
        if not isinstance(upload, web.FileField):
            raise Violation("'file' is a required property.", "file")
        with upload.file:
            file = File(upload.filename, upload.file.read(), str(form.get("purpose")))
        require_one_of(file.purpose, ("assistants", "user_data", "vision"), "purpose")
        require(file.content, "File is empty.", "file")
        self._library.files[file.id] = file
        return _answer(_file_json(file))

    async def _list_files(self, request: web.Request) -> web.Response:
        return _page(request, map(_file_json, self._library.files.values()))

    async def _get_file(self, request: web.Request) -> web.Response:
        return _answer(_file_json(_find(self._library.files, request.match_info["file"])))

    async def _delete_file(self, request: web.Request) -> web.Response:
        file = _find(self._library.files, request.match_info["file"])
        del self._library.files[file.id]
        for store in self._library.stores.values():
            store.attached.pop(file.id, None)
        return _answer({"id": file.id, "object": "file", "deleted": True})

    async def _create_store(self, request: web.Request) -> web.Response:
        body = await read_json(request)
        store = Store(body.get("name", ""), checked_attributes(body.get("metadata") or {}))
        for file_id in body.get("file_ids", []):
            self._attach_one(store, body | {"file_id": file_id})
        self._library.stores[store.id] = store
        return _answer(_store_json(store))

    async def _list_stores(self, request: web.Request) -> web.Response:
        return _page(request, map(_store_json, self._library.stores.values()))

    async def _get_store(self, request: web.Request) -> web.Response:
        return _answer(_store_json(self._store(request)))

    async def _delete_store(self, request: web.Request) -> web.Response:
        store = self._store(request)
        self._library.delete_store(store.id)
        return _answer({"id": store.id, "object": "vector_store.deleted", "deleted": True})

    async def _attach(self, request: web.Request) -> web.Response:
        store = self._store(request)
        entry = self._attach_one(store, await read_json(request))
        # Only a client that polls learns how the indexing ended.
        return _answer(_attachment_json(store, entry) | {"status": "in_progress", "last_error": None})

    async def _list_attached(self, request: web.Request) -> web.Response:
        store = self._store(request)
        return _page(request, (_attachment_json(store, entry) for entry in store.attached.values()))

    async def _get_attached(self, request: web.Request) -> web.Response:
        store = self._store(request)
        return _answer(_attachment_json(store, _find(store.attached, request.match_info["file"])))

    async def _get_content(self, request: web.Request) -> web.Response:
        file = _find(self._store(request).attached, request.match_info["file"]).file
        data = [{"type": "text", "text": file.text()}]
        return _answer({"object": "vector_store.file_content.page", "data": data, "has_more": False})

    async def _detach(self, request: web.Request) -> web.Response:
        store = self._store(request)
        file = _find(store.attached, request.match_info["file"]).file
        del store.attached[file.id]
        return _answer({"id": file.id, "object": "vector_store.file.deleted", "deleted": True})
