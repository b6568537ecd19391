"""Calls that need approval: how they read on a card, and how they are sent, once."""

import json
import re
from collections.abc import Sequence
from types import MappingProxyType
from typing import Any

from mcp.client.oauth import AuthorizationRequiredError

from bot.config import ApprovalPolicy
from bot.markup.text import one_line, paragraphs
from bot.tools.context import ToolContext
from bot.tools.executor import Description, Executed, Executor, Outcome, Receipt
from bot.tools.toolset import Action, Done, Fate, NeedsApproval, NeedsSignIn, Row
from bot.toolsets.mcp.catalog import ServerTool
from bot.toolsets.mcp.connection import ServerDown
from bot.toolsets.mcp.results import read_answer, read_failure
from bot.toolsets.mcp.servers import Servers, grant_for
from bot.values import Value
from bot.words import Words

KIND = "mcp"
_SIGNED_OUT = "[The next call was not sent: the person must sign in again, by saying `connect {}`.]"
_SEPARATOR = ", "


class HeldCall(Value):
    server: str
    tool: str
    fingerprint: str
    """Of the tool's definition, when the card was made."""
    about: str
    arguments: dict[str, Any]
    account_of: str = ""
    """The name of the person whose own account acts."""


def held_call(servers: Servers, tool: ServerTool, arguments: dict[str, Any], ctx: ToolContext) -> HeldCall:
    return HeldCall(
        server=tool.server,
        tool=tool.name,
        fingerprint=tool.fingerprint,
        about=one_line(tool.description, 200),
        arguments=arguments,
        account_of=one_line(ctx.scope.person.name, 60) or "?" if servers.is_personal(tool.server) else "",
    )


def action_of(calls: Sequence[HeldCall]) -> Action:
    target = _SEPARATOR.join(dict.fromkeys(call.server for call in calls))
    return Action(kind=KIND, target=target, payload={"calls": [call.model_dump() for call in calls]})


def _calls(action: Action) -> list[HeldCall]:
    return [*map(HeldCall.model_validate, action.payload["calls"])]


class CallExecutor(Executor):
    kind = KIND
    advice = MappingProxyType({"sent": "Tell the person what the answer says came of it."})

    def __init__(self, servers: Servers) -> None:
        self._servers = servers

    def policy(self, target: str) -> ApprovalPolicy | None:
        """The policy of the target's servers. They share a card only while it is the same for all."""
        names, config = target.split(_SEPARATOR), self._servers.config
        if not all(name in config for name in names):
            return None
        first, *others = (
            config[name].model_dump(include={*ApprovalPolicy.model_fields, "account"}) for name in names
        )
        return config[names[0]] if all(other == first for other in others) else None

    def merge(self, first: Action, second: Action) -> Action | None:
        merged = action_of([*_calls(first), *_calls(second)])
        return merged if self.policy(merged.target) else None

    async def allowed(self, action: Action, ctx: ToolContext) -> bool:
        def may(call: HeldCall) -> bool:
            server = self._servers.config[call.server]
            return (
                server.rule_for(call.tool, read_only_hint=False) != "deny"
                and (server.account == "person") == bool(call.account_of)
                and (not call.account_of or server.in_channels or ctx.scope.is_private)
            )

        return all(grant_for(call.server) in ctx.grants and may(call) for call in _calls(action))

    def describe(self, action: Action, words: Words) -> Description:
        calls = _calls(action)
        parts: list[Row] = []
        fields: list[Row] = []
        for number, call in enumerate(calls, 1):
            mark = f"{number}. " if len(calls) > 1 else ""
            parts.append((mark + words("mcp.call"), f"{call.server}: {call.tool}"))
            fields += ((mark + name, _shown(value)) for name, value in call.arguments.items())
        about = {f"{words('mcp.about')} ({call.tool})": call.about for call in calls if call.about}
        owner = calls[0].account_of
        return Description(
            [one_line(f"{call.server}: {call.tool}", 80) for call in calls],
            parts,
            fields,
            [*about.items()][:3],
            account=words("mcp.own_account", name=owner, server=action.target) if owner else "",
            audit={
                "tool": _SEPARATOR.join(call.tool for call in calls),
                "arguments": [call.arguments for call in calls],
            },
        )

    async def execute(self, action: Action, ctx: ToolContext, *, resumed: bool) -> Executed:
        calls, person = _calls(action), ctx.scope.person.id
        tools: dict[tuple[str, str], ServerTool] = {}
        # Listing first also shows that the connection lives, so that a dead one is no cause for `unknown`.
        for name in action.target.split(_SEPARATOR):
            try:
                tools |= {(name, tool.name): tool for tool in await self._servers.list_tools(name, person)}
            except (ServerDown, AuthorizationRequiredError) as error:
                return Executed("not_sent", await read_failure(self._servers, name, error, ctx))
        found = [tools.get((call.server, call.tool)) for call in calls]
        if [tool and tool.fingerprint for tool in found] != [call.fingerprint for call in calls]:
            return Executed("not_sent", self._ask_again(calls, found, ctx), Outcome(cause="changed"))
        receipts: list[Receipt] = []
        results: list[Done | NeedsSignIn] = []
        for call in calls:
            # A later call may count on an earlier one.
            if receipts and receipts[-1].answer != "done":
                receipts.append(Receipt(state="not_sent"))
            else:
                receipt, result = await self._send(tools[call.server, call.tool], call, ctx)
                receipts, results = [*receipts, receipt], [*results, result]
        fates = {receipt.state for receipt in receipts}
        fate: Fate = "unknown" if "unknown" in fates else "sent" if "sent" in fates else "not_sent"
        return Executed(fate, _joined(results), Outcome(deliveries=receipts))

    async def _send(
        self, tool: ServerTool, call: HeldCall, ctx: ToolContext
    ) -> tuple[Receipt, Done | NeedsSignIn]:
        await ctx.scope.platforms.pacer.lease.held()
        ctx.log.event("mcp", f"{call.server}: {call.tool} {json.dumps(call.arguments, ensure_ascii=False)}")
        try:
            answer = await self._servers.call(tool, ctx.scope.person.id, call.arguments, is_read=False)
        except (ServerDown, AuthorizationRequiredError) as error:
            lost = isinstance(error, ServerDown) and error.maybe_ran
            return Receipt(state="unknown" if lost else "not_sent"), await read_failure(
                self._servers, call.server, error, ctx
            )
        receipt = Receipt(state="sent", answer="error" if answer.result.is_error else "done")
        return receipt, await read_answer(self._servers, tool, answer, ctx)

    def _ask_again(
        self, calls: list[HeldCall], found: list[ServerTool | None], ctx: ToolContext
    ) -> Done | NeedsApproval:
        """The same calls under their tools' new definitions, if they still fit them."""
        again = [
            held_call(self._servers, tool, call.arguments, ctx)
            for call, tool in zip(calls, found, strict=True)
            if tool and not tool.fault_in(call.arguments)
        ]
        if len(again) < len(calls):
            return Done("[The tool is gone, or takes other arguments now.]")
        return NeedsApproval(action_of(again))


def _shown(value: object) -> str:
    """An argument as it is sent. Text that could pass for another type, or hides spaces, keeps its quotes."""
    is_plain = isinstance(value, str) and not re.fullmatch(
        r'(?s)true|false|null|-?[\d.]+|[\s"\[{].*|.*[ \t]', value
    )
    return str(value) if is_plain else json.dumps(value, ensure_ascii=False)


def _joined(results: list[Done | NeedsSignIn]) -> Done | NeedsSignIn:
    done = [result for result in results if isinstance(result, Done)]
    if not done:
        return results[0]
    return Done(
        paragraphs(
            *(each.text if isinstance(each, Done) else _SIGNED_OUT.format(each.target) for each in results)
        ),
        files=[file for each in done for file in each.files],
        pictures=[picture for each in done for picture in each.pictures],
        sources=[source for each in done for source in each.sources],
        grants=[grant for each in done for grant in each.grants],
        private=any(each.private for each in done),
    )
