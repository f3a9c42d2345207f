"""The doctor's one real request: does the model answer, and can it call a tool?"""

import asyncio
import time
from collections.abc import Mapping

from agentls.config.settings import Settings
from agentls.models.pool import Models
from agentls.models.types import Message, Request, ToolSpec
from agentls_protocol.configuration import Check
from agentls_protocol.errors import AgentlsError
from agentls_protocol.usage import Usage

ANSWER_SECONDS = 180
_PING = ToolSpec(
    "ping",
    "Shows that tool calls work.",
    {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]},
)


class _Unseen:
    def text(self, delta: str) -> None: ...

    def reasoning(self, delta: str) -> None: ...

    def broke_off(self, usage: Usage) -> None: ...

    async def retry(self, attempt: int, delay: float, error: AgentlsError) -> None:
        raise error  # One request was asked for.


async def try_model(models: Models, name: str, env: Mapping[str, str], settings: Settings) -> Check:
    prompt = Message("user", 'Call ping with the word "hello".')
    request = Request("", [prompt], [_PING], {"max_tokens": 2000, "cache": False})
    try:
        model = await models.get(name, env, settings, lambda status: None)
        started = time.monotonic()
        async with asyncio.timeout(ANSWER_SECONDS):
            reply = await model.ask(request, _Unseen())
    except AgentlsError as error:
        return Check(name="request", status="problem", detail="It failed.", fix=error.message)
    except TimeoutError:
        detail = f"{name} did not finish within {ANSWER_SECONDS} s."
        return Check(name="request", status="problem", detail=detail, fix="Try again later.")
    if not any(call.name == _PING.name for call in reply.message.calls):
        detail = f"{name} answered, but did not call the tool that it was asked to."
        fix = "Choose a model that can call tools, or turn tool calling on in its server."
        return Check(name="request", status="problem", detail=detail, fix=fix)
    took = f"{time.monotonic() - started:.1f} s, {reply.usage.tokens:,} tokens"
    return Check(name="request", status="ok", detail=f"{name} called a tool ({took})")
