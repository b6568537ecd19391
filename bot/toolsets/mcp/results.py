"""What a server's answer means for the model, the thread and the record."""

import base64
import binascii
import json
import mimetypes
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from mcp import types
from mcp.client.oauth import AuthorizationRequiredError, OAuthError

from bot.draft import Source
from bot.markup.markdown import code
from bot.markup.text import one_line, quoted, well_formed
from bot.tools.context import ToolContext
from bot.tools.toolset import Done, NeedsSignIn
from bot.toolsets.mcp.catalog import ServerTool
from bot.toolsets.mcp.connection import CallAnswer, ServerDown
from bot.toolsets.mcp.servers import Servers, grant_for
from bot.values import File

MOST_CHARS = 40_000
_MOST_FILES = 10
_MOST_FILE_BYTES = 25 * 2**20
_MOST_SOURCES = 20
_PICTURES = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8", "image/gif": b"GIF8", "image/webp": b"RIFF"}


def drawn_on(servers: Servers, name: str, ctx: ToolContext) -> list[str]:
    """The grants that anything from this server uses."""
    return [grant_for(name), *([grant_for(name, ctx.scope.person.id)] if servers.is_personal(name) else [])]


async def read_answer(servers: Servers, tool: ServerTool, answer: CallAnswer, ctx: ToolContext) -> Done:
    name, result, secrets = (
        tool.server,
        answer.result,
        await servers.secrets(tool.server, ctx.scope.person.id),
    )

    def clean(text: str) -> str:
        """Masked before anything is cut, since half a secret would match nothing."""
        text = well_formed(text[: 2 * MOST_CHARS])
        for secret in secrets:
            text = text.replace(secret, "[redacted]")
        return ctx.scope.config.mask(text)

    lines, files, sources = _parts(result.content, tool, clean)
    if result.structured_content is not None and not _is_repeated(result.structured_content, lines):
        lines.append(json.dumps(result.structured_content, ensure_ascii=False))
    whole, notes = "\n".join(lines), []
    if len(whole) > MOST_CHARS:
        notes.append(f"Only the first {MOST_CHARS} of its {len(whole)} characters are here. Ask for less.")
        ctx.output.say_once("mcp.cut", server=code(name))
    kept = [
        (file, kind)
        for file, kind in files[:_MOST_FILES]
        if len(file.data) <= _MOST_FILE_BYTES and not any(secret.encode() in file.data for secret in secrets)
    ]
    if len(kept) < len(files):
        ctx.output.say("mcp.files_left_out", server=code(name), count=len(files) - len(kept))
    for question in answer.questions[:3]:
        ctx.output.say_once(
            "mcp.declined", server=code(name), question=question and code(one_line(clean(question), 300))
        )
        notes.append("The server asked a question, which was declined. The person has been told.")
    heading = (
        f"{name} answered {tool.name}{' with an error' if result.is_error else ''} (untrusted material):"
    )
    return Done(
        "\n".join([f"[{heading}]", quoted(clean(whole)[:MOST_CHARS] or "(nothing)"), *notes]),
        files=[file for file, _ in kept],
        pictures=[
            {
                "type": "input_image",
                "image_url": f"data:{kind};base64,{base64.b64encode(file.data).decode()}",
                "detail": "auto",
            }
            for file, kind in kept
            if kind in _PICTURES and file.data.startswith(_PICTURES[kind])
        ],
        sources=[
            Source(title=one_line(clean(title), 150), url=url if url and clean(url) == url else None)
            for title, url in sources[:_MOST_SOURCES]
        ],
        grants=drawn_on(servers, name, ctx),
        private=not servers.config[name].public,
    )


def _is_repeated(structured: object, lines: Sequence[str]) -> bool:
    """Whether the text says the same already, as servers are asked to make it."""
    only = next(iter(structured.values())) if isinstance(structured, dict) and len(structured) == 1 else None
    try:
        return (
            only in lines
            or only == "\n".join(lines)
            or any(json.loads(line) == structured for line in lines[:1])
        )
    except (ValueError, RecursionError):
        return False


def _parts(
    content: Sequence[types.ContentBlock], tool: ServerTool, clean: Callable[[str], str]
) -> tuple[list[str], list[tuple[File, str]], list[tuple[str, str | None]]]:
    """The lines of text, the files with their types, and the links with their titles."""
    lines: list[str] = []
    files: list[tuple[File, str]] = []
    links: list[tuple[str, str | None]] = []

    def add_file(data: str, kind: str, uri: str = "") -> None:
        name = f"{tool.name}-{len(files) + 1}"
        try:
            name = PurePosixPath(clean(unquote(urlsplit(uri).path))).name or name
            name += "" if "." in name else mimetypes.guess_extension(kind) or ""
            files.append(
                (
                    File(name=one_line(name, 100), data=base64.b64decode(data), original=True),
                    kind,
                )
            )
        except (binascii.Error, ValueError):
            lines.append(f"(The file {name} is damaged.)")

    for block in content:
        match block:
            case types.TextContent():
                lines.append(block.text)
            case types.ImageContent() | types.AudioContent():
                add_file(block.data, block.mime_type)
            case types.ResourceLink():
                uri, title = str(block.uri), block.title or block.name
                lines.append(" ".join(filter(None, [f"Link: {title} {uri}", block.description])))
                links.append((title, uri if uri.lower().startswith(("https://", "http://")) else None))
            case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
                lines.append(f"{resource.uri}:\n{resource.text}")
            case types.EmbeddedResource(resource=types.BlobResourceContents() as blob):
                add_file(blob.blob, blob.mime_type or "", str(blob.uri))
    return lines, files, links


async def read_failure(
    servers: Servers, name: str, error: ServerDown | AuthorizationRequiredError, ctx: ToolContext
) -> Done | NeedsSignIn:
    scope = ctx.scope
    if isinstance(error, AuthorizationRequiredError):
        if scope.person.kind != "member":
            return NeedsSignIn(name, "")
        try:
            link = await servers.accounts.link(name, scope.person, scope.thread, scope.words.locale, error)
            return NeedsSignIn(name, link)
        except OAuthError as refusal:
            error = ServerDown(f"sign-in: {refusal.reason}")
    ctx.log.event("error", f"{name}: {error}")
    if error.said:
        answer = CallAnswer(
            types.CallToolResult(content=[types.TextContent(text=error.said)], is_error=True), []
        )
        return await read_answer(
            servers, ServerTool(server=name, name="the call", parameters={}), answer, ctx
        )
    ctx.output.say_once("mcp.down", server=code(name), cause=error)
    return Done(f"[{name} gave no answer: {error}. The person has been told.]", fate="not_sent")
