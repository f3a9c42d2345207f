"""Gemini Live."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, cast

import httpx2
from google.genai import Client
from google.genai.client import AsyncClient
from google.genai.types import HttpOptions, LiveServerMessage
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.realtime import RealtimeModel
from pydantic_ai.realtime.google import GoogleRealtimeModel, GoogleRealtimeModelSettings

from agentls.models.endpoint import Endpoint
from agentls.models.live.notice import closing_soon
from agentls.models.names import ModelName
from agentls.models.wire.http import PLACEHOLDER_KEY
from agentls.system.network import proxy_for, tls_context


def build(name: ModelName, endpoint: Endpoint) -> RealtimeModel:
    # The SDK speaks only wss, whatever the address says.
    url = str(httpx2.URL(endpoint.url.removesuffix("/v1beta")).copy_with(scheme="https"))
    network, headers = dict(endpoint.network), dict(endpoint.headers)
    options = HttpOptions(
        base_url=url,
        api_version="v1beta",
        headers=headers,
        async_client_args={"ssl": tls_context(url, network), "proxy": proxy_for(url, network)},
        httpx_async_client=httpx2.AsyncClient(trust_env=False),
    )
    key = headers.get("x-goog-api-key", PLACEHOLDER_KEY)
    client = _Client(vertexai=False, api_key=key, http_options=options)
    # Without compression, a session ends after 15 minutes.
    settings = GoogleRealtimeModelSettings(async_tool_calls=False, google_context_compression={})
    return GoogleRealtimeModel(
        name.model, provider=GoogleProvider(client=client), settings=settings
    )


class _Wrapper:
    def __init__(self, inner: Any) -> None:
        self._inner = inner

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)


class _Session(_Wrapper):
    """pydantic-ai passes over the notice that the connection is about to close."""

    async def receive(self) -> AsyncIterator[LiveServerMessage]:
        async for message in self._inner.receive():
            if message.go_away:
                closing_soon.get()()
            yield message


class _Live(_Wrapper):
    @asynccontextmanager
    async def connect(self, **arguments: Any) -> AsyncIterator[_Session]:
        async with self._inner.connect(**arguments) as session:
            yield _Session(session)


class _AsyncClient(_Wrapper):
    @property
    def live(self) -> _Live:
        return _Live(self._inner.live)


class _Client(Client):
    @property
    def aio(self) -> AsyncClient:
        return cast(AsyncClient, _AsyncClient(super().aio))
