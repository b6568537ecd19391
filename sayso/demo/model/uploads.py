"""The provider's files. There is one vector store, and it holds every upload."""

import time

from aiohttp import web

from sayso.demo.kept import Kept
from sayso.demo.model.items import Json, new_id
from sayso.demo.model.search import passages_of, score

_STORE = {"id": "vs_handbook", "status": "completed"}


class Uploads:
    def __init__(self, files: Kept) -> None:
        self._files = files

    def search(self, query: str) -> list[Json]:
        """Every passage, with its file and its score, best first."""
        results = [
            file | {"text": text, "score": score(text, query)}
            for file in self._files.values()
            for text in passages_of(file["text"])
        ]
        return sorted(results, key=lambda result: -result["score"])

    def routes(self) -> list[web.RouteDef]:
        store = f"/v1/vector_stores/{_STORE['id']}"
        return [
            web.post("/v1/files", self._upload),
            web.get("/v1/files", self._list),
            web.delete("/v1/files/{id}", self._files.delete),
            web.get("/v1/vector_stores", self._list_nothing),
            web.post("/v1/vector_stores", self._agree),
            web.get(store, self._agree),
            web.post(store + "/files", self._agree),
            web.get(store + "/files", self._list),
            web.get(store + "/files/{id}/content", self._content),
            web.delete(store + "/files/{id}", self._agree),
        ]

    async def _upload(self, request: web.Request) -> web.Response:
        upload = (await request.post())["file"]
        assert isinstance(upload, web.FileField)
        file = {"id": new_id("file-"), "filename": upload.filename, "status": "completed"}
        self._files.put(file | {"created_at": int(time.time()), "text": upload.file.read().decode()})
        return web.json_response(file)

    async def _list(self, request: web.Request) -> web.Response:
        # The only filter in use asks for files that are still being indexed.
        files = [] if "filter" in request.query else self._files.values()
        return web.json_response({"data": files, "has_more": False})

    async def _list_nothing(self, _: web.Request) -> web.Response:
        return web.json_response({"data": []})

    async def _agree(self, _: web.Request) -> web.Response:
        return web.json_response(_STORE)

    async def _content(self, request: web.Request) -> web.Response:
        if (file := self._files.get(request.match_info["id"])) is None:
            raise web.HTTPNotFound
        return web.json_response({"data": [{"type": "text", "text": file["text"]}]})
