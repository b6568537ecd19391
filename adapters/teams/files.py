"""Files both ways.

A bot can show an image anywhere. Any other file it can only offer, in a personal chat, and upload once the
person accepts.
"""

import asyncio
import base64
import io
import secrets
import time
from functools import partial

import aiohttp
from PIL import Image
from yarl import URL

from adapters.base import Parts, read_within
from adapters.teams.activity import Incoming, text_at
from adapters.teams.connector import Connector, Json
from adapters.teams.markdown import literal
from adapters.teams.settings import TeamsSettings
from bot.platform import NoFilesHere, PlatformError, TooLong, Unavailable
from bot.values import Attachment, File, Thread
from bot.words import Words

MAX_REDIRECTS = 3
TRANSFER_SECONDS = 120
RETRY_SECONDS = 10
# Teams accepts a larger image, and then does not show it.
MAX_IMAGE_SIDE = 1024
MAX_IMAGE_BYTES = 1_000_000
MAX_IMAGE_PIXELS = 40_000_000
# An offered file waits in the database, so that any replica can upload it.
MAX_OFFER_BYTES = 10_000_000
OFFER_SECONDS = 24 * 3600
_OFFERS = "teams:offer:"


class TeamsFiles:
    def __init__(self, settings: TeamsSettings, parts: Parts, connector: Connector) -> None:
        self._settings = settings
        self._http = parts.http
        self._memory = parts.memory
        self._pacer = parts.pacer
        self._connector = connector

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        if not (url := attachment.address.get("url")):
            raise NoFilesHere
        with_token = "pasted" in attachment.address and self._settings.is_service(url)
        fetch = partial(self._fetch, url, with_token, max_bytes)
        return await self._pacer.call((), fetch, patience=RETRY_SECONDS)

    async def _fetch(self, url: str, with_token: bool, max_bytes: int) -> bytes:
        headers = await self._connector.authorization() if with_token else {}
        try:
            async with asyncio.timeout(TRANSFER_SECONDS):
                for _ in range(MAX_REDIRECTS + 1):
                    async with self._http.get(
                        self._checked(url), headers=headers, allow_redirects=False
                    ) as got:
                        if got.status not in (301, 302, 303, 307, 308):
                            return await _read(got, max_bytes)
                        url, headers = (
                            str(got.url.join(URL(got.headers.get("Location", ""), encoded=True))),
                            {},
                        )
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise Unavailable(type(error).__name__) from error
        raise PlatformError("too_many_redirects")

    def _checked(self, url: str) -> URL:
        if not self._settings.holds_files(url):
            raise PlatformError("file_host_not_listed")
        # The address is signed as it is spelled.
        return URL(url, encoded=True)

    async def send(self, thread: Thread, file: File) -> None:
        is_picture = file.name.lower().endswith((".png", ".jpg", ".jpeg"))
        if is_picture and not (file.original and thread.kind == "direct"):
            activity = _carrying(await asyncio.to_thread(_image, file))
        elif thread.kind == "direct":
            activity = _carrying(await self._offer(thread, file))
        else:
            raise NoFilesHere
        await self._connector.deliver(thread, activity)

    async def _offer(self, thread: Thread, file: File) -> Json:
        if not 0 < len(file.data) <= MAX_OFFER_BYTES:
            raise TooLong("file_too_large") if file.data else PlatformError("file_is_empty")
        await self.sweep()
        # Its expiry is in its name, so that a sweep need not read the files.
        offer = f"{int(time.time() + OFFER_SECONDS)}-{secrets.token_hex(16)}"
        await self._memory.put(_key(offer), {"channel": thread.channel, "file": file.model_dump(mode="json")})
        context = {"offer": offer}
        return {
            "contentType": "application/vnd.microsoft.teams.card.file.consent",
            "name": file.name,
            "content": {"sizeInBytes": len(file.data), "acceptContext": context, "declineContext": context},
        }

    async def sweep(self) -> None:
        """Removes the files that nobody has accepted in time."""
        for key in await self._memory.keys(_OFFERS):
            if int(key.removeprefix(_OFFERS).partition("-")[0]) <= time.time():
                await self._memory.delete(key)

    async def settle(self, activity: Incoming, thread: Thread, words: Words) -> None:
        """Acts on a person's answer to an offer."""
        key = _key(text_at(activity.value, "context", "offer"))
        stored = await self._memory.get(key)
        accepted = text_at(activity.value, "action") == "accept"
        if not stored or stored["channel"] != thread.channel:
            if accepted:
                await self._connector.deliver(thread, {"type": "message", "text": words("teams.file_gone")})
            return
        if accepted:
            file = File(name=stored["file"]["name"], data=base64.urlsafe_b64decode(stored["file"]["data"]))
            try:
                await self._upload(text_at(activity.value, "uploadInfo", "uploadUrl"), file.data)
            except PlatformError as error:
                text = words("teams.upload_failed", name=literal(file.name), cause=literal(str(error)))
                await self._connector.deliver(thread, {"type": "message", "text": text})
                return
            await self._connector.deliver(thread, _carrying(_uploaded(activity.value["uploadInfo"])))
        await self._memory.delete(key)

    async def _upload(self, url: str, data: bytes) -> None:
        headers = {"Content-Range": f"bytes 0-{len(data) - 1}/{len(data)}"}
        try:
            async with (
                asyncio.timeout(TRANSFER_SECONDS),
                self._http.put(
                    self._checked(url), data=io.BytesIO(data), headers=headers, allow_redirects=False
                ) as response,
            ):
                if response.status >= 300:
                    raise PlatformError(f"http_{response.status}")
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable(type(error).__name__) from error


def _key(offer: str) -> str:
    return _OFFERS + offer


def _carrying(attachment: Json) -> Json:
    return {"type": "message", "attachments": [attachment]}


def _uploaded(upload: Json) -> Json:
    return {
        "contentType": "application/vnd.microsoft.teams.card.file.info",
        "contentUrl": text_at(upload, "contentUrl"),
        "name": text_at(upload, "name"),
        "content": {"uniqueId": text_at(upload, "uniqueId"), "fileType": text_at(upload, "fileType")},
    }


async def _read(response: aiohttp.ClientResponse, max_bytes: int) -> bytes:
    status = response.status
    # For a moment after a picture is pasted, Teams can refuse a good token.
    if status == 429 or status >= 500 or (status == 401 and "Authorization" in response.request_info.headers):
        raise Unavailable(f"http_{status}")
    if status != 200:
        raise PlatformError(f"http_{status}")
    return await read_within(response, max_bytes)


def _image(file: File) -> Json:
    try:
        with Image.open(io.BytesIO(file.data), formats=("PNG", "JPEG")) as original:
            if original.width * original.height > MAX_IMAGE_PIXELS:
                raise TooLong("image_too_large")
            image = original.convert("RGBA" if original.has_transparency_data else "RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise PlatformError("unreadable_image") from error
    image.thumbnail((MAX_IMAGE_SIDE, MAX_IMAGE_SIDE))
    kind = "png"
    image.save(output := io.BytesIO(), kind)
    if output.tell() > MAX_IMAGE_BYTES:
        kind = "jpeg"
        image.convert("RGB").save(output := io.BytesIO(), kind, quality=80)
    url = f"data:image/{kind};base64,{base64.b64encode(output.getvalue()).decode()}"
    return {"contentType": f"image/{kind}", "contentUrl": url, "name": file.name}
