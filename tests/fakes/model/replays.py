"""The rules for a request that repeats earlier output, because nothing is stored."""

from sayso.demo.model.items import Json, kind_of
from tests.fakes.model.cache import changed_settings
from tests.fakes.model.context import Request
from tests.fakes.model.wire import ApiError, require

_ESSENCE = ("type", "role", "content", "phase", "call_id", "name", "encrypted_content")


def _essence(items: list[Json]) -> list[Json]:
    return [{key: item[key] for key in _ESSENCE if key in item} for item in items]


def _from_compaction(items: list[Json]) -> list[Json]:
    return items[max((at for at, item in enumerate(items) if kind_of(item) == "compaction"), default=0) :]


class Replays:
    def __init__(self) -> None:
        self._makers: dict[str, Request] = {}
        """By an output item's id."""

    def note(self, request: Request) -> None:
        self._makers |= {item["id"]: request for item in request.response["output"]}

    def check(self, request: Request) -> list[str]:
        """Leaves only the new ones in `request.items`. Returns how it fails to extend the request before it."""
        items = request.items
        for item, following in zip(items, [*items[1:], {}], strict=True):
            if kind_of(item) in ("reasoning", "compaction"):
                self._check_sealed(item, following)
        made = [at for at, item in enumerate(items) if item.get("id") in self._makers]
        if not made:
            return []
        before = request.continues = self._makers[items[made[-1]]["id"]]
        repeated, request.items = items[: made[-1] + 1], items[made[-1] + 1 :]
        output = before.response["output"]
        output = output[:-1] if kind_of(output[-1]) == "reasoning" else output
        faults = [
            f"The prefix changed within a replay: {name}." for name in changed_settings(before, request)
        ]
        # Old results and broken arguments may be taken out, so the essence leaves those out.
        if _essence(repeated) != _essence(_from_compaction([*before.body["input"], *output])):
            faults.append("A replay does not extend the request before it.")
        return faults

    def _check_sealed(self, item: Json, following: Json) -> None:
        message = f"Item with id '{item.get('id')}' not found. Items are not persisted when `store` is false."
        require(item.get("encrypted_content"), message, "input")
        maker = self._makers.get(item.get("id"))
        if not (maker and item in maker.response["output"]):
            raise ApiError("The encrypted content could not be verified.", None, "invalid_encrypted_content")
        if kind_of(item) == "reasoning":
            message = (
                f"Item '{item['id']}' of type 'reasoning' was provided without its required following item."
            )
            require(self._makers.get(following.get("id")) is maker, message, "input")
