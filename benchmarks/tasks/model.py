"""The one model that all agents use, found as agentls itself would find it."""

import asyncio
import contextlib
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from agentls.config.locations import locate
from agentls.config.settings import Settings
from agentls.models.endpoint import Endpoint, find_endpoint
from agentls.models.local.servers import LocalServers, context_size
from agentls.models.names import parse_name


@dataclass(frozen=True)
class Model:
    provider: str
    name: str
    dialect: str
    endpoint: Endpoint
    context_window: int | None = None


@contextlib.contextmanager
def opened(given: str, context_window: int | None) -> Iterator[Model]:
    entry = {"context_window": context_window}
    name = parse_name(given, Settings.model_validate({"models": {given: entry}}))
    if name.provider != "local":
        endpoint = find_endpoint(name, os.environ)
        if endpoint.account or endpoint.aws:
            sys.exit(f"{given} signs its requests, so they cannot be relayed. Use an API key.")
        yield Model(name.provider, name.model, name.api.dialect, endpoint, context_window)
        return
    servers = LocalServers(locate(os.environ))
    with asyncio.Runner() as runner:
        try:
            endpoint = runner.run(servers.endpoint(name, os.environ, _show))
            yield Model("openai-chat", "local", "chat", endpoint, context_size(name))
        finally:
            runner.run(servers.aclose())


def _show(status: str) -> None:
    print(status, file=sys.stderr)
