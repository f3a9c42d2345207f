"""A tool that a client runs itself, at once or whenever it has the result."""

import asyncio
import json
from collections.abc import Awaitable, Callable

from pydantic import ValidationError

from agentls.models.types import ToolSpec
from agentls.policy.access import Access
from agentls.tools.base import Plan, Tool, ToolContext, ToolError, ToolResult
from agentls.tools.masked import refuse_marks
from agentls.tools.schemas import violations
from agentls_protocol import extensions
from agentls_protocol.approvals import Answer
from agentls_protocol.extensions import ToolCallParams, ToolCallResult
from agentls_protocol.wire import Json, explain


class ClientTool(Tool[Json]):
    def __init__(
        self, offered: extensions.ClientTool, send: Callable[[Json], Awaitable[Json]]
    ) -> None:
        self.name, self.description = offered.name, offered.description
        self.concurrent = offered.deferred
        self._offered = offered
        self._send = send

    @property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, self._offered.parameters)

    def parse(self, arguments: Json) -> Json:
        if problems := violations(self._offered.parameters, arguments):
            raise ToolError(f"The arguments do not fit the schema of {self.name}: {problems}")
        return arguments

    async def access(self, args: Json, context: ToolContext) -> Access:
        refuse_marks(json.dumps(args))  # Its client may write files.
        return await super().access(args, context)

    async def plan(self, args: Json, context: ToolContext) -> Plan:
        async def receive(answer: Answer) -> ToolResult:
            return _result(lambda: ToolCallResult.model_validate_json(answer.answer or ""))

        if self._offered.deferred:
            return Plan(receive, deferred=True)
        return await super().plan(args, context)

    async def run(self, args: Json, context: ToolContext) -> ToolResult:
        call = ToolCallParams(
            agent_id=context.agent_id, call_id=context.call_id, tool=self.name, args=args
        )
        try:
            reply = await asyncio.wait_for(self._send(call.to_json()), self._offered.timeout)
        except TimeoutError:
            waited = f"{self._offered.timeout:g} seconds"
            raise ToolError(f"No result came in {waited}, so the outcome is unknown.") from None
        return _result(lambda: ToolCallResult.model_validate(reply))


def _result(read: Callable[[], ToolCallResult]) -> ToolResult:
    try:
        result = read()
    except ValidationError as error:
        raise ToolError(f"The client's result is malformed: {explain(error)}") from None
    return ToolResult(result.content, result.is_error, spent=result.usage)
