"""The one gate that every tool call passes: validate, hooks, policy, approval, execute."""

import asyncio
import difflib
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

from agentls.conversation.approvals import Pending
from agentls.conversation.conversation import Conversation
from agentls.conversation.records import new_id
from agentls.models.types import Call
from agentls.policy.access import Access, Verdict
from agentls.policy.grants import in_words
from agentls.system.display import clip
from agentls.tools.base import Denied, Plan, Tool, ToolContext, ToolError, ToolResult
from agentls.turn.gate.arguments import parse_arguments
from agentls.turn.hooking import Decided, run_tool_hooks
from agentls.turn.step import Step
from agentls.workspace.disk.paths import FileError
from agentls.workspace.files import Files
from agentls_protocol.approvals import Answer, Approval
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import ToolStarted
from agentls_protocol.wire import Json

MAX_STREAMED_CHARS = 2**20 + 2**19
MAX_TITLE_CHARS = 200
EDIT_GRACE_SECONDS = 2
_ALLOW = Answer.model_construct(decision="allow")


class Vetted(NamedTuple):
    args: Any
    access: Access
    verdict: Verdict
    plan: Plan


class Previewed(NamedTuple):
    """How far a call came in a review of several."""

    hooked: Decided
    answered: tuple[Vetted, Answer] | None = None


class Approver(Protocol):
    """The person that a call waits for, and who is shown what it does."""

    async def wait_for(self, pending: Pending) -> Answer: ...

    def show(self, activity: str) -> None: ...


class Gate:
    """For one call of the conversation's open turn."""

    def __init__(
        self,
        call: Call,
        step: Step,
        conversation: Conversation,
        approver: Approver,
        previewed: Previewed | None = None,
    ) -> None:
        assert conversation.progress.open_turn
        self.call = call
        self.setup = step
        self.conversation = conversation
        self.tool: Tool[Any] | None = None
        self.arguments: Json = {}
        self.access: Access | None = None
        self.previewed = previewed
        self._approver = approver
        self._record = record = conversation.progress.open_turn
        reply, _ = conversation.history.round()
        self._key = f"{reply.id if reply else 0} {call.id}"
        self._asked_before = call.id in record.announced and call.id not in record.begun
        self._stream_room = MAX_STREAMED_CHARS

    async def run(self) -> ToolResult:
        """Raises `Denied`, `ToolError` or `FileError` if the call fails."""
        tool = await self._open()
        hooked, answered = self.previewed or (None, None)
        if hooked and answered:
            self.arguments = self.arguments if hooked.args is None else hooked.args
            vetted, answer = answered
            self.access = vetted.access
            _refuse_if_denied(answer)
            await self._confirm(tool, vetted)
            return await self._conclude(vetted, answer, changed=False)
        approved: tuple[Json, Verdict] | None = None
        answer = _ALLOW
        while True:
            hooked = hooked if hooked and not approved else await self._run_hooks(tool)
            if hooked.deny:
                raise Denied(f"A hook denied this call: {hooked.deny}")
            if hooked.result is not None:
                return ToolResult(hooked.result)
            self.arguments = self.arguments if hooked.args is None else hooked.args
            vetted = await self._vet(tool, self._context)
            # Arguments that the approver wrote need no second yes, unless more is at stake.
            settled = approved and approved[0] == self.arguments
            if approved and settled and vetted.verdict.needs_person <= approved[1].needs_person:
                answer = Answer(decision="allow", reason=answer.reason)
                break
            # A grant that came with a stored answer must not hide the rest of that answer.
            stored = self._asked_before and not (vetted.plan.question or vetted.plan.deferred)
            if vetted.verdict.action != "ask" and not stored:
                break
            answer = await self._approve(vetted.access, vetted.verdict, vetted.plan)
            if answer.args is None or answer.args == self.arguments:
                await self._confirm(tool, vetted)
                break
            self.arguments, self._asked_before = answer.args, False
            approved = answer.args, vetted.verdict
            await self._refuse_if_narrowed(vetted.access)
        if vetted.plan.question or vetted.plan.deferred:
            answer = await self._await_answer(vetted.access, vetted.plan)
        return await self._conclude(vetted, answer, changed=bool(approved))

    async def would_ask(self) -> bool:
        """As the model wrote it. This runs no hook, and `run` reports whatever fails here."""
        try:
            tool = await self._open()
            self.access = await tool.access(tool.parse(self.arguments), self._context)
            return self._asks_ordinarily(await self._judge(self.access))
        except (Denied, ToolError, FileError, AgentlsError):
            return False

    async def preview(self, files: Files) -> Vetted | None:
        """After `would_ask`: its changes to these files, if it can be reviewed with others."""
        assert self.tool
        try:
            hooked = await self._run_hooks(self.tool)
            self.previewed = Previewed(hooked)
            if hooked.deny or hooked.result is not None:
                return None
            self.arguments = self.arguments if hooked.args is None else hooked.args
            vetted = await self._vet(self.tool, replace(self._context, files=files))
        except (Denied, ToolError, FileError, AgentlsError):
            return None
        return vetted if vetted.plan.changes and self._asks_ordinarily(vetted.verdict) else None

    async def ask_for_all(
        self, gates: Sequence["Gate"], access: Access, verdict: Verdict, plan: Plan
    ) -> Answer:
        for gate in gates:
            await self.conversation.announce_call(gate.started)
        approval = self._request_for(access, verdict, plan)
        approval.args, approval.call_ids = {}, [gate.call.id for gate in gates]
        return await self._ask(approval, verdict, again=self._asked_before)

    def settle(self, vetted: Vetted, answer: Answer) -> None:
        assert self.previewed
        self.previewed = Previewed(self.previewed.hooked, (vetted, answer))

    def _asks_ordinarily(self, verdict: Verdict) -> bool:
        return (verdict.action == "ask" or self._asked_before) and not verdict.needs_person

    async def _open(self) -> Tool[Any]:
        self.arguments = parse_arguments(self.call.arguments)
        self.tool = await self._find_tool()
        self.arguments = self.tool.mend(self.arguments)
        self._context = self._make_context()
        return self.tool

    async def _run_hooks(self, tool: Tool[Any]) -> Decided:
        tool.parse(self.arguments)
        return await run_tool_hooks(self, "before_tool", tool, self.arguments)

    async def _confirm(self, tool: Tool[Any], vetted: Vetted) -> None:
        if await tool.access(vetted.args, self._context) != vetted.access:
            raise Denied("A path led somewhere else by the time this was approved.")
        await self._refuse_if_narrowed(vetted.access)

    async def _refuse_if_narrowed(self, access: Access) -> None:
        """While the call waited. It would still run under the policy from before."""
        policy = (await self.setup.latest()).policy
        if policy is self.setup.policy:
            return
        if (verdict := await policy.judge(access, ())).action == "deny":
            raise Denied(f"Denied: {verdict.reason}")
        if access.command and policy.preset == "read_only" != self.setup.policy.preset:
            raise Denied("Not run: commands may no longer change anything.")

    async def _conclude(self, vetted: Vetted, answer: Answer, *, changed: bool) -> ToolResult:
        try:
            result = await self._execute(vetted, answer)
        except (ToolError, FileError) as error:
            if not answer.reason or isinstance(error, Denied):
                raise
            result = ToolResult(str(error), is_error=True)  # The comment must still be heard.
        notes = [result.text]
        if changed:
            notes.append(f"[The user changed the arguments to {json.dumps(self.arguments)}]")
        if answer.reason:
            notes.append(f"[The user's comment: {answer.reason}]")
        return ToolResult(
            "\n".join(notes), result.is_error, result.diff, result.attachments, result.spent
        )

    @property
    def started(self) -> ToolStarted:
        """The call as clients are told of it, from what is known so far."""
        name = self.call.name
        access = self.access or Access(name, self.tool.kind if self.tool else "other", name)
        return started_event(self._record.turn_id, self.call, self.arguments, access)

    def stream(self, text: str) -> None:
        if text := text[: self._stream_room]:
            self._stream_room -= len(text)
            self.conversation.log.delta("tool.output", self._record.turn_id, text, self.call.id)

    def close(self) -> None:
        """A job outlasts its call, but streams nothing after it."""
        self._stream_room = 0

    async def _find_tool(self) -> Tool[Any]:
        tools, withheld, name = self.setup.tools, self.setup.withheld_tools, self.call.name
        if name in tools:
            return tools[name]
        if known := withheld.get(name):
            self.tool = known
            verdict = await self.setup.policy.judge(Access(name, known.kind, name), ())
            if verdict.action == "deny":
                raise Denied(f"Denied: {verdict.reason}")
        if name in withheld:
            raise Denied("Denied: This agent lacks that tool.")
        near = difflib.get_close_matches(name, tools, n=3) or [n for n in tools if tools[n].listed]
        raise ToolError(f"No tool is named {name[:100]}. Use one of: {', '.join(near)}.")

    async def _vet(self, tool: Tool[Any], context: ToolContext) -> Vetted:
        args = tool.parse(self.arguments)
        access = self.access = await tool.access(args, self._context)
        verdict = await self._judge(access)
        try:
            plan = await tool.plan(args, context)
        except (ToolError, FileError) as error:
            paths = (*access.reads, *access.writes)
            if verdict.action != "ask" or not any(map(self._context.files.is_secret, paths)):
                raise
            plan = _failing_with(error)  # The error may quote the secret.
        return Vetted(args, access, verdict, plan)

    async def _judge(self, access: Access) -> Verdict:
        policy = self._context.policy
        verdict = await policy.judge(access, ())
        if verdict.action == "ask" and (grants := await self.conversation.approvals.grants()):
            verdict = await policy.judge(access, grants)
        if verdict.action == "deny":
            raise Denied(f"Denied: {verdict.reason}")
        return verdict

    async def _approve(self, access: Access, verdict: Verdict, plan: Plan | None) -> Answer:
        approval = self._request_for(access, verdict, plan)
        answer = await self._ask(approval, verdict, again=self._asked_before and plan is not None)
        _refuse_if_denied(answer)
        return answer

    def _request_for(self, access: Access, verdict: Verdict, plan: Plan | None) -> Approval:
        return self._approval(
            access,
            reason=verdict.reason,
            diff=plan.diff if plan else None,
            changes=(plan.changes or None) if plan else None,
            command=access.command,
            host=access.host,
            sandboxed=verdict.sandboxed,
            needs_person=verdict.needs_person,
            can_remember=bool(verdict.remember),
            covers=in_words(verdict.remember) or None,
            offers_auto=verdict.by_mode,
        )

    async def _await_answer(self, access: Access, plan: Plan) -> Answer:
        kind = "deferred" if plan.deferred else "question"
        approval = self._approval(access, kind=kind, options=plan.options)
        approval.title = plan.question or approval.title
        answer = await self._ask(approval, Verdict("ask"), again=self._asked_before)
        if answer.decision == "deny":
            raise Denied(_with_reason("The user gave no answer.", answer))
        return answer

    async def _ask(self, approval: Approval, verdict: Verdict, *, again: bool) -> Answer:
        await self.conversation.announce_call(self.started)
        kind = "edits" if approval.call_ids else approval.kind
        key, approvals = f"{self._key} {kind}", self.conversation.approvals
        pending = await approvals.request(key, approval, verdict.remember, again=again)
        answer = pending.answer or await self._approver.wait_for(pending)
        if answer.mode and answer.decision == "allow":
            await self.setup.switch_mode(answer.mode)
        return answer

    def _approval(self, access: Access, **details: Any) -> Approval:
        return Approval(
            approval_id=new_id("approval"),
            agent_id=self.conversation.id,
            agent_name=self.conversation.spec.name,
            turn_id=self._record.turn_id,
            call_id=self.call.id,
            tool=self.call.name,
            args=self.arguments,
            title=_one_line(access.title),
            background=self._record.background,
            **details,
        )

    async def _execute(self, vetted: Vetted, answer: Answer) -> ToolResult:
        stored = self.conversation.begin_call(self.started)
        self._show(None)
        await stored
        self.setup.before_call(vetted.access)
        if vetted.access.kind != "edit":
            return await vetted.plan.run(answer)
        # An edit takes a moment. Letting it land spares the model an unknown outcome.
        editing = asyncio.ensure_future(vetted.plan.run(answer))
        try:
            return await asyncio.shield(editing)
        except asyncio.CancelledError:
            await asyncio.wait([editing], timeout=EDIT_GRACE_SECONDS)
            if editing.cancel():
                raise
            return editing.result()

    def _make_context(self) -> ToolContext:
        setup = self.setup
        return ToolContext(
            agent_id=self.conversation.id,
            turn_id=self._record.turn_id,
            call_id=self.call.id,
            files=setup.files,
            mask=setup.mask,
            policy=setup.policy,
            config=setup.config,
            env=setup.hello.env,
            output=self.stream,
            set_step=self._show,
            permit=self._permit,
            ask=self._question,
            notify=self.conversation.warn,
            grants=self.conversation.approvals.grants,
        )

    def _show(self, activity: str | None) -> None:
        self._approver.show(
            activity or _one_line(self.access.title if self.access else self.call.name)
        )

    async def _question(self, question: str, options: list[str]) -> str:
        assert self.access
        approval = self._approval(self.access, kind="question", options=options or None)
        approval.title = question
        answer = await self._ask(approval, Verdict("ask"), again=False)
        _refuse_if_denied(answer)
        return answer.answer or ""

    async def _permit(self, access: Access) -> None:
        if (verdict := await self._judge(access)).action == "ask":
            await self._approve(access, verdict, None)


def started_event(turn_id: str, call: Call, arguments: Json, access: Access) -> ToolStarted:
    return ToolStarted(
        turn_id=turn_id,
        call_id=call.id,
        tool=call.name,
        args=arguments,
        title=_one_line(access.title),
        kind=access.kind,
        uris=list(dict.fromkeys(p.as_uri() for p in (*access.reads, *access.writes))) or None,
    )


def _failing_with(error: Exception) -> Plan:
    async def fail(answer: Answer) -> ToolResult:
        raise error

    return Plan(fail)


def _refuse_if_denied(answer: Answer) -> None:
    if answer.decision == "deny":
        raise Denied(_with_reason("The user denied this call.", answer))


def _with_reason(message: str, answer: Answer) -> str:
    return f"{message} Reason: {answer.reason}" if answer.reason else message


def _one_line(title: str) -> str:
    line = "".join(c if c.isprintable() else " " for c in title[: MAX_TITLE_CHARS + 1])
    return clip(line, MAX_TITLE_CHARS)
