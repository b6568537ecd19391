"""Files, from people and to them."""

import asyncio
import json

import aiohttp
from yarl import URL

from adapters.base import read_within
from adapters.slack.api import Api, Json, bearer, check_status, network
from adapters.slack.ids import place
from bot.platform import PlatformError, TooLong
from bot.values import Attachment, File, Thread

_SLACK_HOSTS = (".slack.com", ".slack-gov.com")
_MAX_REDIRECTS = 4
_STUB_PAUSES = (0, 0.5, 1, 2, 4)
_TRANSFER = aiohttp.ClientTimeout(total=120, sock_connect=10, sock_read=30)


def attachment(file: Json) -> Attachment:
    address = {
        "id": file.get("id"),
        "url": file.get("url_private_download") or file.get("url_private"),
        "type": file.get("mimetype"),
        "mode": file.get("mode"),
    }
    return Attachment(
        name=file.get("name") or file.get("title") or file.get("id", "file"),
        size=file.get("size"),
        address={name: value for name, value in address.items() if value},
    )


class SlackFiles:
    def __init__(self, api: Api) -> None:
        self._api = api

    async def download(self, file: Attachment, max_bytes: int) -> bytes:
        if (mode := file.address.get("mode")) in ("external", "tombstone", "hidden_by_limit"):
            raise PlatformError(f"file_{mode}")
        if "url" not in file.address:
            file = await self._processed(file)
        if (file.size or 0) > max_bytes:
            raise TooLong("file_too_large")
        return await self._api.pacer.call((), lambda: self._fetch(file, max_bytes))

    async def send(self, thread: Thread, file: File) -> None:
        if not file.data:
            raise PlatformError("empty_file")
        ticket = await self._api.paced(
            "files.getUploadURLExternal", {"filename": file.name, "length": len(file.data)}
        )

        async def upload() -> None:
            with network():
                async with self._api.http.post(
                    ticket["upload_url"], data=file.data, timeout=_TRANSFER
                ) as sent:
                    check_status(sent)

        await self._api.pacer.call((), upload)
        where = place(thread)
        await self._api.paced(
            "files.completeUploadExternal",
            {
                "files": json.dumps([{"id": ticket["file_id"], "title": file.name}]),
                "channel_id": where["channel"],
                "thread_ts": where["thread_ts"],
            },
        )

    async def _processed(self, stub: Attachment) -> Attachment:
        """Waits for a file's URL. One still being processed, or sent through Slack Connect, arrives without it."""
        for pause in _STUB_PAUSES:
            await asyncio.sleep(pause)
            file = attachment((await self._api.paced("files.info", {"file": stub.address["id"]}))["file"])
            if "url" in file.address:
                return file
        raise PlatformError("file_not_ready")

    def _is_slack(self, url: URL) -> bool:
        if url.scheme == "https" and f".{url.host}".endswith(_SLACK_HOSTS):
            return True
        return url.absolute and url.origin() == self._api.url.origin()

    async def _fetch(self, file: Attachment, max_bytes: int) -> bytes:
        url = URL(file.address["url"])
        headers = bearer(self._api.settings.bot_token)
        # Redirects are followed here, so that each host is checked before it gets the token.
        for _ in range(_MAX_REDIRECTS):
            if not self._is_slack(url):
                raise PlatformError("file_not_on_slack")
            with network():
                async with self._api.http.get(
                    url, headers=headers, allow_redirects=False, timeout=_TRANSFER
                ) as response:
                    if "Location" not in response.headers:
                        return await _read(response, file, max_bytes)
                    url = url.join(URL(response.headers["Location"]))
        raise PlatformError("too_many_redirects")


async def _read(response: aiohttp.ClientResponse, file: Attachment, max_bytes: int) -> bytes:
    check_status(response)
    data = await read_within(response, max_bytes)
    # A token that may not read the file gets the sign-in page, with status 200.
    is_page = response.content_type == "text/html" or data[:100].lower().lstrip().startswith(
        b"<!doctype html"
    )
    is_the_file = len(data) == file.size if file.size else file.address.get("type") == "text/html"
    if is_page and not is_the_file:
        raise PlatformError("file_access_denied")
    return data
