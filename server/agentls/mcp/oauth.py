"""Signing in to a server. The SDK runs the flow and refreshes; a turn never opens a browser."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import httpx2
from mcp.client.oauth import (
    FileOAuthStore,
    OAuthApp,
    OAuthError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    StoredTokens,
    StoreKey,
    UserAuth,
    authorize_in_browser,
)

from agentls.mcp.launch import Launch, TokenStore
from agentls.system.network import open_network
from agentls.tools.base import ToolError

LOGIN_SECONDS = 300


def user_auth(launch: Launch, tokens: TokenStore) -> UserAuth:
    given, client, port = launch.oauth, None, launch.oauth.callback_port
    if given.client_id and given.issuer:
        client = RegisteredClient(
            issuer=given.issuer, client_id=given.client_id, client_secret=given.client_secret
        )
        tokens.hide(given.client_secret or "")
    settings = ServerSettings(
        client=client,
        scopes=given.scopes or None,
        redirect_uri=f"http://localhost:{port}/callback" if port else None,
        allow_fixed_redirect_uri=bool(port),
    )
    app = OAuthApp(
        "agentls",
        store=_Store(tokens),
        server_settings={launch.url: settings},
        http_client_factory=lambda: httpx2.AsyncClient(
            transport=_AnyHost(launch.env), trust_env=False
        ),
    )
    return app.auth(launch.url, user_id="local")


async def log_in(
    launch: Launch, tokens: TokenStore, challenge: Any, show: Callable[[str], Awaitable[object]]
) -> None:
    try:
        auth = user_auth(launch, tokens)
        await authorize_in_browser(auth, challenge, open_url=show, timeout=LOGIN_SECONDS)
    except (OAuthError, ValueError) as error:
        raise ToolError(explain_oauth(error)) from None


async def log_out(launch: Launch, tokens: TokenStore) -> None:
    try:
        await user_auth(launch, tokens).delete_tokens()
    except (OAuthError, ValueError) as error:
        raise ToolError(explain_oauth(error)) from None


def explain_oauth(error: Exception) -> str:
    if isinstance(error, PreRegistrationRequiredError):
        return (
            f"{error.issuer} takes only clients that are registered by hand. Register one, and "
            "give its `client_id`, `issuer` and `callback_port` under `oauth`"
        )
    if isinstance(error, OAuthError) and error.reason == "access_denied":
        return "the sign-in was refused"
    return str(error)[:500]


class _Store(FileOAuthStore):
    """Has each token masked before it is used."""

    def __init__(self, tokens: TokenStore) -> None:
        super().__init__(tokens.folder, encryption_key=None)
        self._hide = tokens.hide

    async def get(self, key: StoreKey) -> str | None:
        return self._noted(key, await super().get(key))

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        return await super().compare_and_set(key, expected, self._noted(key, value), ttl)

    def _noted(self, key: StoreKey, value: str | None) -> str | None:
        held = value and key.kind == "tokens" and StoredTokens.model_validate_json(value).tokens
        if held:
            for secret in filter(None, (held.access_token, held.refresh_token)):
                self._hide(secret)
        return value


class _AnyHost(httpx2.AsyncBaseTransport):
    """The server names its authorization server, so the proxy is chosen for each request."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._opened: list[httpx2.AsyncHTTPTransport] = []

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        self._opened.append(await asyncio.to_thread(open_network, str(request.url), self._env))
        return await self._opened[-1].handle_async_request(request)

    async def aclose(self) -> None:
        for network in self._opened:
            await network.aclose()
