"""Field types that accept values as people type them."""

import re
import unicodedata
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationInfo,
    model_validator,
)

MAX_ITEMS = 1000
MAX_SECONDS = 366 * 86_400

_UNITS = {
    "ms": 0.001,
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
}
_SPAN = re.compile(r"(\d{1,12}(?:\.\d{1,9})?)\s?([a-z]{1,7})\s*")
# Left blank in a file, these would silently mean "everything".
_NEVER_BLANK = ("path", "command", "host", "tools", "include", "contains")


def snake(word: str) -> str:
    """`readOnly`, `Read-Only` and `read only` all become `read_only`."""
    return re.sub(r"[\s-]+|(?<=[a-z0-9])(?=[A-Z])", "_", word.strip()).lower()


def profile_name(name: str) -> str:
    """Profiles are files, and file systems disagree about letter case and accents."""
    return unicodedata.normalize("NFC", name.strip()).lower()


def snake_keys(data: dict[Any, Any]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in data.items():
        if (name := snake(str(key))) in result:
            raise ValueError(f"`{name}` is given twice")
        result[name] = value
    return result


def to_seconds(value: Any) -> Any:
    """A duration such as `90s` or `1h 30m` in seconds. Anything else is left to pydantic."""
    if not isinstance(value, str) or not re.search(r"[^\d\s.]", value):
        return value
    text = value.strip().lower()
    spans = _SPAN.findall(text)
    if _SPAN.sub("", text) or any(unit not in _UNITS for _, unit in spans):
        raise ValueError("write a number of seconds, or a duration such as 500ms, 30s, 10m or 2h")
    return sum(float(number) * _UNITS[unit] for number, unit in spans)


def _to_bytes(value: Any) -> Any:
    """As people mean it of memory, a `GB` or a `G` is 1024 MB."""
    try:
        binary = re.sub(r"(?i)([kmgt])i?b?$", r"\1iB", str(value).strip())
        if (size := int(TypeAdapter(ByteSize).validate_python(binary))) >= 2**20:
            return size
    except ValueError:
        pass
    raise ValueError("write a size of at least 1MB, such as 512MB or 4GB")


def _to_list(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


def _split_names(value: Any) -> Any:
    return re.findall(r"[^,\s]+", value) if isinstance(value, str) else value


def _strip(value: Any) -> Any:
    return value.strip() if isinstance(value, str) else value


Choice = BeforeValidator(lambda value: snake(value) if isinstance(value, str) else value)
OneOrMany = BeforeValidator(_to_list)
CommaSeparated = BeforeValidator(_split_names)
Bounded = Field(max_length=MAX_ITEMS)

Text = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$"), BeforeValidator(_strip)]
Texts = Annotated[list[Text], Bounded, OneOrMany]
ToolNames = Annotated[list[Text], Bounded, CommaSeparated]
ProfileName = Annotated[
    str,
    Field(min_length=1, max_length=200),
    BeforeValidator(lambda value: profile_name(value) if isinstance(value, str) else value),
]
ProfileNames = Annotated[list[ProfileName], Bounded, CommaSeparated]
Size = Annotated[int, Field(le=2**60), BeforeValidator(_to_bytes, json_schema_input_type=int | str)]
_Span = Annotated[float, Field(le=MAX_SECONDS, json_schema_extra={"format": "duration"})]
Seconds = Annotated[_Span, Field(ge=0), BeforeValidator(to_seconds)]
PositiveSeconds = Annotated[_Span, Field(gt=0), BeforeValidator(to_seconds)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, data: Any, info: ValidationInfo) -> Any:
        """Keys may be in any letter case, and a key with no value counts as absent."""
        if not isinstance(data, dict):
            return data
        tidy = snake_keys(data)
        for key in [key for key, value in tidy.items() if value is None]:
            if key in _NEVER_BLANK and key in cls.model_fields and info.context == "file":
                raise ValueError(f"`{key}` has no value; give it one, or remove it")
            if key in cls.model_fields:
                del tidy[key]
        return tidy
