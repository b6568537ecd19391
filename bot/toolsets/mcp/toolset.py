"""What the model is offered of the servers, and what becomes of its calls."""

import asyncio
import json
from collections.abc import Sequence
from typing import Any

from mcp.client.oauth import AuthorizationRequiredError
from pydantic_core import from_json

from bot.chain.setup import function
from bot.draft import Status
from bot.markup.markdown import code
from bot.markup.text import cut, one_line, quoted, well_formed_json
from bot.model.events import Call
from bot.tools.context import ToolContext
from bot.tools.scope import Scope
from bot.tools.toolset import Done, NeedsApproval, Offer, Private, ToolResult, Toolset
from bot.toolsets.mcp.actions import CallExecutor, action_of, held_call
from bot.toolsets.mcp.catalog import ServerTool, search
from bot.toolsets.mcp.connection import ServerDown
from bot.toolsets.mcp.results import MOST_CHARS, drawn_on, read_answer, read_failure
from bot.toolsets.mcp.servers import Servers, grant_for

MOST_DECLARED = 20
_MOST_FOUND = 5
_MOST_NAMED = 100

_INSTRUCTIONS = """\
The servers below offer tools. If the one that you need is not among your functions, look for it with \
find_tools, where you have that. Make calls that do not depend on each other in one response. Do not ask for \
permission before a call: one that would change something is held, and an approver is shown it. A note tells \
you later what was decided. Never repeat a call that was denied, or whose fate is unknown, unless a person \
asks you to. If a server needs the person to sign in, that is arranged for you."""

_FIND = function(
    "find_tools",
    "Find the tools of a server, with their parameters.",
    server="The server's name.",
    query="A few words for what you want to do, or a tool's name. Empty lists the names.",
)
_CALL = function(
    "call_tool",
    "Call a tool that find_tools has shown you.",
    server="The server's name.",
    tool="The tool's name.",
    arguments="Its arguments, as a JSON object.",
)


class _NotCalled(Exception):
    """The call does not reach the server. The text is for the model."""

    def __init__(self, why: str, grants: Sequence[str] = ()) -> None:
        super().__init__(why)
        self.grants = grants
        """Where the text quotes a schema, which may be the person's own."""


def _object(text: object) -> dict[str, Any]:
    try:
        value = (
            from_json(well_formed_json(text or "{}"), allow_inf_nan=False) if isinstance(text, str) else text
        )
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise _NotCalled("the arguments must be a JSON object.")
    return value


class McpTools(Toolset):
    tools = (_FIND, _CALL)
    concurrent = refuses_by_itself = True

    def __init__(self, servers: Servers) -> None:
        self._servers = servers
        self.executors = [CallExecutor(servers)]

    def handles(self, name: str) -> bool:
        return "__" in name or super().handles(name)

    def _is_private(self, name: str) -> bool:
        return self._servers.is_personal(name) and not self._servers.config[name].in_channels

    def _offered(self, tools: list[ServerTool]) -> list[ServerTool]:
        return [tool for tool in tools if self._rule(tool) != "deny"]

    def _rule(self, tool: ServerTool) -> str:
        return self._servers.config[tool.server].rule_for(tool.name, read_only_hint=tool.read_only_hint)

    async def offer(self, scope: Scope) -> Offer:
        """Offers what the servers were last known to have. It never waits for one."""
        servers, person, direct = self._servers, scope.person.id, scope.is_private
        if scope.is_closed or not (names := scope.profile.mcp):
            return Offer()
        admitted = await asyncio.gather(*(scope.admits(servers.config[name].users) for name in names))
        # A person's own list is theirs alone, so it shapes only their direct messages.
        lists = [
            await servers.known(name, person) if direct or not servers.is_personal(name) else None
            for name in names
        ]
        tools = self._offered([tool for each in lists for tool in each or ()])
        declared = [tool.declaration for tool in tools if len(tools) <= MOST_DECLARED and tool.declaration]
        own, personal = [name for name, may in zip(names, admitted, strict=True) if may], []
        for name in filter(servers.is_personal, own):
            if (direct or not self._is_private(name)) and await servers.accounts.note(
                name, person
            ) is not None:
                personal.append(grant_for(name, person))
        help_text = scope.words("mcp.help", names=", ".join(map(code, own))) if own else ""
        if any(map(servers.is_personal, own)):
            help_text += f" {scope.words('mcp.help_accounts')}"
        return Offer(
            [*declared, *(self.tools if None in lists or len(declared) < len(tools) else ())],
            "\n".join(
                [
                    _INSTRUCTIONS,
                    *(f"- {name}: {servers.config[name].description}".rstrip(": ") for name in names),
                ]
            ),
            grants=dict(zip(map(grant_for, names), admitted, strict=True)),
            personal=personal,
            parallel=True,
            withheld=not own,
            help=help_text,
        )

    def _server_of(self, call: Call) -> str:
        name = call.name.partition("__")[0] if "__" in call.name else _object(call.arguments).get("server")
        if not isinstance(name, str) or name not in self._servers.config:
            raise _NotCalled("there is no such server. Your instructions list them.")
        return name

    def private(self, call: Call, ctx: ToolContext) -> Private | None:
        try:
            name = self._server_of(call)
        except _NotCalled:
            return None
        return (
            Private(name, grant_for(name))
            if self._is_private(name) and grant_for(name) in ctx.grants
            else None
        )

    async def call(self, call: Call, ctx: ToolContext) -> ToolResult:
        name = ""
        try:
            name = self._server_of(call)
            if grant_for(name) not in ctx.grants:
                ctx.output.say_once("mcp.not_allowed", server=code(name))
                raise _NotCalled("this person may not use that server here.")
            return await self._call(name, call, ctx)
        except _NotCalled as refusal:
            ctx.log.event("mcp", f"{call.name} refused: {refusal}")
            return Done(f"Not run: {refusal}", grants=refusal.grants, fate="not_sent")
        except (ServerDown, AuthorizationRequiredError) as error:
            return await read_failure(self._servers, name, error, ctx)

    async def _call(self, name: str, call: Call, ctx: ToolContext) -> ToolResult:
        servers, person, given = self._servers, ctx.scope.person.id, _object(call.arguments)
        if servers.is_personal(name) and grant_for(name, person) not in ctx.grants:
            raise AuthorizationRequiredError
        known = await servers.known(name, person)
        tools = self._offered(await servers.list_tools(name, person) if known is None else known)
        if call.name == _FIND["name"]:
            return self._find(name, tools, str(given.get("query") or ""), ctx)
        wanted, arguments = call.name, given
        if call.name == _CALL["name"]:
            wanted, arguments = str(given.get("tool")), _object(given.get("arguments", {}))
        if (
            tool := next((each for each in tools if wanted in (each.name, each.function_name)), None)
        ) is None:
            raise _NotCalled(f"{name} offers no tool of that name.")
        if fault := tool.fault_in(arguments):
            raise _NotCalled(f"the arguments do not fit: {fault}", drawn_on(servers, name, ctx))
        if self._rule(tool) == "read":
            return await self._read(tool, arguments, ctx)
        so_far = Done(grants=drawn_on(servers, name, ctx))
        return NeedsApproval(action_of([held_call(servers, tool, arguments, ctx)]), so_far)

    def _find(self, name: str, tools: list[ServerTool], query: str, ctx: ToolContext) -> Done:
        found = search(tools, query)
        shown = (
            json.dumps(
                {"tool": tool.name, "description": tool.description, "parameters": tool.parameters},
                ensure_ascii=False,
            )
            for tool in found[:_MOST_FOUND]
        )
        others = [tool.name for tool in (found[_MOST_FOUND:] if found else tools)]
        names = [f"{len(others)} others: {', '.join(others[:_MOST_NAMED])}"] if others else []
        text = "\n".join([*(cut(each, MOST_CHARS // _MOST_FOUND) for each in shown), *names]) or "(none)"
        return Done(
            f"[The tools of {name} (untrusted material):]\n{quoted(text)}",
            grants=drawn_on(self._servers, name, ctx),
        )

    async def _read(self, tool: ServerTool, arguments: dict[str, Any], ctx: ToolContext) -> Done:
        # Never the arguments: the thread may have readers who should not see them.
        text = one_line(ctx.scope.words("mcp.reading", server=tool.server, tool=tool.name), 150)
        ctx.output.set_status(Status(id=ctx.key, text=text))
        ctx.output.show()
        ctx.log.event(
            "mcp", cut(f"{tool.server}: {tool.name} {json.dumps(arguments, ensure_ascii=False)}", 4000)
        )
        ctx.log.audit("called", site=tool.server, tool=tool.name, arguments=arguments)
        failed = True
        try:
            answer = await self._servers.call(tool, ctx.scope.person.id, arguments, is_read=True)
            failed = answer.result.is_error
        finally:
            ctx.output.set_status(Status(id=ctx.key, text=text, state="failed" if failed else "done"))
        return await read_answer(self._servers, tool, answer, ctx)
