"""Remembers what each command answered, in bounded memory, so that a repeat runs nothing."""

from collections import OrderedDict
from typing import NamedTuple

from cachetools import FIFOCache

from sandbox.wire import Result

MAX_BYTES = 64 * 2**20
MAX_RECEIPTS = 20_000
ALREADY_RAN = "This step already ran, and its screenshot is no longer kept. Take a new one."


class CommandKey(NamedTuple):
    browser: str
    kind: str
    command: str


def _weight(result: Result) -> int:
    held = result.hold.requests if result.hold else []
    texts = [*result.notes, *result.opened, *(entry.path for entry in result.gate)]
    return (
        4096
        + len(result.screenshot or b"")
        + len(result.snapshot.text if result.snapshot else "")
        + sum(map(len, texts))
        + sum(len(file.data) for file in result.downloads)
        + len(result.trail.model_dump_json() if result.trail else "")
        + sum(2 * len(request.body) for request in held)
        + sum(len(field.was or "") for request in held for field in request.fields)
        + sum(len(field.value) for request in held for field in request.removed)
    )


class Results:
    """Keeps the results of orders. The newest are whole; an older one shrinks to a receipt of what was sent."""

    def __init__(self, max_bytes: int = MAX_BYTES, max_receipts: int = MAX_RECEIPTS) -> None:
        self._room = max_bytes
        self._max_receipts = max_receipts
        self._whole: OrderedDict[CommandKey, Result] = OrderedDict()
        # By kind of order, so that no flood of clicks pushes out the receipt of a release.
        self._receipts: dict[str, FIFOCache[CommandKey, Result]] = {}

    def get(self, key: CommandKey) -> Result | None:
        return self._whole.get(key) or (
            self._receipts[key.kind].get(key) if key.kind in self._receipts else None
        )

    def put(self, key: CommandKey, result: Result) -> None:
        self._whole[key] = result
        self._room -= _weight(result)
        while self._room < 0 and len(self._whole) > 1:
            old_key, old = self._whole.popitem(last=False)
            self._room += _weight(old)
            receipts = self._receipts.setdefault(old_key.kind, FIFOCache(self._max_receipts))
            receipts[old_key] = Result(
                problem=old.problem, acted=old.acted, deliveries=old.deliveries, notes=[ALREADY_RAN]
            )
