"""What a request costs and how much fits in it: from the user's entry, else the bundled list."""

import genai_prices
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, Provider
from pydantic_ai.usage import RequestUsage

from agentls.config.settings import Price
from agentls.models.names import PROVIDERS, ModelName

_FREE = Price(input=0, output=0)


class Prices:
    def __init__(self, name: ModelName) -> None:
        self._configured = name.entry.price or (_FREE if name.provider == "local" else None)
        self._listed = _look_up(name)
        self.known = bool(self._configured or self._listed)
        self.seller = self._listed[0].id if self._listed else None
        self.context_window = self._listed[1].context_window if self._listed else None

    def cost(self, usage: RequestUsage) -> float | None:
        if price := self._configured:
            read, written = usage.cache_read_tokens, usage.cache_write_tokens
            return (
                max(0, usage.input_tokens - read - written) * price.input
                + read * (price.input if price.cache_read is None else price.cache_read)
                + written * (price.input if price.cache_write is None else price.cache_write)
                + usage.output_tokens * price.output
            ) / 1e6
        if not self._listed:
            return None
        provider, model = self._listed
        try:
            return float(model.calc_price(usage, provider).total_price)
        except ValueError:
            # The counts contradict each other. Charge as if nothing was cached.
            totals = genai_prices.Usage(
                input_tokens=usage.input_tokens, output_tokens=usage.output_tokens
            )
            return float(model.calc_price(totals, provider).total_price)


def _look_up(name: ModelName) -> tuple[Provider, ModelInfo] | None:
    url = name.entry.base_url
    seller = None if url else PROVIDERS[name.provider].prices
    if not (url or seller):
        return None
    try:
        return get_snapshot().find_provider_model(name.model.lower(), None, seller, url)
    except LookupError:
        return None
