"""Offers `generate_image`, and keeps its requests within the turn's caps and in the ledger."""

import hashlib
from collections.abc import Sequence
from typing import Any

from agentls.images.generate_image import GenerateImage, Order
from agentls.models.pool import Models
from agentls.system.bounded import drop_oldest
from agentls.tools.base import Tool
from agentls.turn.extension import TurnExtension
from agentls.turn.limits import check_limits, require_price
from agentls.turn.turn import Turn
from agentls_protocol.usage import Usage

MAX_UNSAVED = 4


class Images(TurnExtension):
    tool_names = (GenerateImage.name,)

    def __init__(self, models: Models) -> None:
        self._models = models
        self._unsaved: dict[str, bytes] = {}

    def tools(self, turn: Turn) -> Sequence[Tool[Any]]:
        name = turn.setup.profile.image_model or turn.setup.config.settings.image_model
        return [GenerateImage(_Studio(turn, name, self._models, self._unsaved))] if name else []


class _Studio:
    def __init__(self, turn: Turn, name: str, models: Models, unsaved: dict[str, bytes]) -> None:
        """`unsaved` holds pictures that were paid for, and could not be written."""
        self._turn, self._name, self._models, self._unsaved = turn, name, models, unsaved

    async def make(self, order: Order) -> bytes:
        if (key := self._key(order)) not in self._unsaved:
            self._unsaved[key] = await self._request(order)
            drop_oldest(self._unsaved, MAX_UNSAVED)
        return self._unsaved[key]

    def saved(self, order: Order) -> None:
        self._unsaved.pop(self._key(order), None)

    async def _request(self, order: Order) -> bytes:
        turn, setup = self._turn, self._turn.setup
        model = await self._models.images(self._name, setup.hello.env, setup.config.settings)
        require_price(turn, model.name, known=model.has_price)
        await check_limits(turn)
        prompt = await setup.mask.result(GenerateImage.name, order.prompt)
        account, spent = turn.conversation.account, list[Usage]()
        await account.begin_request(model.name, model.estimate(prompt, len(order.references)))
        try:
            return await model.generate(prompt, order.references, order.aspect_ratio, spent.append)
        finally:
            await account.end_request(model.name, spent[0] if spent else None)

    def _key(self, order: Order) -> str:
        digests = [hashlib.sha256(data).hexdigest() for data, _ in order.references]
        asked = order.prompt, order.aspect_ratio, digests
        return repr((self._turn.conversation.id, self._name, asked))
