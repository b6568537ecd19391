"""Microsoft's side of authentication: signing keys, the tokens that Teams sends, and the bot's own."""

import secrets
import time
from functools import cache

import jwt
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

APP_ID = "0a5a7e57-0000-4000-8000-00000000b07a"
PASSWORD = "teams-secret-for-tests"
IDENTITY_HEADER = "identity-header-for-tests"
TENANT = "7e4a4700-0000-4000-8000-0000000000a1"
OTHER_TENANT = "7e4a4700-0000-4000-8000-0000000000b2"
ISSUER = "https://api.botframework.com"


@cache
def private_key(kid):
    """One key for each name."""
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class Identity:
    def __init__(self):
        self.published = {"key-1": ["msteams", "webchat"]}
        """Endorsements by key id. The last key signs."""
        self.password = PASSWORD
        self.certificate = None
        """The one that is uploaded to the app."""
        self.token_seconds = 3600
        self.issued = {}
        """The bot's tokens, and when each expires. Clear it to revoke them."""
        self.for_graph, self.roles = {}, []
        """The same for Graph, and the application permissions that an admin has consented to."""

    def sign(self, service_url, /, *, kid=None, signed_with=None, **changes):
        """A token as Teams sends it. A claim set to None is left out."""
        kid = kid or list(self.published)[-1]
        now = int(time.time())
        claims = {"iss": ISSUER, "aud": APP_ID, "serviceurl": service_url, "nbf": now - 5, "exp": now + 3600}
        claims = {name: value for name, value in (claims | changes).items() if value is not None}
        return jwt.encode(claims, private_key(signed_with or kid), "RS256", headers={"kid": kid})

    def accepts(self, request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        return self.issued.get(token, 0) > time.monotonic()

    async def metadata(self, request):
        return web.json_response({"issuer": ISSUER, "jwks_uri": str(request.url.with_path("/keys"))})

    async def keys(self, _):
        keys = [
            RSAAlgorithm.to_jwk(private_key(kid).public_key(), as_dict=True)
            | {"kid": kid, "endorsements": endorsements}
            for kid, endorsements in self.published.items()
        ]
        return web.json_response({"keys": keys})

    async def token(self, request):
        form = await request.post()
        graph = f"{request.url.with_path('/graph')}/.default"
        if form.get("grant_type") != "client_credentials" or form.get("scope") not in (
            f"{ISSUER}/.default",
            graph,
        ):
            return _refusal(400, "invalid_request", "AADSTS70011")
        if form.get("client_id") != APP_ID:
            return _refusal(400, "unauthorized_client", "AADSTS700016")
        if "client_assertion" in form:
            if not self._is_by_certificate(form["client_assertion"], str(request.url)):
                return _refusal(401, "invalid_client", "AADSTS700027")
        elif form.get("client_secret") != self.password:
            return _refusal(401, "invalid_client", "AADSTS7000215")
        token = f"bot-token-{secrets.token_hex(8)}"
        if form["scope"] == graph:
            token = jwt.encode({"uti": token} | ({"roles": self.roles} if self.roles else {}), None, "none")
        (self.for_graph if form["scope"] == graph else self.issued)[token] = (
            time.monotonic() + self.token_seconds
        )
        return web.json_response(
            {"token_type": "Bearer", "access_token": token, "expires_in": self.token_seconds}
        )

    def _is_by_certificate(self, assertion, audience):
        try:
            key = self.certificate.public_key()
            return jwt.decode(assertion, key, ["RS256", "PS256"], audience=audience, issuer=APP_ID)
        except jwt.InvalidTokenError:
            return None

    async def managed_token(self, request):
        """As App Service's endpoint."""
        asked = (
            request.headers.get("X-IDENTITY-HEADER"),
            request.query["client_id"],
            request.query["resource"],
        )
        if asked != (IDENTITY_HEADER, APP_ID, ISSUER):
            return web.json_response({"statusCode": 400, "message": "No such identity."}, status=400)
        token, expires = f"bot-token-{secrets.token_hex(8)}", int(time.time() + self.token_seconds)
        self.issued[token] = time.monotonic() + self.token_seconds
        return web.json_response({"access_token": token, "expires_on": str(expires), "resource": ISSUER})


def _refusal(status, error, code):
    return web.json_response({"error": error, "error_description": f"{code}: refused."}, status=status)
