"""A model as the turn loop sees it: one request, tried again while that may help."""

import asyncio
import random
from typing import Protocol

from agentls.config.settings import Retries
from agentls.models.errors import ProviderError
from agentls.models.names import ModelName
from agentls.models.types import Reply, Request, Sink
from agentls_protocol.usage import Usage

ATTEMPTS = 4
BUSY_ATTEMPTS = 10
"""With the default delays, these span more than a minute."""
MAX_BACKOFF_SECONDS = 20


class Backend(Protocol):
    """Makes one attempt at a request."""

    has_price: bool

    @property
    def context_window(self) -> int | None: ...

    async def ask(self, request: Request, sink: Sink) -> Reply: ...

    def estimate(self, request: Request) -> Usage: ...

    async def disconnect(self) -> None: ...


class Model:
    def __init__(self, name: ModelName, backend: Backend, retries: Retries) -> None:
        self.name = name.given
        self.small = name.embedded
        """The embedded model, which gets only the core tools."""
        self.has_price = backend.has_price
        self._backend = backend
        self._retries = retries
        self._running = 0
        self._retired = False

    @property
    def context_window(self) -> int | None:
        return self._backend.context_window

    async def ask(self, request: Request, sink: Sink) -> Reply:
        self._running += 1
        try:
            attempt = 1
            while True:
                try:
                    return await self._backend.ask(request, sink)
                except ProviderError as error:
                    delay = self._delay_after(attempt, error, patient=not request.has_fallback)
                    await sink.retry(attempt, delay, error)
                await asyncio.sleep(delay)
                attempt += 1
        finally:
            self._running -= 1
            if self._retired:
                await self.retire()

    def estimate(self, request: Request) -> Usage:
        """What sending `request` costs before any reply, by our own rough count."""
        return self._backend.estimate(request)

    async def retire(self) -> None:
        """Keep no idle connection from now on. A turn that still holds the model can go on."""
        self._retired = True
        if not self._running:
            await self._backend.disconnect()

    def _delay_after(self, attempt: int, error: ProviderError, *, patient: bool) -> float:
        """Raises when there is to be no further attempt."""
        retries = self._retries
        attempts = retries.attempts or (BUSY_ATTEMPTS if error.busy and patient else ATTEMPTS)
        if not error.transient:
            raise error
        if error.retry_after is not None and error.retry_after > retries.max_wait:
            reason = (
                f"It asks for a wait of {error.retry_after:.0f} s, "
                f"and retries.max_wait is {retries.max_wait:g} s."
            )
        elif attempt >= attempts:
            reason = f"Gave up after {attempt} attempts." if attempt > 1 else ""
        else:
            # Jitter keeps agents that failed together from coming back together.
            backoff = retries.first_delay * 2.0 ** (attempt - 1) * random.uniform(0.75, 1)
            longest = min(retries.max_wait, max(MAX_BACKOFF_SECONDS, retries.first_delay))
            return max(error.retry_after or 0, round(min(backoff, longest), 3))
        raise ProviderError(error.kind, f"{error.message} {reason}".strip(), transient=True)
