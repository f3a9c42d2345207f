"""The one model that all agents use, found as agentls itself would find it."""

import asyncio
import contextlib
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

from agentls.config.locations import locate
from agentls.config.settings import Settings
from agentls.models.endpoint import Endpoint, find_endpoint
from agentls.models.local.servers import LocalServers, context_size
from agentls.models.names import parse_name

# As agentls runs its embedded model, which can otherwise repeat itself until its context is full.
_EMBEDDED_SAMPLING = {"temperature": 0, "n_predict": 1024}


@dataclass(frozen=True)
class Model:
    provider: str
    name: str
    dialect: str
    endpoint: Endpoint
    context_window: int | None = None
    sampling: dict[str, int] = field(default_factory=dict)
    """Set in every agent's requests."""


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
            sampling = _EMBEDDED_SAMPLING if name.embedded else {}
            yield Model("openai-chat", "local", "chat", endpoint, context_size(name), sampling)
        finally:
            runner.run(servers.aclose())


def _show(status: str) -> None:
    print(status, file=sys.stderr)
