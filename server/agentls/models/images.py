"""One request to an image model. It is never sent again, since each may be billed."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any, cast

import httpx2
from pydantic_ai import exceptions as ai
from pydantic_ai.images import ImageGenerationModel, ImageGenerationSettings, ImageGenerator
from pydantic_ai.messages import BinaryImage
from pydantic_ai.usage import RequestUsage

from agentls.models.endpoint import Endpoint
from agentls.models.errors import ProviderError
from agentls.models.failures import classify, provider_words
from agentls.models.names import ModelName
from agentls.models.prices import Prices
from agentls.models.wire.http import Exchange, Transport, recording
from agentls_protocol.errors import AgentlsError
from agentls_protocol.usage import Usage

TYPICAL_IMAGE_TOKENS = 1300
_CLASSES = {"openai": "OpenAIImageGenerationModel", "google": "GoogleImageGenerationModel"}


class ImageModel:
    """Building one blocks, on imports and on certificates."""

    def __init__(self, name: ModelName, endpoint: Endpoint, stall_timeout: float) -> None:
        sdk = name.api.sdk
        if sdk not in _CLASSES:
            message = f"image_model: {name.given} is neither on Gemini nor on OpenAI."
            raise AgentlsError("bad_config", message)
        self.name, self._endpoint = name.given, endpoint
        self._transport = Transport(endpoint, stall_timeout)
        client = httpx2.AsyncClient(transport=self._transport, trust_env=False)
        build = importlib.import_module(f"agentls.models.providers.{sdk}").build
        kind = getattr(importlib.import_module(f"pydantic_ai.images.{sdk}"), _CLASSES[sdk])
        try:
            provider = build(name, endpoint, client, self._transport).provider
            model: ImageGenerationModel = kind(name.model, provider=provider)
        except ai.UserError as error:
            raise AgentlsError("bad_config", f"{name.given}: {error}") from None
        self._generator = ImageGenerator(model)
        self._prices = Prices(name)
        self.has_price = self._prices.known

    def estimate(self, prompt: str, references: int) -> Usage:
        """For a request whose reply is lost."""
        used = RequestUsage(
            input_tokens=len(prompt) // 4 + references * TYPICAL_IMAGE_TOKENS,
            output_tokens=TYPICAL_IMAGE_TOKENS,
            output_image_tokens=TYPICAL_IMAGE_TOKENS,
        )
        return self._priced(used)

    async def generate(
        self,
        prompt: str,
        references: Sequence[tuple[bytes, str]],
        aspect_ratio: str | None,
        spent: Callable[[Usage], None],
    ) -> bytes:
        """References are bytes with their media type. `spent` is told however it ends."""
        images = [BinaryImage(data, media_type=kind) for data, kind in references]
        chosen: dict[str, Any] = {"aspect_ratio": aspect_ratio} if aspect_ratio else {}
        exchange, usage = Exchange(), self.estimate(prompt, len(references))
        try:
            async with recording(exchange):
                result = await self._generator.generate(
                    prompt, images=images or None, settings=cast(ImageGenerationSettings, chosen)
                )
            usage = self._priced(result.usage) if result.usage.output_tokens else usage
            return result.image.data
        except ai.ContentFilterError as error:
            usage = self._priced(RequestUsage(input_tokens=usage.input_tokens))
            words = provider_words(error, self._endpoint)
            message = f"{self.name} refused to make this image, under its content policy: {words}."
            raise ProviderError("provider_error", message) from None
        except Exception as error:
            raise classify(error, self.name, self._endpoint) from None
        finally:
            if exchange.accepted:
                spent(usage)
            await self._transport.aclose()

    def _priced(self, used: RequestUsage) -> Usage:
        return Usage(
            requests=1,
            input_tokens=used.input_tokens,
            output_tokens=used.output_tokens,
            cost=self._prices.cost(used, None, None),
        )
