"""Changes the user's `config.yaml`, and keeps the rest of it as it is. Blocking."""

import io
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.util import load_yaml_guess_indent

from agentls.config.fields import snake
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Json


def add_rules(folder: Path, rules: list[dict[str, str]]) -> Path:
    def add(settings: Json) -> None:
        key = next((key for key in settings if snake(str(key)) == "rules"), "rules")
        if not isinstance(old := settings.get(key), list):
            settings[key] = [old] if old else []
        settings[key].extend(rules)

    return edit_settings(folder, add)


def edit_settings(folder: Path, change: Callable[[Json], None]) -> Path:
    named = (path for path in (folder / "config.yaml", folder / "config.yml") if path.exists())
    path = next(named, folder / "config.yaml")
    real = path.resolve()  # It may be a link into the user's dotfiles.
    try:
        text = _changed(real.read_text("utf-8-sig") if real.exists() else "", change)
        real.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=real.parent, delete=False) as file:
            file.write(text.encode())
        if real.exists():
            shutil.copymode(real, file.name)
        os.replace(file.name, real)
    except OSError as error:
        raise AgentlsError("storage", f"{path} cannot be written: {error.strerror}.") from None
    except (YAMLError, UnicodeError, TypeError, AttributeError):
        message = f"{path} has to be mended first. `agentls doctor` says what is wrong."
        raise AgentlsError("bad_config", message) from None
    return path


def _changed(text: str, change: Callable[[Json], None]) -> str:
    yaml, out = YAML(), io.StringIO()
    yaml.preserve_quotes, yaml.width = True, 4096
    _, indent, offset = load_yaml_guess_indent(text)
    yaml.indent(sequence=max(indent or 2, (offset or 0) + 2), offset=offset or 0)
    if (settings := yaml.load(text)) is None:  # Nothing but comments, which stay.
        settings = {}
        out.write(text.rstrip() + "\n" if text.strip() else "")
    change(settings)
    yaml.dump(settings, out)
    return out.getvalue()
