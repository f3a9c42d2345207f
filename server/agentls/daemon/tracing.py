"""Traces turns if the user has named an endpoint. OpenTelemetry is imported only then."""

import asyncio
import importlib
from typing import TYPE_CHECKING

from agentls.supervisor.agent import Agent
from agentls.supervisor.extension import SupervisorExtension
from agentls.turn.extension import TurnExtension
from agentls.turn.turn import Turn
from agentls_protocol.wire import Json

if TYPE_CHECKING:
    from agentls.daemon.spans import Exporter, TurnTrace


class Tracing(TurnExtension, SupervisorExtension):
    def __init__(self) -> None:
        self._exporters: dict[str, Exporter] = {}
        self._traces: dict[str, TurnTrace] = {}
        """By agent."""

    async def before_request(self, turn: Turn) -> None:
        if not (endpoint := turn.setup.config.settings.otel_endpoint):
            return
        if endpoint not in self._exporters:
            try:
                spans = await asyncio.to_thread(importlib.import_module, "agentls.daemon.spans")
            except ImportError:
                turn.conversation.warn(
                    "otel_endpoint is set, but agentls was installed without its `otel` extra."
                )
                return
            if endpoint not in self._exporters:
                self._exporters[endpoint] = spans.Exporter(endpoint)
        conversation = turn.conversation
        trace = self._traces.get(conversation.id)
        if not trace or trace.turn_id != turn.id:
            parent = self._traces.get(conversation.parent_id or "")
            trace = self._traces[conversation.id] = self._exporters[endpoint].trace(turn, parent)
        trace.expect_request()

    def observe(self, agent: Agent, event: Json) -> None:
        if self._exporters and (trace := self._traces.get(agent.id)):
            trace.observe(event)
            if event["type"] == "turn.ended":
                del self._traces[agent.id]

    async def flush(self) -> None:
        await asyncio.gather(*(asyncio.to_thread(one.close) for one in self._exporters.values()))
