"""A handle on one stored agent."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from pydantic import TypeAdapter, ValidationError

from agentls_client.caller import Caller
from agentls_client.talk import Talk
from agentls_client.team import Team
from agentls_client.tools import as_result
from agentls_client.turn import Turn
from agentls_protocol import agents, changes, control, methods
from agentls_protocol.approvals import Approval, ApprovalQuery
from agentls_protocol.content import Content
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import Event
from agentls_protocol.extensions import ToolRespondParams
from agentls_protocol.findings import Finding, FindingQuery
from agentls_protocol.jobs import Executed, Job
from agentls_protocol.methods import Method
from agentls_protocol.talk import StartTalkParams
from agentls_protocol.usage import AddUsageParams, Spending, UsageQuery, UsageReport
from agentls_protocol.wire import Json, Mode, Wire, explain

R = TypeVar("R", bound=Wire)
T = TypeVar("T")


@dataclass(frozen=True)
class Agent:
    client: Caller = field(repr=False)
    id: str

    async def call(self, method: Method[Any, R], **fields: Any) -> R:
        """Any request that takes an `agent_id`, with its other fields by their Python names."""
        return await self.client.call(method, method.params(agent_id=self.id, **fields))

    # Turns

    def prompt(
        self,
        content: Content,
        *,
        options: agents.Options | None = None,
        output_schema: Json | None = None,
        team: bool = False,
        turn_id: str | None = None,
    ) -> Turn:
        """Start a turn. A failed turn is a result, not an exception.

        With `team` it lasts until the descendants are idle too, and gives this agent's last result.
        With `turn_id` it is safe to call again, which gives the same turn.
        """
        params = agents.PromptParams(
            agent_id=self.id,
            content=content,
            options=options,
            output_schema=output_schema,
            turn_id=turn_id,
        )
        return Turn(self.client, methods.AGENT_PROMPT, params, team)

    async def ask(
        self, content: Content, output: type[T], *, options: agents.Options | None = None
    ) -> T:
        """Run a turn for an instance of `output`. Raises unless the turn completes with one."""
        adapter = TypeAdapter(output)
        schema = None if output is str else adapter.json_schema()
        result = await self.prompt(content, options=options, output_schema=schema)
        if result.error:
            raise AgentlsError(result.error.kind, result.error.message)
        if result.status != "completed":
            raise AgentlsError("request_cancelled", f"The turn was {result.status}.")
        try:
            return adapter.validate_python(result.text if schema is None else result.output)
        except ValidationError as error:
            raise AgentlsError("invalid_output", explain(error)) from error

    def resume(self, *, team: bool = False) -> Turn:
        """Continue an interrupted turn, join a running one, or get the last result."""
        return Turn(self.client, methods.AGENT_RESUME, agents.ResumeParams(agent_id=self.id), team)

    def retry(self, *, team: bool = False) -> Turn:
        """Go on from a turn that failed, was cancelled or met a limit."""
        return Turn(self.client, methods.AGENT_RETRY, agents.ResumeParams(agent_id=self.id), team)

    async def events(
        self, after: int | None = None, *, until_idle: bool = False
    ) -> AsyncIterator[Event]:
        """Its events after this `seq` (by default, from now) and its descendants'.

        They end only with `until_idle`, once the agent and its descendants are idle.
        """
        start = await self.client.last_seq(self.id) if after is None else after
        stream = self.client.stream(self.id, start)
        stream.fall_behind()
        await self.descendants()

        async def finish() -> None:
            try:
                await self.wait(team=True)
                stream.finish()
            except AgentlsError as error:
                stream.finish(error)

        finishing = self.client.spawn(finish()) if until_idle else None
        try:
            async for event in stream:
                yield event
        finally:
            if finishing:
                finishing.cancel()

    def talk(self, model: str | None = None, *, paced: bool = True) -> Talk:
        """A live conversation. Pass `paced=False` unless you play its audio in real time."""
        return Talk(self.client, StartTalkParams(agent_id=self.id, model=model, paced=paced))

    async def cancel(self, *, graceful: bool = False) -> None:
        await self.call(methods.AGENT_CANCEL, graceful=graceful)

    async def wait(self, *, team: bool = False, timeout: float | None = None) -> agents.AgentInfo:
        """Until it is idle; with `team`, its descendants too."""
        params = agents.WaitParams(agent_id=self.id, team=team, timeout=timeout)
        return await self.client.call(methods.AGENT_WAIT, params, repeat=True)

    # Queues

    async def steer(self, content: Content) -> control.Queued:
        return await self.call(methods.AGENT_STEER, content=content)

    async def follow_up(self, content: Content) -> control.Queued:
        return await self.call(methods.AGENT_FOLLOW_UP, content=content)

    async def queue(self) -> list[control.Queued]:
        return (await self.call(methods.QUEUE_LIST)).items

    async def edit_queued(self, item_id: str, content: Content) -> None:
        await self.call(methods.QUEUE_EDIT, item_id=item_id, content=content)

    async def hold_queued(self, item_id: str) -> control.Composed:
        """No turn takes it until it is edited or released."""
        return await self.call(methods.QUEUE_HOLD, item_id=item_id)

    async def release_queued(self, item_id: str) -> None:
        await self.call(methods.QUEUE_RELEASE, item_id=item_id)

    async def take_queued(self) -> list[control.Composed]:
        return (await self.call(methods.QUEUE_TAKE)).messages

    async def recall(self, turn_id: str) -> control.Composed:
        return await self.call(methods.AGENT_RECALL, turn_id=turn_id)

    async def remove_queued(self, item_id: str) -> None:
        await self.call(methods.QUEUE_REMOVE, item_id=item_id)

    # What waits for an answer

    async def approvals(self) -> list[Approval]:
        query = ApprovalQuery(agent_id=self.id)
        return (await self.client.call(methods.APPROVAL_LIST, query)).approvals

    async def deferred(self) -> list[Approval]:
        query = ApprovalQuery(agent_id=self.id)
        return (await self.client.call(methods.TOOL_LIST_DEFERRED, query)).approvals

    async def respond(self, call_id: str, result: object) -> None:
        """Give a deferred call its result: anything that a tool could return."""
        params = ToolRespondParams(agent_id=self.id, call_id=call_id, **dict(as_result(result)))
        await self.client.call(methods.TOOL_RESPOND, params)

    # Files

    async def undo(
        self,
        turn_id: str | None = None,
        *,
        preview: bool = False,
        include: Sequence[str] | None = None,
        skip: bool = False,
    ) -> changes.UndoResult:
        """`include` names `unclear` files to revert too. `skip` gives up on the conflicts."""
        return await self.call(
            methods.AGENT_UNDO, turn_id=turn_id, preview=preview, include=include, skip=skip
        )

    async def redo(
        self, turn_id: str | None = None, *, preview: bool = False, skip: bool = False
    ) -> changes.UndoResult:
        return await self.call(methods.AGENT_REDO, turn_id=turn_id, preview=preview, skip=skip)

    async def diff(
        self,
        turn_id: str | None = None,
        *,
        paths: list[str] | None = None,
        with_kept: bool = False,
        brief: bool = False,
    ) -> changes.NetChange:
        """What one turn did to files, or what of all turns is in them and waits for review."""
        return await self.call(
            methods.AGENT_DIFF, turn_id=turn_id, paths=paths, with_kept=with_kept, brief=brief
        )

    async def keep(
        self, revision: str, *, hunks: list[int] | None = None, paths: list[str] | None = None
    ) -> changes.Reviewed:
        """Mark these parts of that `diff` as reviewed; all of it by default."""
        return await self.call(methods.AGENT_KEEP, revision=revision, hunks=hunks, paths=paths)

    async def revert(
        self,
        revision: str,
        *,
        hunks: list[int] | None = None,
        paths: list[str] | None = None,
        with_kept: bool = False,
    ) -> changes.Reviewed:
        """Take these parts of that `diff` out of the files; all of it by default."""
        return await self.call(
            methods.AGENT_REVERT, revision=revision, hunks=hunks, paths=paths, with_kept=with_kept
        )

    async def take_back(self, decision_id: int | None = None) -> changes.Reviewed:
        """The latest keep or revert by default."""
        return await self.call(methods.AGENT_TAKE_BACK, decision_id=decision_id)

    async def draft_diff(self, *, peek: bool = False) -> changes.DraftDiff:
        """Unless `peek`, hunk numbers without a revision count in this diff from now on."""
        return await self.call(methods.DRAFT_DIFF, peek=peek)

    async def merge_draft(
        self,
        hunks: Sequence[int] | None = None,
        *,
        revision: str | None = None,
        amended: dict[str, str] | None = None,
        reason: str | None = None,
    ) -> changes.MergeDraftResult:
        """Raises `conflict` if the draft is no longer the one that was reviewed."""
        return await self.call(
            methods.DRAFT_MERGE, hunks=hunks, revision=revision, amended=amended, reason=reason
        )

    async def draft_conflicts(self) -> changes.DraftDiff:
        return await self.call(methods.DRAFT_CONFLICTS)

    async def resolve_draft(
        self,
        revision: str,
        hunks: Sequence[int] | None = None,
        *,
        amended: dict[str, str] | None = None,
    ) -> changes.MergeDraftResult:
        """Take these hunks of `draft_conflicts`. For the others, the workspace's lines stay."""
        return await self.call(
            methods.DRAFT_RESOLVE, revision=revision, hunks=hunks, amended=amended
        )

    async def mark_conflicts(self) -> changes.MarkedConflicts:
        """Prompt the agent with the result's `prompt` to have it resolve them."""
        return await self.call(methods.DRAFT_MARK_CONFLICTS)

    async def discard_draft(self) -> None:
        await self.call(methods.DRAFT_DISCARD)

    async def exec(self, command: str, *, timeout: float = 120) -> Executed:
        """Run a command in its sandbox, between turns. `cancel` ends it."""
        return await self.call(methods.AGENT_EXEC, command=command, timeout=timeout)

    async def jobs(self) -> list[Job]:
        """Its running background commands and its descendants', with their servers' links."""
        return (await self.call(methods.JOB_LIST)).jobs

    async def stop_job(self, job: int) -> None:
        await self.call(methods.JOB_STOP, job=job)

    async def findings(self) -> list[Finding]:
        query = FindingQuery(agent_id=self.id)
        return (await self.client.call(methods.FINDING_LIST, query)).findings

    # History

    async def snapshot(self, turns: int = 50) -> agents.Snapshot:
        return await self.call(methods.AGENT_SNAPSHOT, turns=turns)

    async def history(self) -> control.History:
        """Every entry of every branch."""
        history = page = await self.call(methods.AGENT_HISTORY)
        while page.more:
            page = await self.call(methods.AGENT_HISTORY, after=page.entries[-1].entry_id)
            history = page.model_copy(update={"entries": history.entries + page.entries})
        return history

    async def rewind(self, entry_id: int, *, undo_files: bool = False) -> control.Rewound:
        return await self.call(methods.AGENT_REWIND, entry_id=entry_id, undo_files=undo_files)

    async def fork(self, entry_id: int | None = None, *, agent_id: str | None = None) -> "Agent":
        created = await self.call(methods.AGENT_FORK, entry_id=entry_id, new_agent_id=agent_id)
        return Agent(self.client, created.agent_id)

    async def export(self, format: Literal["json", "markdown"] = "json") -> str:
        return (await self.call(methods.AGENT_EXPORT, format=format)).text

    async def compact(self) -> control.Compacted:
        return await self.call(methods.AGENT_COMPACT)

    # Settings, state and usage

    async def info(self) -> agents.AgentInfo:
        return (await self.snapshot(1)).agent

    async def descendants(self) -> list[agents.AgentInfo]:
        """Its sub-agents and teammates, and theirs; each comes after its parent."""
        found: list[agents.AgentInfo] = []
        parents = [self.id]
        for parent_id in parents:
            params = agents.ListParams(parent_id=parent_id, limit=1000)
            for child in (await self.client.call(methods.AGENT_LIST, params, repeat=True)).agents:
                self.client.note_parent(child.agent_id, parent_id)
                parents.append(child.agent_id)
                found.append(child)
        return found

    async def configure(self, options: agents.Options) -> agents.Options:
        """From now on. A field that is given as None goes back to the profile's value."""
        return await self.call(methods.AGENT_CONFIGURE, options=options)

    async def set_mode(self, mode: Mode) -> None:
        """From the next call on, also during a turn."""
        await self.configure(agents.Options(mode=mode))

    async def allow_changes(self) -> None:
        """Move a `read_only` conversation on to `workspace_only`."""
        await self.call(methods.AGENT_CONFIGURE, policy="workspace_only")

    async def state(self) -> control.State:
        return await self.call(methods.STATE_GET)

    async def set_state(self, key: str, value: object, scope: control.StateScope = "agent") -> None:
        """None removes the key."""
        await self.call(methods.STATE_SET, key=key, value=value, scope=scope)

    async def usage(self, by: Literal["turn", "agent", "model", "day"] = "turn") -> UsageReport:
        return await self.client.call(methods.USAGE_REPORT, UsageQuery(agent_id=self.id, by=by))

    async def add_usage(self, spending: Spending) -> None:
        params = AddUsageParams(agent_id=self.id, **dict(spending))
        await self.client.call(methods.USAGE_ADD, params)

    async def rename(self, name: str) -> None:
        await self.call(methods.AGENT_RENAME, name=name)

    async def archive(self, archived: bool = True) -> None:
        await self.call(methods.AGENT_ARCHIVE, archived=archived)

    async def delete(self) -> None:
        await self.call(methods.AGENT_DELETE)

    @property
    def team(self) -> "Team[Agent]":
        return Team(self.client, self.id, Agent)
