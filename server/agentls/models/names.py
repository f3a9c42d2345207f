"""What a model's name means: a provider, the provider's name for it, and the user's entry."""

import difflib
from dataclasses import dataclass
from typing import Literal

from agentls.config.settings import ModelEntry, Settings
from agentls_protocol.errors import AgentlsError

LOCAL_SIZES = {"1.7b": "1.7B", "360m": "360M", "135m": "135M"}
DEFAULT_LOCAL_SIZE = "1.7b"
MAX_NAME_LENGTH = 1024

NO_MODEL = (
    "No model is set. Pass --model NAME, set AGENTLS_MODEL, or put `model: NAME` in config.yaml "
    "or in a profile. NAME is anthropic:MODEL, openai:MODEL, openai-chat:MODEL, google:MODEL, "
    "ollama:MODEL, or `local` for a small model that needs no account."
)


@dataclass(frozen=True, slots=True)
class Provider:
    sdk: Literal["openai", "anthropic", "google"]
    url: str
    url_variable: str
    key_variables: tuple[str, ...]
    prices: str | None
    """Its id in the bundled price list."""


_OPENAI = Provider(
    "openai", "https://api.openai.com/v1", "OPENAI_BASE_URL", ("OPENAI_API_KEY",), "openai"
)
_GOOGLE_KEYS = ("GOOGLE_API_KEY", "GEMINI_API_KEY")
PROVIDERS = {
    "openai": _OPENAI,
    "openai-responses": _OPENAI,
    "openai-chat": _OPENAI,
    "anthropic": Provider(
        "anthropic",
        "https://api.anthropic.com",
        "ANTHROPIC_BASE_URL",
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        "anthropic",
    ),
    "google": Provider(
        "google",
        "https://generativelanguage.googleapis.com",
        "GOOGLE_GEMINI_BASE_URL",
        _GOOGLE_KEYS,
        "google",
    ),
    "google-cloud": Provider(
        "google",
        "https://aiplatform.googleapis.com",
        "GOOGLE_VERTEX_BASE_URL",
        _GOOGLE_KEYS,
        "google",
    ),
    "ollama": Provider(
        "openai", "http://localhost:11434/v1", "OLLAMA_BASE_URL", ("OLLAMA_API_KEY",), None
    ),
    "openrouter": Provider(
        "openai",
        "https://openrouter.ai/api/v1",
        "OPENROUTER_BASE_URL",
        ("OPENROUTER_API_KEY",),
        "openrouter",
    ),
    "deepseek": Provider(
        "openai", "https://api.deepseek.com", "DEEPSEEK_BASE_URL", ("DEEPSEEK_API_KEY",), "deepseek"
    ),
    "local": Provider("openai", "", "", (), None),
}
_NO_ENTRY = ModelEntry.model_construct()


@dataclass(frozen=True, slots=True)
class ModelName:
    given: str
    provider: str
    model: str
    entry: ModelEntry

    @property
    def embedded(self) -> bool:
        return self.provider == "local" and self.model in LOCAL_SIZES


def parse_name(name: str, settings: Settings) -> ModelName:
    if len(name) > MAX_NAME_LENGTH or not name.isprintable():
        message = f"A model's name is at most {MAX_NAME_LENGTH} printable characters."
        raise AgentlsError("bad_config", message)
    name = name.strip()
    entry = settings.models.get(name, _NO_ENTRY)
    target = (entry.model or name).strip()
    prefix, _, model = target.partition(":")
    provider, model = prefix.strip().lower(), model.strip()
    if provider == "local":
        return ModelName(name, provider, _local_model(model), entry)
    if provider in PROVIDERS and model:
        return ModelName(name, provider, model, entry)
    if entry.base_url:
        return ModelName(name, "openai-chat", target, entry)
    known = [*settings.models, *(f"{other}:{model or 'MODEL'}" for other in PROVIDERS)]
    close = difflib.get_close_matches(target, known, 1, 0.8)
    raise AgentlsError(
        "bad_config",
        f"Unknown model {target!r}{f' (did you mean {close[0]!r}?)' if close else ''}. Write "
        f"PROVIDER:MODEL with one of {', '.join(PROVIDERS)}, or describe an OpenAI-compatible "
        "endpoint under `models:` in config.yaml.",
    )


def _local_model(model: str) -> str:
    if model.lower().endswith(".gguf"):
        return model
    size = model.lower() or DEFAULT_LOCAL_SIZE
    if size not in LOCAL_SIZES:
        choices = ", ".join(f"local:{size}" for size in LOCAL_SIZES)
        message = f"Unknown local model {model!r}. Use local, {choices} or local:PATH.gguf."
        raise AgentlsError("bad_config", message)
    return size
