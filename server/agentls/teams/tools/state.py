"""Reading and writing the state that travels with a conversation."""

import json

from pydantic import Field

from agentls.policy.access import Access
from agentls.teams.tools.base import TeamTool
from agentls.tools.base import Args, ToolContext, ToolResult
from agentls_protocol.control import StateScope
from agentls_protocol.wire import Json


class GetArgs(Args):
    key: str | None = None


class GetState(TeamTool[GetArgs]):
    name = "get_state"
    description = "Read one key of the stored state, or all of it."
    kind = "read"
    args = GetArgs
    resumable = True

    async def run(self, args: GetArgs, context: ToolContext) -> ToolResult:
        state = await self.turn(context).conversation.state.merged()
        found = state if args.key is None else state.get(args.key)
        return ToolResult(json.dumps(found, ensure_ascii=False))


class SetArgs(Args):
    key: str
    # Some providers refuse a property that has no type.
    value: object = Field(default=None, json_schema_extra={"type": "string"})
    scope: StateScope = "agent"


class SetState(TeamTool[SetArgs]):
    name = "set_state"
    description = "Store a value, which outlasts a transfer. Without one, remove the key."
    args = SetArgs

    def mend(self, arguments: Json) -> Json:
        """A value may have any type, whatever the schema must say."""
        return arguments

    resumable = True

    async def access(self, args: SetArgs, context: ToolContext) -> Access:
        return Access(self.name, self.kind, f"Set {args.key} ({args.scope})")

    async def run(self, args: SetArgs, context: ToolContext) -> ToolResult:
        await self.turn(context).conversation.state.set(args.scope, args.key, args.value)
        return ToolResult("Removed." if args.value is None else "Stored.")
