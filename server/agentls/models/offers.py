"""The models that the user's providers offer."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterable, Mapping
from typing import Any

import httpx2

from agentls.config.settings import Settings
from agentls.models.endpoint import Endpoint, find_endpoint
from agentls.models.known import OTHER_USES, PROVIDERS
from agentls.models.names import ModelName, parse_name
from agentls.models.wire.http import Transport
from agentls_protocol.configuration import ModelInfo, ModelList
from agentls_protocol.errors import AgentlsError

LIST_SECONDS = 8
MAX_PAGES = 10
MAX_MODELS = 5000

_NO_CHAT = re.compile(r"embed|whisper|tts|dall-e|moderation|transcribe|realtime|rerank|sora", re.I)
_WINDOW_FIELDS = (
    *("context_length", "context_window", "max_context_length", "max_model_len"),
    *("max_input_tokens", "inputTokenLimit"),
)


async def list_models(
    named: Iterable[str], env: Mapping[str, str], settings: Settings
) -> ModelList:
    """The `named` ones come first. A provider that fails costs only its own models."""
    models: dict[str, ModelInfo] = {}
    problems: list[str] = []
    providers: list[str] = []
    for given in named:
        try:
            name = parse_name(given, settings)
        except AgentlsError as error:
            problems.append(error.message)
            continue
        window = name.entry.context_window
        models[name.given] = ModelInfo(name=name.given, configured=True, context_window=window)
        if not name.entry.base_url and not name.entry.api_key_env:
            providers.append(name.provider)
    for prefix, provider in PROVIDERS.items():
        variables = {provider.url_variable, *provider.key_variables}.difference(OTHER_USES)
        if any(env.get(variable, "").strip() for variable in variables):
            providers.append(prefix)
    # Of the prefixes that share an address, the one that the user names stands for all.
    asked = {PROVIDERS[prefix].url_variable: prefix for prefix in reversed(providers)}

    async def offered(prefix: str) -> list[ModelInfo]:
        try:
            return await offered_by(parse_name(f"{prefix}:*", settings), env)
        except AgentlsError as error:
            problems.append(f"{prefix}: {error.message.removeprefix(f'{prefix}:* ')}")
            return []

    listing = sorted(prefix for prefix in asked.values() if PROVIDERS[prefix].lists)
    for found in await asyncio.gather(*map(offered, listing)):
        for info in found:
            known = models.setdefault(info.name, info)
            known.context_window = known.context_window or info.context_window
    return ModelList(models=list(models.values()), problems=sorted(problems))


async def offered_by(name: ModelName, env: Mapping[str, str]) -> list[ModelInfo]:
    endpoint = find_endpoint(name, env)
    transport = await asyncio.to_thread(Transport, endpoint, LIST_SECONDS)
    try:
        async with (
            asyncio.timeout(LIST_SECONDS),
            httpx2.AsyncClient(transport=transport, trust_env=False) as client,
        ):
            found = [_info(name, entry) async for entry in _entries(client, name, endpoint)]
        return sorted(filter(None, found), key=lambda info: info.name)[:MAX_MODELS]
    except httpx2.HTTPStatusError as error:
        status = error.response.status_code
        advice = f" Check {endpoint.key_source}." if status in (400, 401, 403) else ""
        why = f"{endpoint.url} answered with HTTP {status}.{advice}"
    except (httpx2.HTTPError, TimeoutError):
        why = f"cannot reach {endpoint.url}."
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        why = f"{endpoint.url} sent no list of models."
    raise AgentlsError("provider_error", why)


async def _entries(
    client: httpx2.AsyncClient, name: ModelName, endpoint: Endpoint
) -> AsyncIterator[Any]:
    url, query, headers = endpoint.url, {}, {}
    if name.api.dialect == "anthropic":
        url, query = f"{url.removesuffix('/v1')}/v1", {"limit": "1000"}
        headers = {"anthropic-version": "2023-06-01"}
    elif name.api.dialect == "google":
        url, query = f"{url.removesuffix('/v1beta')}/v1beta", {"pageSize": "1000"}
    for _ in range(MAX_PAGES):
        response = await client.get(f"{url}/models", params=query, headers=headers)
        page = response.raise_for_status().json()
        if isinstance(page, list):  # Together
            page = {"data": page}
        for entry in page["models" if name.api.dialect == "google" else "data"] or ():
            yield entry
        if token := page.get("nextPageToken"):
            query["pageToken"] = token
        elif page.get("has_more") and page.get("last_id"):
            query["after_id"] = page["last_id"]
        else:
            return


def _info(name: ModelName, entry: Any) -> ModelInfo | None:
    model = entry.get("id") or entry["name"].removeprefix("models/")
    chats = "generateContent" in entry.get("supportedGenerationMethods", ["generateContent"])
    if not chats or _NO_CHAT.search(model) or not model.isprintable():
        return None
    window = next((n for field in _WINDOW_FIELDS if type(n := entry.get(field)) is int), None)
    return ModelInfo(name=f"{name.provider}:{model}", context_window=window or None)
