"""Puts a conversation's approvals and questions to the ACP client."""

import asyncio
import logging

from acp import schema

from agentls.acp import tool_calls
from agentls.acp.peer import REFUSALS, Peer
from agentls.acp.roots import Roots
from agentls.acp.transcript import Transcript
from agentls.daemon.open_session import OpenSession
from agentls_protocol.approvals import RespondParams
from agentls_protocol.errors import AgentlsError
from agentls_protocol.methods import APPROVAL_RESPOND
from agentls_protocol.wire import Json

logger = logging.getLogger(__name__)

Choices = list[tuple[str, str, Json]]
"""Each one's label, its kind in ACP, and the answer that it stands for."""
_ALLOW = {"decision": "allow"}
_DENY = {"decision": "deny"}
_PLAN: Choices = [
    ("Accept, and ask before changes", "allow_once", _ALLOW | {"mode": "ask"}),
    ("Accept, in auto", "allow_always", _ALLOW | {"mode": "auto"}),
    ("Keep planning", "reject_once", _DENY),
]
_ASK_IN_REPLY = _DENY | {
    "reason": "This editor cannot show a question. Ask it in your reply, and end the turn."
}


class Permissions:
    def __init__(
        self,
        peer: Peer,
        session: OpenSession,
        session_id: str,
        roots: Roots,
        transcript: Transcript,
    ) -> None:
        self._peer, self._session, self._session_id = peer, session, session_id
        self._roots, self._transcript = roots, transcript
        self._asking: dict[str, asyncio.Task[None]] = {}
        self._answering: set[str] = set()

    def offer(self, approval: Json) -> None:
        key = approval["approvalId"]
        if approval["kind"] != "deferred" and key not in self._asking:
            task = self._asking[key] = asyncio.create_task(self._settle(approval))
            task.add_done_callback(lambda _: self._asking.pop(key))

    def withdraw(self, approval_id: str) -> None:
        if approval_id in self._asking and approval_id not in self._answering:
            self._asking[approval_id].cancel()

    def close(self) -> None:
        for approval_id in self._asking:
            self.withdraw(approval_id)

    async def _settle(self, approval: Json) -> None:
        key = approval["approvalId"]
        try:
            ask = self._question if approval["kind"] == "question" else self._approval
            if answer := await ask(approval):
                self._answering.add(key)
                params = RespondParams(approval_id=key, **answer)
                await self._session.call(APPROVAL_RESPOND, params)
        except REFUSALS as error:
            logger.debug("An approval stays pending: %s", error)
            self._transcript.notice(
                "warning", "A permission request failed. Cancel, or run `agentls approvals`."
            )
        except AgentlsError as error:
            if error.kind not in ("already_answered", "unknown_approval"):
                self._transcript.notice("error", error.message)
        finally:
            self._answering.discard(key)

    async def _approval(self, approval: Json) -> Json | None:
        if approval["kind"] == "plan":
            return await self._choose(
                approval, [tool_calls.verbatim(approval["args"]["plan"])], _PLAN
            )
        choices: Choices = [("Allow", "allow_once", _ALLOW), ("Deny", "reject_once", _DENY)]
        if approval["canRemember"]:
            always = _ALLOW | {"remember": "agent"}
            choices.insert(
                1,
                (
                    f"Allow {approval.get('covers', 'these')} in this conversation",
                    "allow_always",
                    always,
                ),
            )
        return await self._choose(approval, tool_calls.proposal(approval, self._roots), choices)

    async def _question(self, approval: Json) -> Json | None:
        options = approval.get("options") or []
        if self._peer.shows_forms:
            return await self._fill_form(approval, options)
        if not options:
            return _ASK_IN_REPLY
        choices: Choices = [(text, "allow_once", _ALLOW | {"answer": text}) for text in options]
        return await self._choose(approval, [], [*choices, ("No answer", "reject_once", _DENY)])

    async def _fill_form(self, approval: Json, options: list[str]) -> Json | None:
        field = {"type": "string", "title": "Answer"}
        if options:
            field["description"] = f"Such as: {'; '.join(options)}"
        form = {"type": "object", "properties": {"answer": field}, "required": ["answer"]}
        params = {
            "sessionId": self._session_id,
            "toolCallId": tool_calls.call_id(approval),
            "mode": "form",
            "message": self._title(approval),
            "requestedSchema": form,
        }
        match await self._peer.rpc.send_request("elicitation/create", params):
            case {"action": "accept", "content": {"answer": str(answer)}}:
                return _ALLOW | {"answer": answer}
        return _DENY

    def _title(self, approval: Json) -> str:
        own = approval["agentId"] == self._session_id
        return ("" if own else f"{approval['agentName']}: ") + str(approval["title"])

    async def _choose(self, approval: Json, content: list[Json], choices: Choices) -> Json | None:
        """None if the client chose nothing that we offered, which leaves the approval pending."""
        key = tool_calls.call_id(approval)
        waiting = {"toolCallId": key, "status": "pending", "content": content}
        call = {"title": self._title(approval), "rawInput": approval["args"], **waiting}
        if known := self._transcript.calls.get(key):
            self._transcript.update("tool_call_update", waiting)
            call = known | call
        options = [
            {"optionId": str(number), "name": label, "kind": kind}
            for number, (label, kind, _) in enumerate(choices)
        ]
        reply = await self._peer.rpc.send_request(
            "session/request_permission",
            {"sessionId": self._session_id, "toolCall": call, "options": options},
        )
        outcome = schema.RequestPermissionResponse.model_validate(reply).outcome
        if not isinstance(outcome, schema.AllowedOutcome):
            return None
        answers = {str(number): choice[2] for number, choice in enumerate(choices)}
        answer = answers.get(outcome.option_id)
        if answer and answer["decision"] == "allow" and key in self._transcript.calls:
            running = {"toolCallId": key, "status": "in_progress"}
            self._transcript.update("tool_call_update", running)
        return answer
