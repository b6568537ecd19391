"""The code interpreter's containers. No code runs: a script says what a run makes."""

from dataclasses import dataclass, field

from aiohttp import web

from sayso.demo.model.items import Json, new_id
from tests.fakes.model.stores import File
from tests.fakes.model.wire import ApiError, require, require_known


@dataclass
class Container:
    given: dict[str, bytes]
    """The uploads that were copied in, by name."""
    made: dict[str, File] = field(default_factory=dict)
    id: str = field(default_factory=lambda: new_id("cntr_"))
    state: str = "running"
    """Or expired, or deleted."""


def check_container(container: Json, where: str) -> None:
    require_known(container, ("type", "file_ids", "memory_limit", "network_policy"), where)
    require(container.get("type") == "auto", "Expected an auto container.", f"{where}.type")


class Containers(dict[str, Container]):
    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/v1/containers/{id}/files/{file}/content", self._content),
            web.delete("/v1/containers/{id}", self._delete),
        ]

    def start(self, tool: Json, uploads: dict[str, File]) -> Container:
        ids = tool["container"].get("file_ids", [])
        require(uploads.keys() >= {*ids}, "File not found.", "tools")
        container = Container({uploads[each].filename: uploads[each].content for each in ids})
        self[container.id] = container
        return container

    def _running(self, request: web.Request) -> Container:
        container = self[request.match_info["id"]]
        if container.state != "running":
            raise ApiError("Container is expired.", status=404)
        return container

    async def _content(self, request: web.Request) -> web.Response:
        return web.Response(body=self._running(request).made[request.match_info["file"]].content)

    async def _delete(self, request: web.Request) -> web.Response:
        container = self._running(request)
        container.state = "deleted"
        return web.json_response({"id": container.id, "object": "container.deleted", "deleted": True})
