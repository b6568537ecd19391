"""What every endpoint shares: the API's error body, and checks of a request's shape."""

from dataclasses import dataclass
from typing import Any

from aiohttp import web

from sayso.demo.model.items import Json


@dataclass(eq=False)
class ApiError(Exception):
    """An error that a correct client can meet too."""

    message: str
    param: str | None = None
    code: str | None = None
    status: int = 400
    type: str = "invalid_request_error"
    headers: dict[str, str] | None = None

    def body(self) -> Json:
        return {"message": self.message, "type": self.type, "param": self.param, "code": self.code}

    def response(self) -> web.Response:
        return web.json_response({"error": self.body()}, status=self.status, headers=self.headers)


class Violation(ApiError):
    """An error that only a wrong request earns."""


def require(condition: object, message: str, param: str | None = None, code: str | None = None) -> None:
    if not condition:
        raise Violation(message, param, code)


def require_fields(value: Any, where: str, /, **kinds: type | tuple[type, ...]) -> None:
    require(isinstance(value, dict), f"Invalid type for '{where}'.", where, "invalid_type")
    for name, kind in kinds.items():
        param = f"{where}.{name}".lstrip(".")
        require(name in value, f"Missing required parameter: '{param}'.", param, "missing_required_parameter")
        require(isinstance(value[name], kind), f"Invalid type for '{param}'.", param, "invalid_type")


def require_one_of(value: Any, allowed: tuple[str, ...], param: str) -> None:
    if value not in allowed:
        supported = ", ".join(map(repr, allowed))
        raise Violation(
            f"Invalid value: {value!r}. Supported values are: {supported}.", param, "invalid_value"
        )


def require_known(value: Json, names: tuple[str, ...], where: str) -> None:
    for name in value:
        param = f"{where}.{name}".lstrip(".")
        require(name in names, f"Unknown parameter: '{param}'.", param, "unknown_parameter")


async def read_json(request: web.Request) -> Json:
    try:
        body: Json = await request.json()
    except ValueError as error:
        raise Violation("The body of the request is not JSON.", code="invalid_json") from error
    require_fields(body, "body")
    return body
