"""What the demo keeps on disk, so that it remembers through a restart."""

import json
from pathlib import Path

from aiohttp import web

from sayso.demo.model.items import Json


def replace_file(file: Path, content: bytes) -> None:
    """Replaces a file's content, whole or not at all."""
    draft = file.with_suffix(".new")
    draft.write_bytes(content)
    draft.replace(file)


class Kept:
    """Objects by their `id`, each in a file."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder
        self._objects: dict[str, Json] = {
            file.stem: json.loads(file.read_bytes()) for file in folder.glob("*.json")
        }

    def get(self, key: str) -> Json | None:
        return self._objects.get(key)

    def values(self) -> list[Json]:
        return list(self._objects.values())

    def put(self, value: Json) -> None:
        replace_file(self._folder / f"{value['id']}.json", json.dumps(value).encode())
        self._objects[value["id"]] = value

    async def delete(self, request: web.Request) -> web.Response:
        """Handles a DELETE whose path has an `{id}`."""
        if self._objects.pop(key := request.match_info["id"], None) is None:
            raise web.HTTPNotFound
        (self._folder / f"{key}.json").unlink()
        return web.json_response({"deleted": True})
