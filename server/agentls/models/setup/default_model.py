"""Writes the default model into the user's `config.yaml`. Blocking."""

from functools import partial
from pathlib import Path

from agentls.config.formats.settings_edit import edit_settings
from agentls.config.settings import ModelEntry
from agentls_protocol.wire import Json


def write_default(folder: Path, name: str, entry: ModelEntry | None) -> Path:
    return edit_settings(folder, partial(_set_default, name, entry))


def _set_default(name: str, entry: ModelEntry | None, settings: Json) -> None:
    settings["model"] = name
    if entry:
        models = settings["models"] = settings.get("models") or {}
        fields = models[name] = models.get(name) or {}
        for key in ("model", "base_url", "api_key_env"):
            if value := getattr(entry, key):
                fields[key] = value
            else:
                fields.pop(key, None)
