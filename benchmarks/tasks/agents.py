"""How each agent is started on a task, and how its events tell of a failed tool call."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from benchmarks.race.contestants import CODEX_CONFIG, PEERS
from benchmarks.tasks.model import Model
from tests.support.model_server import MODEL

Json = dict[str, Any]
_PI_APIS = {
    "chat": "openai-completions",
    "responses": "openai-responses",
    "anthropic": "anthropic-messages",
    "google": "google-generative-ai",
}


@dataclass(frozen=True)
class Launch:
    command: Sequence[str]
    """It reads the prompt from stdin, and prints its events as lines of JSON."""
    files: dict[str, str]
    """By path under HOME."""
    env: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Agent:
    launch: Callable[[Model, str], Launch]
    """From the model and the address under which it is reached."""
    is_failed_call: Callable[[Json], bool]
    dialects: Sequence[str] = tuple(_PI_APIS)


def _agentls(model: Model, url: str) -> Launch:
    entry = {"model": f"{model.provider}:{model.name}", "base_url": url}
    settings = {"models": {"measured": entry | {"context_window": model.context_window}}}
    flags = ["--standalone", "--json", "--mode", "auto", "--model", "measured"]
    return Launch(
        ["agentls", "run", *flags, "-"], {".config/agentls/config.yaml": json.dumps(settings)}
    )


def _pi(model: Model, url: str) -> Launch:
    window = {"contextWindow": model.context_window} if model.context_window else {}
    provider = {
        "baseUrl": url + "/v1beta" * (model.dialect == "google"),
        "api": _PI_APIS[model.dialect],
        "apiKey": "unused",
        "models": [{"id": model.name, **window}],
    }
    return Launch(
        ["pi", "--mode", "json", "--print", "--provider", "measured", "--model", model.name],
        {".pi/agent/models.json": json.dumps({"providers": {"measured": provider}})},
        PEERS["pi"]["chat"].env,
    )


def _codex(model: Model, url: str) -> Launch:
    settings = CODEX_CONFIG.replace(json.dumps(MODEL), json.dumps(model.name))
    window = f"model_context_window = {model.context_window}" if model.context_window else ""
    return Launch(
        ["codex", "exec", "--json", "--sandbox", "workspace-write", "-"],
        {".codex/config.toml": window + settings.replace("$URL/v1", url)},
    )


AGENTS = {
    "agentls": Agent(_agentls, lambda e: e.get("type") == "tool.ended" and e["status"] != "ok"),
    "pi": Agent(_pi, lambda e: e.get("type") == "tool_execution_end" and e["isError"]),
    "codex": Agent(
        _codex,
        lambda e: e.get("type") == "item.completed" and e["item"].get("status") == "failed",
        # It speaks only Responses, which most servers of Chat Completions offer too.
        dialects=("responses", "chat"),
    ),
}
