"""The providers to choose from, and what a user's answers amount to."""

import importlib.util
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from agentls.config.settings import ModelEntry, Settings
from agentls.models.known import PROVIDERS
from agentls_protocol.errors import AgentlsError
from agentls_protocol.setup import Login, ProviderChoice

CUSTOM = "custom"
_LABELS = {
    "anthropic": "Anthropic",
    "openai": "OpenAI",
    "google": "Google",
    "openrouter": "OpenRouter",
    "deepseek": "DeepSeek",
    "ollama": "Ollama, on this machine",
    CUSTOM: "Another endpoint that speaks Chat Completions",
    "local": "Embedded: a small model that needs no account",
}


def provider_choices(env: Mapping[str, str]) -> list[ProviderChoice]:
    names = dict.fromkeys([*_LABELS, *sorted(PROVIDERS)])
    if not importlib.util.find_spec("xllamacpp"):
        del names["local"]
    return [_choice(name, env) for name in names]


def _choice(name: str, env: Mapping[str, str]) -> ProviderChoice:
    label = _LABELS.get(name, name)
    if name == CUSTOM:
        return ProviderChoice(provider=name, label=label, needs_url=True, key="optional")
    api = PROVIDERS[name]
    if api.keyless or not api.key_variables:
        return ProviderChoice(provider=name, label=label, key="none")
    has_key = any(env.get(variable, "").strip() for variable in api.key_variables)
    has_login = api.dialect == "bedrock" or name == "google-cloud"
    return ProviderChoice(
        provider=name,
        label=label,
        needs_url=not api.url or "{" in api.url.replace("{GATEWAY_", "").replace("{AWS_", ""),
        key="optional" if has_key or has_login or not api.url else "required",
        key_variable=api.key_variables[0],
    )


@dataclass(frozen=True)
class Choice:
    """What to try, and then to save."""

    name: str
    settings: Settings
    env: dict[str, str] = field(repr=False)
    entry: ModelEntry | None = None
    variable: str = ""
    """Under which `key` and `url` are saved. Empty if there is nothing to save."""
    key: str = field(default="", repr=False)
    url: str = ""


def choose(login: Login, model: str, env: Mapping[str, str], settings: Settings) -> Choice:
    provider, model = login.provider.strip().lower(), model.strip()
    url, key = (login.url or "").strip(), (login.key or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise _misuse("The key holds characters that no key has. Copy it again.")
    if url and not re.fullmatch(r"(?i:https?)://[^\s/@\[\]]+(/\S*)?|(?i:https?)://\[\S+", url):
        raise _misuse("The address must start with http:// or https://, and hold no password.")
    if provider == CUSTOM:
        return _custom(url, key, model, env, settings)
    if provider not in PROVIDERS:
        raise _misuse(f"Unknown provider {provider!r}. Use {CUSTOM}, {', '.join(PROVIDERS)}.")
    api, name = PROVIDERS[provider], f"{provider}:{model.removeprefix(provider + ':')}"
    if not (key or url) or not api.key_variables:
        return Choice(name, settings, dict(env))
    # A key that was for one address is not sent to another.
    before = env.get(api.url_variable, "").strip()
    if not key and url == before:
        return Choice(name, settings, dict(env))
    variable, url = api.key_variables[0], url or before
    trial = {**env, **dict.fromkeys(api.key_variables, ""), variable: key, api.url_variable: url}
    return Choice(name, settings, trial, None, variable, key, url)


def _custom(url: str, key: str, model: str, env: Mapping[str, str], settings: Settings) -> Choice:
    try:
        host = urlsplit(url).hostname
    except ValueError:
        host = None
    if not host:
        raise _misuse("That provider needs its address, such as http://localhost:8080/v1.")
    own = f"AGENTLS_KEY_{re.sub(r'[^A-Z0-9]', '_', host.upper())}_{zlib.crc32(url.encode()):08X}"
    entry = ModelEntry(
        model=f"openai-chat:{model}", base_url=url, api_key_env=own if key or own in env else None
    )
    # Named so, the entry would take over a provider's own model.
    name = f"{host}/{model}" if model.partition(":")[0].lower() in PROVIDERS else model
    settings = settings.model_copy(update={"models": settings.models | {name: entry}})
    if not key:
        return Choice(name, settings, dict(env), entry)
    return Choice(name, settings, {**env, own: key}, entry, own, key)


def _misuse(message: str) -> AgentlsError:
    return AgentlsError("invalid_params", message)
