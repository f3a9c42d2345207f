"""What a request costs and how much fits in it: from the user's entry, else the bundled list."""

import re

import genai_prices
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, Provider
from pydantic_ai.usage import RequestUsage

from agentls.config.settings import Price
from agentls.models.names import ModelName

_FREE = Price(input=0, output=0)
GEMINI_WINDOW = 2**20
"""The list gives none for the Pro models."""


class Prices:
    def __init__(self, name: ModelName) -> None:
        self._configured = name.entry.price or (_FREE if name.provider == "local" else None)
        self._listed = _look_up(name)
        self.known = bool(self._configured or self._listed)
        self.seller = self._listed[0].id if self._listed else None
        self.context_window = self._listed[1].context_window if self._listed else None
        if not self.context_window and re.search(r"gemini-\d[\d.]*-(pro|flash)", name.model):
            self.context_window = GEMINI_WINDOW

    def cost(self, usage: RequestUsage, tier: str | None, billed: float | None) -> float | None:
        """`billed` is the provider's own figure, and `tier` the service tier that served."""
        if price := self._configured:
            read, written = usage.cache_read_tokens, usage.cache_write_tokens
            return (
                max(0, usage.input_tokens - read - written) * price.input
                + read * (price.input if price.cache_read is None else price.cache_read)
                + written * (price.input if price.cache_write is None else price.cache_write)
                + usage.output_tokens * price.output
            ) / 1e6
        if billed is not None or not self._listed:
            return billed
        provider, model = self._listed
        context = {"service_tier": tier} if tier else None
        try:
            return float(model.calc_price(usage, provider, price_context=context).total_price)
        except ValueError:
            # The counts contradict each other. Charge as if nothing was cached.
            totals = genai_prices.Usage(
                input_tokens=usage.input_tokens, output_tokens=usage.output_tokens
            )
            return float(model.calc_price(totals, provider, price_context=context).total_price)


def _look_up(name: ModelName) -> tuple[Provider, ModelInfo] | None:
    url = name.entry.base_url
    seller = None if url else name.api.prices
    if not (url or seller):
        return None
    try:
        return get_snapshot().find_provider_model(name.model.lower(), None, seller, url)
    except LookupError:
        return None
