"""What the model tests share: one name for each wire format, and a sink that records."""

import base64
import dataclasses
import json

import pytest

from agentls.config.settings import Settings
from agentls.models.types import Attachment, Message, Request, ToolSpec
from agentls_protocol.errors import AgentlsError

CHAT = "openai-chat:gpt-6.1-sol"
COMPATIBLE = "openai-chat:scripted"
RESPONSES = "openai:gpt-6.1-sol"
ANTHROPIC = "anthropic:claude-sonnet-5-5"
GEMINI = "google:gemini-3.8-flash"
VERTEX = "google-cloud:gemini-3.8-flash"
OLLAMA = "ollama:qwen3"
DIALECTS = [COMPATIBLE, RESPONSES, ANTHROPIC, GEMINI]
PROVIDERS = [*DIALECTS, VERTEX, OLLAMA, "openrouter:qwen/qwen3", "deepseek:deepseek-chat"]

each_dialect = pytest.mark.parametrize("name", DIALECTS)
each_provider = pytest.mark.parametrize("name", PROVIDERS)

KEY = "client-key-123"
VIEW_FILE = ToolSpec(
    "view_file",
    "Read a file.",
    {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
)
PNG = Attachment("image/png", base64.b64encode(b"\x89PNG picture!").decode(), "shot.png")
PDF = Attachment("application/pdf", base64.b64encode(b"%PDF-1.4 doc").decode(), "spec.pdf")


def provider_env(url, key=KEY):
    """Every provider's variables, pointed at `url`."""
    env = {f"{name}_BASE_URL": f"{url}/v1" for name in ("OPENAI", "OPENROUTER", "DEEPSEEK")}
    for name in ("ANTHROPIC", "GOOGLE_GEMINI", "GOOGLE_VERTEX", "OLLAMA"):
        env[f"{name}_BASE_URL"] = url
    for name in ("OPENAI", "OPENROUTER", "DEEPSEEK", "ANTHROPIC", "GEMINI", "OLLAMA"):
        env[f"{name}_API_KEY"] = key
    return env


def user_says(text, *attachments):
    return Message("user", text, attachments)


def results_for(reply, text="contents", **fields):
    return [
        Message("tool", text, call_id=call.id, tool=call.name, **fields)
        for call in reply.message.calls
    ]


def as_stored(message):
    """The message as it is after a restart."""
    return dataclasses.replace(message, native=json.loads(json.dumps(message.native)))


class Asker:
    """Asks through a real `Models`, and is the sink of each request."""

    def __init__(self, models, url):
        self.models = models
        self.env = provider_env(url)
        self.settings = {"retries": {"attempts": 3, "first_delay": 0}}
        self.texts, self.thoughts, self.retries, self.statuses = [], [], [], []

    async def get(self, name):
        settings = Settings.model_validate(self.settings)
        return await self.models.get(name, self.env, settings, self.statuses.append)

    async def __call__(self, name, *messages, **fields):
        fields.setdefault("tools", [VIEW_FILE])
        request = Request("Be brief.", messages or [user_says("hello")], **fields)
        return await (await self.get(name)).ask(request, self)

    async def failure(self, name, *messages, **fields):
        with pytest.raises(AgentlsError) as caught:
            await self(name, *messages, **fields)
        return caught.value

    def text(self, delta):
        self.texts.append(delta)

    def reasoning(self, delta):
        self.thoughts.append(delta)

    async def retry(self, attempt, delay, error):
        self.retries.append((attempt, delay, error.kind))


def chat_chunk(delta, finish_reason=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    head = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
    return head | {"choices": [choice]}


def call_chunk(arguments, name="view_file", **place):
    function = {"arguments": arguments} | ({"name": name} if name else {})
    return chat_chunk({"tool_calls": [{"type": "function", "function": function, **place}]})
