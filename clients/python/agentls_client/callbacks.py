"""What the daemon asks of a script: its tools, its hooks and its answers to approvals."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from agentls_client.agent import Agent
from agentls_client.caller import Caller
from agentls_client.connection import log
from agentls_client.hooks import Hook, declare, run_hooks
from agentls_client.tools import Tool, ToolCall, invoke
from agentls_protocol import methods
from agentls_protocol.approvals import Answer, Approval, ApprovalChanged
from agentls_protocol.errors import AgentlsError
from agentls_protocol.extensions import (
    HookCall,
    ToolCallParams,
    ToolCallResult,
    ToolProgressParams,
    ToolRespondParams,
)
from agentls_protocol.wire import Json

Verdict = Answer | bool | str | None
"""True allows, False denies, text answers a question, and None leaves it to somebody else."""
Approver = Callable[[Approval], Verdict | Awaitable[Verdict]]

MAX_PROGRESS_CHARS = 50_000
SETTLED_ELSEWHERE = ("already_answered", "unknown_approval", "disconnected")


@dataclass
class Offer:
    tools: Sequence[Tool] = ()
    hooks: Sequence[Hook] = ()
    on_approval: Approver | None = None
    deferred_calls: set[str] = field(default_factory=set)
    """Approval ids: a call that is announced again after a restart must not run twice."""

    def tool(self, name: str) -> Tool | None:
        return next((tool for tool in self.tools if tool.spec.name == name), None)


class Callbacks:
    def __init__(self, client: Caller) -> None:
        self._client = client
        self.offers: dict[str, Offer] = {}
        self._answering: dict[str, asyncio.Task[None]] = {}
        client.on(methods.APPROVAL_CHANGED, self._approval_changed)

    async def announce(self, agent_id: str, *, first: bool) -> None:
        """Serve an existing agent from this connection, and take up what already waits."""
        offer, client = self.offers[agent_id], self._client
        agent = Agent(client, agent_id)
        if offer.tools or offer.hooks:
            tools, hooks = [tool.spec for tool in offer.tools], declare(offer.hooks)
            await agent.call(methods.TOOL_OFFER, tools=tools or None, hooks=hooks or None)
        if any(tool.spec.deferred for tool in offer.tools):
            if first:  # The script that served it before has begun these.
                offer.deferred_calls.update(call.approval_id for call in await agent.deferred())
            await agent.call(methods.AGENT_SUBSCRIBE, after=await client.last_seq(agent_id))
            await self.start_deferred(agent_id)
        if offer.on_approval:
            for approval in await agent.approvals():
                self._ask(offer.on_approval, approval)

    async def start_deferred(self, agent_id: str) -> None:
        """Asks what still waits, since the event that tells of a call may be a replay."""
        for call in await Agent(self._client, agent_id).deferred():
            for offer in self._offers_for(call.agent_id):
                if tool := offer.tool(call.tool):
                    if call.approval_id not in offer.deferred_calls:
                        offer.deferred_calls.add(call.approval_id)
                        self._client.spawn(self._run_deferred(tool, call))
                    break

    async def serve(self, method: str, params: Json) -> Json:
        if method == methods.HOOK_CALL.name:
            event = HookCall.model_validate(params)
            for offer in self._offers_for(event.agent_id):
                if offer.hooks:
                    return (await run_hooks(offer.hooks, event)).to_json()
        elif method == methods.TOOL_CALL.name:
            call = ToolCallParams.model_validate(params)
            for offer in self._offers_for(call.agent_id):
                if (tool := offer.tool(call.tool)) and (result := await self._run(tool, call)):
                    return result.to_json()
        raise AgentlsError("method_not_found", f"This client does not serve that {method}.")

    def _offers_for(self, agent_id: str) -> list[Offer]:
        """The agent's own offer, then those of its ancestors."""
        return [self.offers[key] for key in self._client.lineage(agent_id) if key in self.offers]

    async def _run(self, tool: Tool, call: ToolCallParams | Approval) -> ToolCallResult | None:
        loop = asyncio.get_running_loop()
        sending: list[asyncio.Task[None]] = []

        def send(text: str) -> None:
            params = ToolProgressParams(agent_id=call.agent_id, call_id=call.call_id, text=text)
            sending[:] = [self._client.spawn(self._client.notify(methods.TOOL_PROGRESS, params))]

        def progress(text: str) -> None:
            loop.call_soon_threadsafe(send, text[:MAX_PROGRESS_CHARS])

        result = await tool.run(call.args, ToolCall(call.agent_id, call.call_id, progress))
        # The last progress must not arrive after the result.
        await asyncio.sleep(0)
        await asyncio.gather(*sending, return_exceptions=True)
        return result

    def _approval_changed(self, change: ApprovalChanged) -> None:
        approval = change.approval
        if not change.pending:
            if task := self._answering.pop(approval.approval_id, None):
                task.cancel()
            return
        approvers = (offer.on_approval for offer in self._offers_for(approval.agent_id))
        if approver := next(filter(None, approvers), None):
            self._ask(approver, approval)

    async def _run_deferred(self, tool: Tool, call: Approval) -> None:
        if result := await self._run(tool, call):
            params = ToolRespondParams(agent_id=call.agent_id, call_id=call.call_id, **dict(result))
            await self._client.call(methods.TOOL_RESPOND, params)

    def _ask(self, approver: Approver, approval: Approval) -> None:
        if approval.approval_id not in self._answering:
            answering = self._client.spawn(self._answer(approver, approval))
            self._answering[approval.approval_id] = answering

    async def _answer(self, approver: Approver, approval: Approval) -> None:
        try:
            verdict: Verdict = await invoke(approver, approval)
            if isinstance(verdict, str) and approval.kind != "question":
                raise TypeError("text answers a question; an approval needs a bool or an Answer")
            if verdict is not None:
                await self._client.respond(approval.approval_id, verdict)
        except Exception as error:
            if isinstance(error, AgentlsError) and error.kind in SETTLED_ELSEWHERE:
                return
            # Left pending, it would hang the script's turn.
            log.error("the approval callback failed, so the call is denied: %r", error)
            refusal = Answer(decision="deny", reason=f"The approver failed: {error}")
            with suppress(AgentlsError):
                await self._client.respond(approval.approval_id, refusal)
        finally:
            self._answering.pop(approval.approval_id, None)
