"""Entra's sign-in and Microsoft Graph's search and downloads, by Microsoft's documentation of them."""

import base64
import hashlib
import html
import re
import secrets
import time
from dataclasses import dataclass
from urllib.parse import quote

from aiohttp import web
from aiohttp.test_utils import TestServer
from yarl import URL

from tests.fakes.teams.rules import Refusal, require

HOST = "https://example.sharepoint.test"
CLIENT, SECRET = "sayso-client", "entra-secret-for-tests"
_TERM = re.compile(r'path:"(?P<path>[^"]*)"|(?P<files>isDocument=true)|(?P<word>\w+)|(?P<other>\S)')


@dataclass
class Document:
    path: str
    data: bytes
    readers: set[str] | None

    @property
    def text(self):
        return self.data.decode(errors="ignore")

    def opens_for(self, name):
        return self.readers is None or name in self.readers


class FakeGraph:
    """Whoever opens a sign-in link adds `login=<name>` to it."""

    def __init__(self):
        self.documents, self.violations, self.calls = {}, [], []
        self.access, self.refresh, self.issued = {}, {}, []
        """Whose each token is. Clear them to revoke them."""
        self.faults = {}
        """By route, the status and the Retry-After of its next answers."""
        self._codes, self._links, self._paused_until = {}, {}, {}

    async def __aenter__(self):
        app, item = web.Application(middlewares=[self._enforce]), "/v1.0/drives/b!drive/items/{id}"
        app.add_routes(
            [
                web.get("/tenant/v2.0/.well-known/openid-configuration", self._metadata, name="metadata"),
                web.get("/tenant/oauth2/v2.0/authorize", self._authorize, name="authorize"),
                web.post("/tenant/oauth2/v2.0/token", self._token, name="token"),
                web.post("/v1.0/search/query", self._search, name="search"),
                web.get(item, self._item, name="item"),
                web.get(f"{item}/content", self._content, name="content"),
                web.get("/download.aspx", self._download, name="download"),
            ]
        )
        self._server = TestServer(app)
        await self._server.start_server(access_log=None)
        self.url = f"http://127.0.0.1:{self._server.port}"
        return self

    async def __aexit__(self, *_):
        await self._server.close()

    def base(self, path="sites/hr", **keys):
        """A [knowledge.*] table."""
        oauth = {
            "issuer": f"{self.url}/tenant/v2.0",
            "client_id": CLIENT,
            "client_secret_env": "ENTRA_SECRET",
        }
        return {"sharepoint": f"{HOST}/{path}", "graph_url": self.url, "oauth": oauth} | keys

    def add(self, path, content, readers=None):
        """Returns the document's id, as the model is given it."""
        data = content.encode() if isinstance(content, str) else content
        self.documents[key := f"01ITEM{len(self.documents)}"] = Document(path, data, readers)
        return f"b!drive/{key}"

    @web.middleware
    async def _enforce(self, request, handler):
        self.calls.append(route := request.match_info.route.name)
        try:
            name = self._admit(request, route)
            if self.faults.get(route):
                status, wait = self.faults[route].pop(0)
                self._paused_until[name] = time.monotonic() + (wait or 0)
                raise Refusal(status, "activityLimitReached", retry_after=wait)
            return await (handler(request, name) if name else handler(request))
        except Refusal as refusal:
            if refusal.earned:
                self.violations.append(f"{route}: {refusal}")
            headers = {} if refusal.retry_after is None else {"Retry-After": str(refusal.retry_after)}
            error = {"code": refusal.code} if request.path.startswith("/v1.0") else refusal.code
            return web.json_response({"error": error}, status=refusal.status, headers=headers)

    def _admit(self, request, route):
        require(route or request.path.endswith("openid-configuration"), f"no route {request.path}")
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if not request.path.startswith("/v1.0"):
            require(token not in self.issued, "a token went where it does not belong")
            return None
        if (name := self.access.get(token)) is None:
            raise Refusal(401, "InvalidAuthenticationToken", earned=token not in self.issued)
        require(time.monotonic() >= self._paused_until.get(name, 0), "it came before Retry-After")
        return name

    async def _metadata(self, _):
        return web.json_response({"issuer": f"{self.url}/tenant/v2.0"})

    async def _authorize(self, request):
        query = request.query
        require(query["client_id"] == CLIENT and "resource" not in query, "AADSTS9010010")
        require(query.get("prompt") != "consent", "AADSTS90094: only an admin may consent")
        require(f"{self.url}/Files.Read.All" in query["scope"].split(), "no scope that can search files")
        self._codes[code := secrets.token_hex(8)] = query
        raise web.HTTPFound(URL(query["redirect_uri"]).with_query(code=code, state=query["state"]))

    async def _token(self, request):
        form = await request.post()
        require("resource" not in form, "AADSTS9010010")
        if (form.get("client_id"), form.get("client_secret")) != (CLIENT, SECRET):
            raise Refusal(401, "invalid_client")
        if form["grant_type"] == "refresh_token":
            name, offline = self.refresh.get(form["refresh_token"]), True
        else:
            asked = self._codes.pop(form["code"])
            proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
            require(proof.decode().rstrip("=") == asked["code_challenge"], "AADSTS501481")
            name, offline = asked["login"], "offline_access" in asked["scope"]
        if name is None:
            raise Refusal(400, "invalid_grant")
        tokens = {"token_type": "Bearer", "expires_in": 3600, "scope": f"{self.url}/Files.Read.All"}
        for kind in ("access", "refresh") if offline else ("access",):
            self.issued.append(token := secrets.token_hex(16))
            tokens[f"{kind}_token"], getattr(self, kind)[token] = token, name
        return web.json_response(tokens)

    async def _search(self, request, name):
        requests = (await request.json())["requests"]
        require(len(requests) == 1 and requests[0]["entityTypes"] == ["driveItem"], "one request, for files")
        start, size = requests[0].get("from", 0), requests[0].get("size", 25)
        require(start >= 0 and 1 <= size <= 1000, "from or size is out of range")
        terms = [*_TERM.finditer(requests[0]["query"]["queryString"])]
        words = [term["word"] for term in terms if term["word"]]
        require(
            not any(term["other"] for term in terms) and not {"OR", "NOT"} & {*words}, "KQL of the model's"
        )
        # A path matches as a phrase, so that `/sites/hr/` finds `/sites/hr-board` too.
        paths = [term["path"].rstrip("/").lower() for term in terms if term["path"]]
        found = [
            self._hit(key, each, words)
            for key, each in self.documents.items()
            if each.opens_for(name)
            and all(f"{HOST}/{each.path}".lower().startswith(path) for path in paths)
            and all(word.lower() in f"{each.path} {each.text}".lower() for word in words)
        ]
        container = {"total": len(found), "moreResultsAvailable": len(found) > start + size}
        if hits := found[start : start + size]:
            container["hits"] = hits
        return web.json_response({"value": [{"searchTerms": words, "hitsContainers": [container]}]})

    def _hit(self, key, document, words):
        summary = re.sub(f"(?i){words[0]}", r"<c0>\g<0></c0>", html.escape(document.text[:40]))
        resource = {
            "id": key,
            "name": document.path.rpartition("/")[2],
            "webUrl": f"{HOST}/{document.path}",
            "lastModifiedDateTime": "2026-03-01T09:00:00Z",
            "parentReference": {"driveId": "b!drive"},
        }
        return {"hitId": key, "summary": f"{summary}<ddd/>", "resource": resource}

    def _open(self, request, name):
        if (document := self.documents.get(request.match_info["id"])) is None:
            raise Refusal(404, "itemNotFound")
        if not document.opens_for(name):
            raise Refusal(403, "accessDenied")
        return document

    async def _item(self, request, name):
        document, key = self._open(request, name), request.match_info["id"]
        site = "/".join(document.path.split("/")[:2])
        item = {
            "id": key,
            "name": document.path.rpartition("/")[2],
            "size": len(document.data),
            "webUrl": f"{HOST}/{site}/_layouts/15/Doc.aspx?sourcedoc={key}",
            "webDavUrl": f"{HOST}/{quote(document.path)}",
        }
        return web.json_response({each: item[each] for each in request.query["$select"].split(",")})

    async def _content(self, request, name):
        """Redirects to the same origin, where a client that follows by itself would send its token."""
        self._links[link := f"tempauth={secrets.token_hex(8)}%2F%7E"] = self._open(request, name)
        return web.Response(status=302, headers={"Location": f"{self.url}/download.aspx?{link}"})

    async def _download(self, request):
        require(request.rel_url.raw_query_string in self._links, "the signed address was changed")
        return web.Response(body=self._links[request.rel_url.raw_query_string].data)
