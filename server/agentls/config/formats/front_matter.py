"""Front matter as other tools accept it, which is often not valid YAML: `globs: *.ts, *.tsx`."""

import re
from typing import Any

from agentls.config.disk import BadFile
from agentls.config.fields import snake

_HEADER = re.compile(r"\s*---[ \t]*(\n.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_KEY = re.compile(r"^([A-Za-z][\w-]*) *:", re.MULTILINE)
# A comma in `{a,b}` or `Bash(a, b)` separates nothing.
_ITEM = re.compile(r"(?:\{[^{}\n]*\}|\([^()\n]*\)|[^,\n])+")

Fields = dict[str, Any]


def split_front_matter(text: str) -> tuple[Fields, str]:
    """The fields by their names in snake case, and the text after them."""
    header = _HEADER.match(text)
    pieces = _KEY.split(header[1]) if header else []
    if not header or (len(pieces) == 1 and header[1].strip()):
        return {}, text.strip()
    fields = {snake(key): _value(raw) for key, raw in zip(pieces[1::2], pieces[2::2], strict=True)}
    return fields, text[header.end() :].strip()


def as_line(value: Any) -> str:
    """YAML takes the hint `[file]` for a list."""
    if isinstance(value, list):
        value = f"[{', '.join(map(str, value))}]"
    return " ".join(str(value or "").split())


def as_list(value: Any) -> list[str]:
    if isinstance(value, list):
        return [str(item).strip() for item in value if item]
    text = str(value or "").strip()
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    items = (item.strip().removeprefix("- ").strip(" \"'") for item in _ITEM.findall(text))
    return [item for item in items if item]


def as_flag(value: Any, default: bool = False) -> bool:
    return default if value is None else str(value).lower() in ("true", "yes", "on", "1")


def _value(raw: str) -> Any:
    from agentls.config.formats.yaml_text import parse_yaml

    try:
        data, _ = parse_yaml(f"value:{raw}")
    except BadFile:
        return raw.strip()
    return data.get("value") if isinstance(data, dict) else raw.strip()
