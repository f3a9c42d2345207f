"""A scripted model endpoint on 127.0.0.1, for tests and benchmarks.

It streams OpenAI Chat Completions and Responses, Anthropic Messages and Gemini (also on
Vertex paths); the request's path picks the dialect. Each request takes the script's next step.

    with ModelServer([ToolCalls.one("view_file", path="a.txt"), "It says hello."]) as model:
        ...  # point an agent at model.url + "/v1"
        assert "hello" in model.requests[1].results[0]

A step is a string, `Text`, `ToolCalls`, `Answer`, `HttpError`, `Truncated`, `Raw`, `Held`, or
a function from the `Request` to one of those.
"""

from .replies import Answer, Held, HttpError, Raw, Text, Tokens, ToolCalls, Truncated
from .request import Json, Request
from .server import MODEL, ModelServer

__all__ = [
    "MODEL",
    "Answer",
    "Held",
    "HttpError",
    "Json",
    "ModelServer",
    "Raw",
    "Request",
    "Text",
    "Tokens",
    "ToolCalls",
    "Truncated",
]
