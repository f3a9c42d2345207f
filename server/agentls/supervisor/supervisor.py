"""Starts, resumes, retries and cancels turns. Nothing else does."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from agentls.conversation.change import Aside, Part
from agentls.conversation.prompt import Prompt
from agentls.conversation.records import Origin, TurnRecord, new_id
from agentls.supervisor.agent import Agent
from agentls.supervisor.extension import SupervisorExtension
from agentls.supervisor.host import Host
from agentls.supervisor.registry import Registry
from agentls.supervisor.runs import Runs
from agentls.system.tasks import Tasks
from agentls.tools.schemas import check_schema
from agentls.tools.shell.jobs import Jobs
from agentls.turn.client import Client
from agentls.turn.hooking import has_hook
from agentls.turn.limits import check_price, origin_of
from agentls.turn.prompt.compaction import halve
from agentls.turn.prompt.content import plain_prompt, read_prompt
from agentls.turn.step import Setup, Steps
from agentls.turn.turn import Turn
from agentls_protocol.agents import Options, TurnResult
from agentls_protocol.content import Content
from agentls_protocol.control import Compacted
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import TurnResumed
from agentls_protocol.wire import Json

_BUSY = "Add to its turn with agent/steer or agent/followUp, or cancel it."
_GO_ON = "Go on from where you stopped."


@dataclass
class Supervisor:
    _registry: Registry
    _runs: Runs
    _steps_of: Callable[[Agent, Turn], Steps]
    _host: Host
    _jobs: Jobs
    _tasks: Tasks
    _extensions: Sequence[SupervisorExtension]

    async def start(
        self,
        agent: Agent,
        content: Content,
        starter: Client | None,
        *,
        client: Client | None = None,
        read: Callable[[Content, Setup], Awaitable[Prompt]] = read_prompt,
        options: Options | None = None,
        output_schema: Json | None = None,
        trigger: str | None = None,
        cause: Turn | None = None,
        origin: Origin | None = None,
        turn_id: str | None = None,
        parts: Sequence[Part] = (),
    ) -> Turn:
        """Returns once the prompt is stored, together with `parts`.

        With no `starter`, nobody is prompted, and `client` supplies the environment. A turn takes
        its client, trigger and budgets from its `cause`, the turn of another agent, and is undone
        with it. An `origin` stands in for a cause that may have ended.
        """
        async with agent.controlled():
            if output_schema is not None:
                await asyncio.to_thread(check_schema, output_schema, "outputSchema")
            await self._make_way(agent)
            origin = origin_of(cause) if cause else origin
            record = TurnRecord(
                turn_id=turn_id or new_id("turn"),
                base=agent.progress.head,
                options=options,
                output_schema=output_schema,
                trigger=trigger or (origin.trigger if origin else None),
                background=origin.background if origin else starter is None,
                cause=origin.turn_id if origin else None,
                budgets=origin.budgets if origin else [],
                tool_lists=origin.tool_lists if origin else [],
            )
            if cause:
                starter, client = cause.starter, cause.client
            turn, steps = self._new_turn(agent, record, starter, client)
            if isinstance(content, str) and not turn.client:
                prompt = plain_prompt(content)
            else:
                prompt = await read(content, await steps.setup())
                await check_price(turn)
            await self._begin(agent, turn, steps, prompt, parts)
            return turn

    async def start_overdue(self, agent: Agent, starter: Client) -> None:
        """A message that missed its turn, because one was being edited, gets a turn of its own."""
        if agent.turn:
            return
        async with agent.controlled() as conversation:
            queue = conversation.queue
            item = queue.next("steer", "follow_up")
            if agent.progress.open_turn or not (item and item.overdue):
                return
            turn, steps = self._new_turn(agent, _plain_record(agent), starter)
            await steps.setup()
            if item is queue.next(item.kind):
                await self._begin(agent, turn, steps, item.prompt, queue.take_out([item]))

    async def retry(self, agent: Agent, starter: Client) -> Turn:
        """A new turn that goes on from one that failed, was limited or was cancelled."""
        async with agent.controlled() as conversation:
            await self._make_way(agent)
            last = agent.progress.turn
            refused = last and last.prompt is not None and agent.progress.head == last.base
            if not last or not last.result or last.result.status == "completed" or refused:
                message = "There is no unfinished turn to go on from. Prompt it."
                raise AgentlsError("conflict", message)
            record = _plain_record(agent)
            record.options, record.output_schema = last.options, last.output_schema
            record.opened = last.opened
            turn, steps = self._new_turn(agent, record, starter)
            await steps.setup()
            await check_price(turn)
            entry = conversation.history.last
            # If the turn failed on a message that it gave back, that is what a retry sends.
            gave_back = last.result.status == "failed" and conversation.queue.waiting()
            urged = entry and entry.kind == "response" and not gave_back
            await self._begin(agent, turn, steps, None, [Aside(_GO_ON, turn.id)] if urged else [])
            return turn

    async def resume(self, agent: Agent, client: Client | None) -> Turn | TurnResult:
        """The running turn, or the interrupted one set going again, or else the last result."""
        async with agent.controlled() as conversation:
            for running in agent.family_turns.values():
                if client and (not running.starter or running.starter.gone):
                    running.hand_to(client)
            if agent.turn:
                return agent.turn
            if not (record := agent.progress.turn):
                raise AgentlsError("not_found", f"The agent {agent.id} has no turn to resume.")
            if record.result:
                return record.result
            turn, steps = self._new_turn(agent, record, client)
            if turn.client:
                await steps.setup()  # A client that lacks a model must not end the turn.
            resumed = conversation.commit(TurnResumed(turn_id=turn.id))
            await self._runs.launch(agent, turn, steps, resumed)
            for extension in self._extensions:
                extension.resumed(agent, turn)
            return turn

    async def compact(self, agent: Agent, client: Client) -> Compacted:
        async def summarise() -> None:
            # Never stored or launched: it only lends its model and its hooks.
            turn, steps = self._new_turn(agent, _plain_record(agent), client)
            await steps.setup()
            await halve(turn)

        async with agent.controlled() as conversation:
            agent.require_no_talk()
            agent.require_idle("It compacts by itself when it needs to.")
            before = conversation.history.tokens
            agent.errand = asyncio.create_task(summarise())
            try:
                await agent.errand
            finally:
                agent.errand = None
            return Compacted(tokens_before=before, tokens_after=conversation.history.tokens)

    async def cancel(self, agent: Agent, *, graceful: bool = False) -> None:
        """The agent and all its descendants. Unless `graceful`, returns once they have ended."""
        for extension in self._extensions:
            await extension.cancelling(agent)
        # All at once first, so that none reacts to the end of another.
        for turn in agent.family_turns.values():
            turn.stop(graceful=graceful)
        members, done = [agent.id], set[str]()
        while members:
            for member in members:
                await self._cancel_one(await self._registry.get(member), graceful)
            done.update(members)
            members = [one for one in await self._registry.family_ids(agent) if one not in done]

    async def cancel_all(self, starter: Client | None = None) -> None:
        """All that is at work, or only what one client has started."""
        tended = [agent for agent in self.tended() if starter in (None, agent.starter)]
        turns = [
            turn for turn in self._registry.running.values() if starter in (None, turn.starter)
        ]
        others = [one for one in map(self._registry.of, turns) if not set(one.lineage) & {*tended}]
        await asyncio.gather(*map(self.cancel, [*tended, *others]), return_exceptions=True)

    def tended(self) -> list[Agent]:
        """The agents whose families may get further turns without a prompt."""
        return [agent for extension in self._extensions for agent in extension.tended()]

    def family_at_work(self, agent: Agent) -> bool:
        """It or a descendant is in a turn, or is about to be."""
        return bool(agent.family_turns) or any(one.busy(agent) for one in self._extensions)

    async def aclose(self) -> None:
        """Turns that still run stay open in the store, for the next process to resume."""
        for extension in self._extensions:
            await extension.aclose()
        turns = list(self._registry.running.values())
        for turn in turns:
            turn.interrupt()
        await asyncio.gather(*(turn.over.wait() for turn in turns))

    def _new_turn(
        self, agent: Agent, record: TurnRecord, starter: Client | None, client: Client | None = None
    ) -> tuple[Turn, Steps]:
        client = client or starter or self._host.latest_client(agent.workspace)
        turn = Turn(agent.conversation, record, starter, client)
        return turn, self._steps_of(agent, turn)

    async def _begin(
        self, agent: Agent, turn: Turn, steps: Steps, prompt: Prompt | None, parts: Sequence[Part]
    ) -> None:
        if self._tasks.closing:
            raise AgentlsError("disconnected", "The daemon is stopping.")
        turn.record.gated = bool(prompt) and (not turn.prepared or has_hook(turn, "before_turn"))
        model = turn.setup.model_name if turn.prepared else ""
        start = agent.conversation.begin_turn(turn.record, prompt, model, *parts)
        await self._runs.launch(agent, turn, steps, start)

    async def _make_way(self, agent: Agent) -> None:
        agent.require_idle(_BUSY, interrupted_too=False)
        if agent.progress.open_turn:
            await self._runs.abandon(agent, "A new turn began.")

    async def _cancel_one(self, agent: Agent, graceful: bool) -> None:
        if agent.errand and not graceful:
            agent.errand.cancel()
        async with agent.controlled():
            if turn := agent.turn:
                turn.stop(graceful=graceful)
            elif agent.progress.open_turn:
                await self._runs.abandon(agent, "It was cancelled.")
        if not graceful:
            await self._jobs.stop_all(agent.id)
            if turn:
                await turn.over.wait()


def _plain_record(agent: Agent) -> TurnRecord:
    return TurnRecord(turn_id=new_id("turn"), base=agent.progress.head)
