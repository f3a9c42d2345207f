"""What the model tests share: sample messages, and a sink that records."""

import base64
import dataclasses
import json

import pytest

from agentls.config.settings import Settings
from agentls.models.parts import arranged, layout
from agentls.models.types import Attachment, Message, Request, ToolSpec
from agentls_protocol.errors import AgentlsError
from tests.support.providers import DIALECTS, PROVIDERS, provider_env

each_dialect = pytest.mark.parametrize("name", DIALECTS)
each_provider = pytest.mark.parametrize("name", PROVIDERS)

VIEW_FILE = ToolSpec(
    "view_file",
    "Read a file.",
    {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
)
PNG = Attachment("image/png", base64.b64encode(b"\x89PNG picture!").decode(), "shot.png")
PDF = Attachment("application/pdf", base64.b64encode(b"%PDF-1.4 doc").decode(), "spec.pdf")


def user_says(text, *attachments):
    return Message("user", text, attachments)


def results_for(reply, text="contents", **fields):
    return [
        Message("tool", text, call_id=call.id, tool=call.name, **fields)
        for call in reply.message.calls
    ]


def as_stored(message):
    """The message as it is after a restart."""
    plain = Message(message.role, message.text, message.attachments, message.calls)
    bare = [dataclasses.replace(part, native=None) for part in plain.parts]
    return arranged(Message(message.role, parts=bare), json.loads(json.dumps(layout(message))))


class Asker:
    """Asks through a real `Models`, and is the sink of each request."""

    def __init__(self, models, url):
        self.models = models
        self.env = provider_env(url)
        self.settings = {"retries": {"attempts": 3, "first_delay": 0}}
        self.texts, self.thoughts, self.retries, self.statuses = [], [], [], []
        self.broken = []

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

    def broke_off(self, usage):
        self.broken.append(usage)

    async def retry(self, attempt, delay, error):
        self.retries.append((attempt, delay, error.kind))
