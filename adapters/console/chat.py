"""The chat page's routes: what the viewer reads, says and presses, in their own threads."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from aiohttp import hdrs, web

from adapters.console.entries import ADMIN, YOU, CardEntry, Entry, MessageEntry, ReplyEntry, key_of, thread_at
from adapters.console.events import EventStreams
from adapters.console.pages import form_of, image_type, refusal, render, words_for
from adapters.console.roles import VIEWER, needs
from adapters.console.threads import Threads, new_id
from bot.automations.schedules import PREFIX as SCHEDULE_PREFIX
from bot.cards import MAX_VALUE_CHARS, Click
from bot.config import Config
from bot.documents.attachments import MAX_FILE_BYTES
from bot.markup.text import well_formed
from bot.runtime.inbox import Inbox
from bot.values import Attachment, File, Locale, Message, Person, Thread, known_timezone

MAX_TEXT_CHARS = 40_000
MAX_FILES = 10
MAX_MESSAGE_MB = 50
_SIZES = {"file_mb": MAX_FILE_BYTES // 2**20, "mb": MAX_MESSAGE_MB}
_FORM_BYTES = 2**20
"""What a message may take besides its files."""

_THREAD = "/threads/{key:[0-9a-f]{24}}"
_ENTRY = _THREAD + "/entries/{entry:[0-9a-f]{24}}"


def _thread(request: web.Request) -> Thread:
    return thread_at(request.match_info["key"], request[VIEWER].person.id)


def _at_browser(person: Person, request: web.Request) -> Person:
    """The person, with the language that the page is drawn in and the time zone that its script sends."""
    locale = words_for(request).locale if hdrs.ACCEPT_LANGUAGE in request.headers else None
    timezone = known_timezone(request.headers.get("X-Time-Zone"))
    return person.model_copy(update={"locale": locale, "timezone": timezone})


@dataclass(frozen=True)
class Welcome:
    """What an empty thread shows."""

    banner: str | Mapping[Locale, str]
    suggestions: Sequence[str]
    abilities: Sequence[str]


def abilities(config: Config) -> list[str]:
    """What the console's profile can do. Each has a sentence `console.can_<name>`."""
    profile = config.profiles[config.profile_name(thread_at(""), YOU.id)]
    can = {
        "documents": profile.knowledge,
        "web": profile.web_search,
        "schedule": profile.max_schedules,
        "sites": profile.sites,
        "tools": profile.mcp,
    }
    return [name for name, is_on in can.items() if is_on]


class ChatPage:
    def __init__(self, threads: Threads, welcome: Welcome) -> None:
        self._threads = threads
        self.welcome = welcome
        self._events = EventStreams(threads)
        self._listening: Inbox | None = None

    def routes(self) -> Sequence[web.AbstractRouteDef]:
        return [
            web.get("/", self._show),
            web.get("/threads/events", self._events.of_list, allow_head=False),
            web.get(_THREAD, self._show),
            web.get(_THREAD + "/events", self._watch, allow_head=False),
            web.get(_THREAD + "/changes", self._poll, allow_head=False),
            web.post(_THREAD + "/stop", self._stop),
            # The page chooses a message's id, so sending it again after a lost answer is harmless.
            web.put(_ENTRY, self._say),
            web.post(_ENTRY + "/click", self._click),
            web.post(_ENTRY + "/feedback", self._rate),
            web.get("/files/{file:[0-9a-f-]+}", self._download),
        ]

    def listen(self, inbox: Inbox) -> None:
        self._listening = inbox

    def close(self) -> None:
        self._listening = None
        self._events.closed = True

    @property
    def _inbox(self) -> Inbox:
        if self._listening is None:
            raise web.HTTPServiceUnavailable
        return self._listening

    async def _entry(self, request: web.Request) -> Entry | None:
        thread = await self._threads.own(request, _thread(request).id)
        return await self._threads.entry(thread.id, request.match_info["entry"]) if thread else None

    @needs("member")
    async def _show(self, request: web.Request) -> web.Response:
        """Draws a thread's page. A new thread has a key from the start, and is stored with its first message."""
        key = request.match_info.get("key") or new_id()
        thread_id = thread_at(key).id
        thread = await self._threads.own(request, thread_id)
        if thread is None and "key" in request.match_info:
            raise web.HTTPNotFound
        return render(
            request,
            "chat.html",
            key=key,
            thread=thread,
            entries=await self._threads.entries(thread_id),
            listed=await self._threads.listed(request),
            welcome=self.welcome,
            max_files=MAX_FILES,
            sizes=_SIZES,
        )

    @needs("member")
    async def _watch(self, request: web.Request) -> web.StreamResponse:
        return await self._events.of_thread(request, _thread(request).id)

    @needs("member")
    async def _poll(self, request: web.Request) -> web.Response:
        return await self._events.poll(request, _thread(request).id)

    @needs("member")
    async def _say(self, request: web.Request) -> web.Response:
        inbox, max_bytes = self._inbox, MAX_MESSAGE_MB * 2**20 + _FORM_BYTES
        await self._threads.own(request, _thread(request).id)
        if (request.content_length or 0) > max_bytes:
            return refusal(request, 413, "console.too_big", **_SIZES)
        form = await form_of(request.clone(client_max_size=max_bytes))
        # A browser sends a form's line ends as CRLF.
        text = well_formed(str(form.get("text", ""))).replace("\r\n", "\n").strip()
        fields = [field for field in form.getall("file", ()) if isinstance(field, web.FileField)]
        # A form spells a quote in a file's name as %22, so the page sends each name in a field as well.
        names = [name for name in form.getall("name", ()) if isinstance(name, str)]
        if len(names) != len(fields):
            names = [field.filename.replace("%22", '"') for field in fields]
        files = [
            File(name=well_formed(name), data=await asyncio.to_thread(_read, field))
            for name, field in zip(names, fields, strict=True)
        ]
        if not text and not files:
            return refusal(request, 400, "console.empty")
        if len(text) > MAX_TEXT_CHARS:
            return refusal(request, 413, "console.too_long", chars=MAX_TEXT_CHARS)
        if len(files) > MAX_FILES:
            return refusal(request, 413, "console.too_many_files", count=MAX_FILES)
        sizes = [len(file.data) for file in files]
        if max(sizes, default=0) > MAX_FILE_BYTES or sum(sizes) > MAX_MESSAGE_MB * 2**20:
            return refusal(request, 413, "console.too_big", **_SIZES)
        await inbox.receive(await self._store(request, text, files))
        return web.Response(status=204)

    async def _store(self, request: web.Request, text: str, files: Sequence[File]) -> Message:
        thread, entry_id = _thread(request), request.match_info["entry"]
        viewer = request[VIEWER]
        await self._threads.open(
            thread.id, text or files[0].name, to="" if viewer.is_operator else viewer.person.id
        )
        # Somebody else may have begun it while the message was on its way.
        await self._threads.own(request, thread.id)
        # With the thread's key, so that a chosen entry's id cannot name a file in somebody else's.
        stem = f"{key_of(thread.id)}-{entry_id}"
        kept = [await self._threads.keep(thread.id, f"{stem}-{n}", file) for n, file in enumerate(files)]
        position = await self._threads.put(thread.id, entry_id, MessageEntry(text=text, files=tuple(kept)))
        return Message(
            id=entry_id,
            thread=thread,
            author=_at_browser(viewer.speaker, request),
            text=text,
            at=time.time(),
            opens_thread=position == 1,
            attachments=tuple(Attachment(name=f.name, size=f.size, address={"file": f.id}) for f in kept),
        )

    @needs("member")
    async def _stop(self, request: web.Request) -> web.Response:
        if thread := await self._threads.own(request, _thread(request).id):
            await self._inbox.stop(thread.id, _at_browser(request[VIEWER].speaker, request))
        return web.Response(status=204)

    @needs("member")
    async def _click(self, request: web.Request) -> web.Response:
        """Answers with what the clicker alone is told, if anything."""
        entry = await self._entry(request)
        if not isinstance(entry, CardEntry):
            raise web.HTTPNotFound
        form = await form_of(request)
        action, reason = str(form.get("action", "")), well_formed(str(form.get("reason", ""))).strip()
        if len(reason) > MAX_VALUE_CHARS:
            return refusal(request, 413, "console.too_long", chars=MAX_VALUE_CHARS)
        # The operator decides on approvals as the admin, and on what they asked for as themselves.
        is_own = (
            action in ("withdraw", "share")
            or entry.card.id.startswith(SCHEDULE_PREFIX)
            or (action == "again" and entry.card.asker == YOU.id)
            or (YOU.id in entry.card.notify and ADMIN.id not in entry.card.notify)
        )
        person = request[VIEWER].speaker if is_own else request[VIEWER].person
        answer = await self._inbox.click(
            Click(
                card_id=entry.card.id,
                action=action,
                person=_at_browser(person, request),
                channel=_thread(request).channel,
                reason=reason,
            )
        )
        return web.Response(text=answer.notice)

    @needs("member")
    async def _rate(self, request: web.Request) -> web.Response:
        thread, entry_id = _thread(request), request.match_info["entry"]
        entry = await self._entry(request)
        if not isinstance(entry, ReplyEntry) or not entry.rateable:
            raise web.HTTPNotFound
        rating = (await form_of(request)).get("rating")
        if rating not in ("good", "bad"):
            raise web.HTTPBadRequest(text="rating must be good or bad")
        good = rating == "good"
        await self._inbox.feedback(entry.turn_id, request[VIEWER].speaker, good=good)
        await self._threads.put(thread.id, entry_id, entry.model_copy(update={"good": good}))
        return web.Response(status=204)

    @needs("member")
    async def _download(self, request: web.Request) -> web.Response:
        file = await self._threads.store.file(request.match_info["file"])
        if file is None or not await self._threads.own(request, file.thread_id):
            raise web.HTTPNotFound
        image = image_type(file.name)
        disposition = f"{'inline' if image else 'attachment'}; filename*=UTF-8''{quote(file.name, safe='')}"
        return web.Response(
            body=file.data,
            content_type=image or "application/octet-stream",
            headers={hdrs.CONTENT_DISPOSITION: disposition},
        )


def _read(field: web.FileField) -> bytes:
    with field.file:
        return field.file.read()
