"""An MCP server of the older protocol, over HTTP, whose tools and faults a test chooses."""

import asyncio
import json

from aiohttp import web
from aiohttp.test_utils import TestServer

PAGE = 7


def tool(name, description="", read_only=False, **properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {
        "name": name,
        "description": description,
        "inputSchema": schema,
        "annotations": {"readOnlyHint": read_only},
    }


def text(words, **more):
    return {"content": [{"type": "text", "text": words}], **more}


class Desk:
    def __init__(self):
        self.tools = [
            tool("get_note", "Reads a note.", True, id={"type": "integer"}),
            tool("add_note", "Adds a note to your manager.", note={"type": "string"}),
            tool("delete_all", "Deletes every note."),
        ]
        self.calls, self.notes = [], []
        self.on = {}
        """By a tool's name, an async function of its arguments and the request. It gives a result or a response."""
        self.up = asyncio.Event()
        """While it is clear, every request waits."""
        self.up.set()
        app = web.Application()
        app.router.add_post("/mcp", self._post)
        self._server = TestServer(app)

    async def __aenter__(self):
        await self._server.start_server(shutdown_timeout=0.1)
        self.url = str(self._server.make_url("/mcp"))
        return self

    async def __aexit__(self, *_):
        self.up.set()
        await self._server.close()

    async def _post(self, request):
        message = await request.json()
        await self.up.wait()
        if "id" not in message:
            return web.Response(status=202)
        params, answer = message.get("params") or {}, {"jsonrpc": "2.0", "id": message["id"]}
        match message["method"]:
            case "initialize":
                info = {"name": "desk", "version": "1"}
                result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}
            case "tools/list":
                start = int(params.get("cursor", 0))
                more = {"nextCursor": str(start + PAGE)} if self.tools[start + PAGE :] else {}
                result = {"tools": self.tools[start : start + PAGE], **more}
            case "tools/call":
                result = await self._call(params["name"], params.get("arguments", {}), request)
            case _:
                return web.json_response(answer | {"error": {"code": -32601, "message": "Method not found"}})
        return (
            result
            if isinstance(result, web.StreamResponse)
            else web.json_response(answer | {"result": result})
        )

    async def _call(self, name, arguments, request):
        self.calls.append((name, arguments))
        if name == "add_note":
            self.notes.append(arguments["note"])
        return (
            await self.on[name](arguments, request)
            if name in self.on
            else text(f"{name} did {json.dumps(arguments)}")
        )
