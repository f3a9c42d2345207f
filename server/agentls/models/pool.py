"""The daemon's models. The SDKs take seconds to import, so each loads on demand, in a thread."""

import asyncio
import gc
import importlib
import importlib.util
import sys
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, TypeVar

from agentls.config.locations import Locations
from agentls.config.settings import Retries, Settings
from agentls.models.endpoint import Endpoint, find_endpoint
from agentls.models.local.servers import LocalServers
from agentls.models.model import Model
from agentls.models.names import NO_MODEL, ModelName, parse_name
from agentls.models.setup.keys import SavedKeys
from agentls_protocol.errors import AgentlsError

if TYPE_CHECKING:
    from agentls.models.images import ImageModel

T = TypeVar("T")

MAX_MODELS = 32
LOCAL_STALL_SECONDS = 3600
"""A CPU may read a long prompt for many minutes, and other agents may be ahead in the queue."""
_EXTRA_PACKAGES = {"bedrock": "boto3"}


def check_model(name: str | None, settings: Settings) -> str:
    """The name to use, `settings.model` by default. Raises `no_model` or `bad_config`."""
    chosen = (name or "").strip() or (settings.model or "").strip()
    if not chosen:
        raise AgentlsError("no_model", NO_MODEL)
    return parse_name(chosen, settings).given


def check_extra(name: ModelName) -> None:
    if name.api.extra and not importlib.util.find_spec(_EXTRA_PACKAGES[name.api.extra]):
        raise AgentlsError(
            "bad_config",
            f"{name.given} needs the extra `{name.api.extra}`. Install agentls again as "
            f"`agentls[{name.api.extra}]`, then run `agentls daemon stop`.",
        )


class Models:
    def __init__(self, locations: Locations, keys: SavedKeys) -> None:
        self._keys = keys
        self._local = LocalServers(locations)
        self._models: dict[Hashable, Model] = {}
        """The least recently used comes first."""
        # One thread: packages with import cycles break when two threads enter them at once.
        self._loader = ThreadPoolExecutor(1, "models")
        self._building = asyncio.Lock()

    def warm(self, name: str, settings: Settings) -> None:
        """Start the imports that `get` will need. A bad name is left for `get` to report."""
        try:
            sdk = parse_name(name, settings).api.sdk
        except AgentlsError:
            return
        self._loader.submit(_import_sdk, sdk)

    async def with_saved_keys(self, env: Mapping[str, str]) -> Mapping[str, str]:
        """For reaching a provider, and for nothing else."""
        return await asyncio.to_thread(self._keys.under, env) if self._keys.path.exists() else env

    async def get(
        self, name: str, env: Mapping[str, str], settings: Settings, status: Callable[[str], None]
    ) -> Model:
        """`status` is told how the download of a local model goes."""
        parsed = parse_name(name, settings)
        if parsed.provider == "local":
            endpoint = await self._local.endpoint(parsed, env, status)
        else:
            endpoint = find_endpoint(parsed, await self.with_saved_keys(env))
        key = (parsed, endpoint, settings.retries)
        if known := self._models.pop(key, None):
            self._models[key] = known
            return known
        async with self._building:
            if key not in self._models:
                building = self._loader.submit(_build, parsed, endpoint, settings.retries)
                self._models[key] = await asyncio.wrap_future(building)
            model = self._models[key]
            if len(self._models) > MAX_MODELS:
                await self._models.pop(next(iter(self._models))).retire()
            return model

    async def images(self, name: str, env: Mapping[str, str], settings: Settings) -> "ImageModel":
        parsed = parse_name(name, settings)
        endpoint = find_endpoint(parsed, await self.with_saved_keys(env))

        def build() -> "ImageModel":
            from agentls.models.images import ImageModel

            return ImageModel(parsed, endpoint, settings.retries.stall_timeout)

        return await asyncio.wrap_future(self._loader.submit(build))

    async def build(self, make: Callable[[], T]) -> T:
        """For anything else that imports an SDK."""
        return await asyncio.wrap_future(self._loader.submit(make))

    async def aclose(self) -> None:
        self._loader.shutdown(wait=False, cancel_futures=True)
        while self._models:
            await self._models.popitem()[1].retire()
        await self._local.aclose()


def _import_sdk(sdk: str) -> None:
    module = f"agentls.models.providers.{sdk}"
    if module in sys.modules:
        return
    # Imports make only objects that live for good: collecting among them is wasted, now and later.
    collecting = gc.isenabled()
    gc.disable()
    try:
        importlib.import_module("agentls.models.backend")
        importlib.import_module(module)
        gc.freeze()
    finally:
        if collecting:
            gc.enable()


def _build(name: ModelName, endpoint: Endpoint, retries: Retries) -> Model:
    check_extra(name)
    _import_sdk(name.api.sdk)
    from agentls.models.backend import Backend

    patience = max(retries.stall_timeout, LOCAL_STALL_SECONDS if name.provider == "local" else 0)
    return Model(name, Backend(name, endpoint, patience), retries)
