"""A recorded request, read the same way whatever its dialect."""

import json
import re
from dataclasses import dataclass, field
from email.message import Message
from functools import cached_property
from typing import Any

Json = dict[str, Any]
BYTES_PER_TOKEN = 4
TOKENS_PER_FILE = 1000
_FILE = re.compile(rb'(?:;base64,|"data": ?")[\w+/=-]+')


@dataclass
class Request:
    at: float
    """`time.monotonic()` when the body had arrived."""
    path: str
    headers: Message = field(repr=False)
    body: bytes = field(repr=False)
    dialect: Any = field(repr=False)
    port: int = 0
    """The client's port, which tells connections apart."""

    @property
    def size(self):
        return len(self.body)

    @cached_property
    def json(self) -> Json:
        return json.loads(self.body)

    @cached_property
    def text(self) -> str:
        """The whole body with non-ASCII text unescaped, for `marker in request.text`."""
        return json.dumps(self.json, ensure_ascii=False)

    @cached_property
    def items(self) -> list[tuple[str, str, str]]:
        """The history as (kind, call id, text); kinds are system, user, assistant, call, result."""
        return list(self.dialect.items(self.json))

    def _texts(self, wanted):
        return [text for kind, _, text in self.items if kind == wanted]

    @property
    def system(self) -> str:
        return "\n".join(self._texts("system"))

    @property
    def prompts(self) -> list[str]:
        """The text of each user message."""
        return self._texts("user")

    @property
    def results(self) -> list[str]:
        """The text of each tool result."""
        return self._texts("result")

    @property
    def tools(self) -> list[str]:
        """The names of the offered tools."""
        return self.dialect.tools(self.json)

    @property
    def schemas(self) -> dict[str, Json]:
        """The schema of each offered function."""
        tools = self.json.get("tools", ())
        tools = [each for tool in tools for each in tool.get("functionDeclarations", [tool])]
        fields = ("parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema")
        functions = [tool.get("function", tool) for tool in tools]
        return {each["name"]: each[f] for each in functions for f in fields if f in each}

    @property
    def tokens(self) -> int:
        """About what a provider would count."""
        text, files = _FILE.subn(b"", self.body)
        return len(text) // BYTES_PER_TOKEN + files * TOKENS_PER_FILE

    def unpaired(self) -> str | None:
        """What a provider would object to: a call without its result, or the reverse."""
        waiting = []
        answering = False
        for kind, call_id, _ in self.items:
            if kind == "result":
                if call_id not in waiting:
                    return f"the result for {call_id} follows no such tool call"
                waiting.remove(call_id)
                answering = bool(waiting)
            elif waiting and (answering or kind == "user"):
                break
            elif kind == "call":
                waiting.append(call_id)
        return f"tool calls must be followed by their results: {waiting}" if waiting else None
