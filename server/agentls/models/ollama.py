"""Ollama drops the start of a prompt that exceeds its context, and says nothing. So we check."""

import json
import re
from contextlib import suppress

import httpx2

from agentls.models.errors import ProviderError
from agentls.models.types import Message, Request

OLLAMA_PORT = 11434
SMALLEST_WINDOW = 2048
TOKENS_PER_MESSAGE = 6
MAX_OVERCOUNT = 2
"""A server that counts this many times fewer tokens than we do has not read them all."""

# Cuts a little finer than tokenizers do. Digits and other scripts count one each.
_PIECE = re.compile(r"[A-Z]?[a-z]{1,7}|[A-Z]{1,2}|[!-/:-@\[-`{-~]{1,3}|\s{2,16}|\S")


class OllamaContext:
    def __init__(self, client: httpx2.AsyncClient, url: str, model: str) -> None:
        self.window: int | None = None
        """The context that the server runs the model with, once it has told us."""
        self._client = client
        self._api = f"{url.removesuffix('/v1')}/api"
        self._model = model

    async def check_request(self, request: Request) -> None:
        # A server that cannot be asked fails the request itself, with a better message.
        with suppress(httpx2.HTTPError, ValueError, LookupError, TypeError):
            if not await self._find_window():
                await self._client.post(f"{self._api}/generate", json={"model": self._model})
                await self._find_window()
        if self.window and (size := _tokens(request)) >= self.window:
            raise self._overflow(f"would cut this prompt of about {size:,} tokens")

    def check_reply(self, request: Request, read: int, written: int) -> None:
        """For when the window is not known, or the reply itself pushed the prompt out."""
        if self.window:
            if read + written > self.window:
                raise self._overflow("dropped a part of the prompt to make room for its reply")
        elif (size := _tokens(request)) > max(SMALLEST_WINDOW, read * MAX_OVERCOUNT):
            raise self._overflow(f"read only {read:,} of about {size:,} tokens")

    async def _find_window(self) -> bool:
        """False if the model is not loaded."""
        names = (self._model.lower(), f"{self._model.lower()}:latest")
        for loaded in (await self._client.get(f"{self._api}/ps")).json()["models"]:
            if str(loaded["name"]).lower() in names:
                self.window = int(loaded["context_length"])
                return True
        return False

    def _overflow(self, what: str) -> ProviderError:
        window = f" It runs {self._model} with {self.window:,} tokens." if self.window else ""
        advice = "Start Ollama with a larger context, such as OLLAMA_CONTEXT_LENGTH=32768."
        return ProviderError("context_overflow", f"Ollama {what}.{window} {advice}")


def _tokens(request: Request) -> int:
    tools = json.dumps([(tool.name, tool.description, tool.parameters) for tool in request.tools])
    fixed = len(_PIECE.findall(request.instructions + tools))
    return fixed + sum(map(_message_tokens, request.messages))


def _message_tokens(message: Message) -> int:
    if "pieces" not in message.cache:
        text = message.text + "".join(call.name + call.arguments for call in message.calls)
        message.cache["pieces"] = len(_PIECE.findall(text)) + TOKENS_PER_MESSAGE
    return int(message.cache["pieces"])
