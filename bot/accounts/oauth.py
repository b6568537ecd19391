"""Signing in to a server as oneself, by OAuth."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import httpx2
from mcp.client.oauth import (
    AuthorizationRequiredError,
    AuthorizationServerMetadata,
    OAuthApp,
    RegisteredClient,
    ServerSettings,
    StoreKey,
    UserAuth,
)

from bot.accounts.codes import Codes, SignIn
from bot.accounts.vault import Vault
from bot.chain.items import digest
from bot.config import PersonalServer
from bot.values import Locale, Person, Thread

CALLBACK = "/oauth/{issuer_hash}/callback"
_LINK_SECONDS = 30 * 60


class _TokenStore:
    """The SDK's store."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault

    async def get(self, key: StoreKey, /) -> str | None:
        return await self._vault.get(str(key))

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        person, aside = (key.context.user_id, key.context.account) if key.context else ("", None)
        return await self._vault.swap(str(key), expected, value, person, _LINK_SECONDS if aside else ttl)


def _settings(server: PersonalServer) -> ServerSettings:
    oauth, client = server.oauth, None
    if oauth.client_id and oauth.issuer:
        secret = os.environ[oauth.client_secret_env] if oauth.client_secret_env else None
        client = RegisteredClient(issuer=oauth.issuer, client_id=oauth.client_id, client_secret=secret)
    settings = ServerSettings(
        client=client,
        issuer=None if client else oauth.issuer,
        resource=oauth.resource,
        scopes=oauth.scopes,
        assume_pkce_support=oauth.assume_pkce_support,
        authorization_params={name: value or None for name, value in oauth.authorization_params.items()},
        token_params={name: value or None for name, value in oauth.token_params.items()},
    )
    return _for_graph(settings, client, server.graph_url) if client and server.graph_url else settings


def _for_graph(settings: ServerSettings, client: RegisteredClient, graph_url: str) -> ServerSettings:
    """Adds what Graph would tell by discovery, if it were an MCP server."""
    root = f"{client.issuer.removesuffix('/v2.0')}/oauth2/v2.0"
    metadata = AuthorizationServerMetadata(
        issuer=client.issuer,
        authorization_endpoint=f"{root}/authorize",
        token_endpoint=f"{root}/token",
        code_challenge_methods_supported=("S256",),
        token_endpoint_auth_methods_supported=("client_secret_post",),
    )
    return replace(
        settings,
        client=client.model_copy(update={"metadata": metadata}),
        scopes=settings.scopes or [f"{graph_url}/Files.Read.All", "offline_access"],
        # Entra refuses `resource`. The SDK's own prompt, for consent, stops everybody who may not give it.
        authorization_params={"resource": None, "prompt": "select_account", **settings.authorization_params},
        token_params={"resource": None, **settings.token_params},
    )


class Accounts:
    """The methods that reach a server raise `OAuthError`."""

    def __init__(
        self,
        servers: Mapping[str, PersonalServer],
        vault: Vault,
        public_url: str,
        new_http: Callable[[], httpx2.AsyncClient],
    ) -> None:
        self._servers, self._vault, self._public_url = servers, vault, public_url.rstrip("/")
        self._apps = {
            name: OAuthApp(
                "Sayso",
                store=_TokenStore(vault),
                redirect_uri=self._public_url + CALLBACK,
                server_settings={server.url: _settings(server)},
                http_client_factory=new_http,
            )
            for name, server in servers.items()
        }

    def auth(self, server: str, person_id: str, aside: str | None = None) -> UserAuth:
        """What signs a person's requests, and refreshes their tokens."""
        return self._apps[server].auth(self._servers[server].url, user_id=person_id, account=aside)

    def _note_key(self, server: str, person_id: str) -> str:
        return f"connected/{digest(f'{person_id} {server} {self._servers[server].url}')}"

    async def note(self, server: str, person_id: str) -> str | None:
        """What is kept with a person's connection. None if they have none."""
        return await self._vault.get(self._note_key(server, person_id))

    async def keep_note(self, server: str, person_id: str, old: str, new: str) -> None:
        await self._vault.swap(self._note_key(server, person_id), old, new, person_id)

    async def link(
        self,
        server: str,
        person: Person,
        thread: Thread,
        locale: Locale,
        why: AuthorizationRequiredError | None = None,
    ) -> str:
        """Starts a sign-in, and returns the address that the person is to open."""
        sign_in = SignIn(server=server, person=person, thread=thread, locale=locale)
        # More scopes are asked for on top of those that they have.
        had = (
            await self.auth(server, person.id).get_tokens()
            if why and why.reason == "insufficient_scope"
            else None
        )
        request = await self.auth(server, person.id, sign_in.aside).start_authorization(
            why.challenge if why else None,
            session_id=sign_in.aside,
            additional_scopes=had.scopes if had else (),
        )
        await self._vault.put(
            f"link/{digest(request.state)}", sign_in.model_dump_json(), person.id, _LINK_SECONDS
        )
        return request.url

    async def try_sign_in(self, server: str) -> tuple[str, str]:
        """Starts a sign-in for nobody. Returns the host that people sign in at, and the address they return to."""
        # Set aside, so that whatever this registers expires by itself.
        request = await self.auth(server, "doctor", "doctor").start_authorization(session_id="doctor")
        return urlsplit(request.url).netloc, parse_qs(urlsplit(request.url).query)["redirect_uri"][0]

    async def called_back(self, path_and_query: str) -> tuple[SignIn, str] | None:
        """Sets a sign-in's tokens aside, and returns its code. None for a link that is unknown or used."""
        key = f"link/{digest(parse_qs(urlsplit(path_and_query).query).get('state', [''])[0])}"
        sign_in = SignIn.model_validate_json(stored) if (stored := await self._vault.get(key)) else None
        if sign_in is None or sign_in.server not in self._apps:
            return None
        result = await self._apps[sign_in.server].finish_authorization(
            self._public_url + path_and_query, user_id=sign_in.person.id, session_id=sign_in.aside
        )
        # The link's owner knows this address too, and must not get a code for what somebody else signed in to.
        if result.repeated:
            return None
        await self._vault.put(key, None)
        return sign_in, await Codes(self._vault).issue(sign_in)

    async def connect(self, sign_in: SignIn, person_id: str) -> bool:
        """Makes a sign-in's tokens this person's, if the link was theirs. Anybody else's try revokes them."""
        aside, own = (
            self.auth(sign_in.server, sign_in.person.id, sign_in.aside),
            sign_in.person.id == person_id,
        )
        tokens = await aside.get_tokens() if own else None
        if tokens:
            await self.auth(sign_in.server, person_id).set_tokens(tokens)
            await self._vault.put(self._note_key(sign_in.server, person_id), "", person_id)
        await aside.delete_tokens(revoke=not own)
        return tokens is not None

    async def disconnect(self, server: str, person_id: str) -> bool:
        """Deletes a person's tokens. True if the server has revoked them too."""
        await self._vault.put(self._note_key(server, person_id), None)
        return await self.auth(server, person_id).delete_tokens()
