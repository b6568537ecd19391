"""What the scripted model keeps on disk, so that it remembers through a restart as a real provider does."""

import json
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from sayso.demo.model.chains import Chains
from sayso.demo.model.context import Request
from sayso.demo.model.stores import File, Library, Store
from sayso.demo.model.wire import ApiError

_LIBRARY = TypeAdapter(tuple[dict[str, File], dict[str, Store]])


def replace_file(file: Path, content: bytes) -> None:
    """Whole or not at all."""
    draft = file.with_suffix(".new")
    draft.write_bytes(content)
    draft.replace(file)


class KeptChains(Chains):
    """Each stored response is a file. At start they are played again, in order."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        folder.mkdir(exist_ok=True)
        self._folder = folder
        for file in sorted(folder.glob("*.json")):
            request = Request(**json.loads(file.read_bytes()))
            # If a file was removed by hand, the service finds that chain lost, and rebuilds it.
            with suppress(ApiError):
                self.extend(request)
                super().store(request)

    def store(self, request: Request) -> None:
        super().store(request)
        if request.id in self.heads:
            kept = {name: getattr(request, name) for name in ("id", "body", "items", "response")}
            replace_file(self._folder / f"{len(self.heads):08}-{request.id}.json", json.dumps(kept).encode())


def load_library(library: Library, file: Path) -> None:
    if file.exists():
        library.files, library.stores = _LIBRARY.validate_json(file.read_bytes())


def save_library(library: Library, file: Path) -> None:
    replace_file(file, _LIBRARY.dump_json((library.files, library.stores)))
