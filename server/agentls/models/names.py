"""What a model's name means: a provider, the provider's name for it, and the user's entry."""

import difflib
from dataclasses import dataclass

from agentls.config.settings import ModelEntry, Settings
from agentls.models.known import PROVIDERS, Provider
from agentls_protocol.errors import AgentlsError

LOCAL_SIZES = {"1.7b": "1.7B", "360m": "360M", "135m": "135M"}
DEFAULT_LOCAL_SIZE = "1.7b"
MAX_NAME_LENGTH = 1024

NO_MODEL = (
    "No model is set. Run `agentls setup`, pass --model NAME, set AGENTLS_MODEL, or put "
    "`model: NAME` in config.yaml or in a profile. "
    "NAME is anthropic:MODEL, openai:MODEL, openai-chat:MODEL, google:MODEL, "
    "ollama:MODEL, or `local` for a small model that needs no account."
)


_NO_ENTRY = ModelEntry.model_construct()


@dataclass(frozen=True, slots=True)
class ModelName:
    given: str
    provider: str
    model: str
    entry: ModelEntry

    @property
    def api(self) -> Provider:
        return PROVIDERS[self.provider]

    @property
    def upstream(self) -> str:
        """The provider that answers, behind a gateway too."""
        return self.provider.removeprefix("gateway/")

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
