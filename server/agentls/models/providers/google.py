"""Gemini, through the Gemini API or on Vertex."""

import base64
from collections.abc import AsyncIterator
from functools import cache
from typing import Any, cast

import httpx2
from google.genai import Client
from google.genai.client import AsyncClient
from google.genai.models import AsyncModels
from google.genai.types import GenerateContentResponse, HttpOptions, ResourceScope
from pydantic.alias_generators import to_camel
from pydantic_ai.models import Model
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.google_cloud import GoogleCloudProvider

from agentls.models.endpoint import Endpoint
from agentls.models.names import ModelName
from agentls.models.providers.google_login import CloudLogin
from agentls.models.wire.http import PLACEHOLDER_KEY, Transport

_FREE_FORM = ("args", "response")
_camel = cache(to_camel)


def build(
    name: ModelName, endpoint: Endpoint, http: httpx2.AsyncClient, transport: Transport
) -> Model:
    vertex = name.provider != "google"
    version = "v1beta1" if vertex else "v1beta"
    url = f"{endpoint.url.removesuffix(f'/{version}')}/{version}"
    if endpoint.account:
        login = CloudLogin(endpoint.account, dict(endpoint.network))
        transport.authorize = login.headers
        url += f"/projects/{login.project}/locations/{endpoint.account.location}"
    # With a key and a complete URL, the SDK looks for no project or credentials of its own.
    options = HttpOptions(
        base_url=url,
        base_url_resource_scope=ResourceScope.COLLECTION,
        api_version=version,
        httpx_async_client=http,
    )
    client = _Client(vertexai=vertex, api_key=PLACEHOLDER_KEY, http_options=options)
    provider = GoogleCloudProvider(client=client) if vertex else GoogleProvider(client=client)
    return GoogleModel(name.model, provider=provider)


class _Models:
    """The SDK takes 0.2 ms to check and convert each message, but sends `extra_body` as it is."""

    def __init__(self, models: AsyncModels) -> None:
        self._models = models

    def __getattr__(self, name: str) -> Any:
        return getattr(self._models, name)

    async def generate_content_stream(
        self, *, model: str, contents: Any, config: Any
    ) -> AsyncIterator[GenerateContentResponse]:
        options = (config.get("http_options") or {}) | {
            "extra_body": {"contents": _to_wire(contents)}
        }
        # We give the SDK no function to call, and readying itself for one copies the options.
        config = config | {"http_options": options, "automatic_function_calling": {"disable": True}}
        return await self._models.generate_content_stream(model=model, contents="-", config=config)


class _AsyncClient:
    def __init__(self, client: AsyncClient) -> None:
        self._client = client
        self.models = _Models(client.models)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)


class _Client(Client):
    @property
    def aio(self) -> AsyncClient:
        return cast(AsyncClient, _AsyncClient(super().aio))


def _to_wire(value: Any) -> Any:
    """The SDK's form of some contents, as the API spells it."""
    if isinstance(value, dict):
        return {
            _camel(key): item if key in _FREE_FORM or type(item) is str else _to_wire(item)
            for key, item in value.items()
            if item is not None
        }
    if isinstance(value, list):
        return list(map(_to_wire, value))
    return base64.urlsafe_b64encode(value).decode() if isinstance(value, bytes) else value
