"""Resolves each `Step` of one turn."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from agentls.models.names import parse_name
from agentls.policy.access import Access
from agentls.supervisor.agent import Agent
from agentls.supervisor.host import Host
from agentls.supervisor.modes import mode_of
from agentls.supervisor.setups import Setups
from agentls.tools.base import ToolError
from agentls.turn.client import Client
from agentls.turn.extension import TurnExtension
from agentls.turn.guides.gathering import Found
from agentls.turn.guides.guides import Guides
from agentls.turn.step import Kit, Reader, Setup, Step
from agentls.turn.toolbox import Toolbox
from agentls.turn.turn import Turn
from agentls_protocol.wire import Json, Mode


@dataclass
class TurnSteps:
    _setups: Setups
    _toolbox: Toolbox
    _guides: Guides
    _host: Host
    _extensions: Sequence[TurnExtension]
    _agent: Agent
    _turn: Turn
    _revision: list[object] | None = field(default=None, init=False)
    _step: Step | None = field(default=None, init=False)

    async def setup(self) -> Setup:
        turn, conversation = self._turn, self._agent.conversation
        hello = (turn.client or await self._wait_for_client()).hello
        while self._revision != (revision := self._revisions()):
            earlier = turn.setup if turn.prepared else None
            setup = await self._setups.make(
                self._agent, hello, turn.id, turn.record.options, earlier
            )
            if revision == self._revisions():
                setup = replace(setup, live=self._agent.live)
                resolved = setup.profile.name, setup.policy.standing_preset, setup.model_name
                conversation.note_resolved(*resolved, setup.limits.agent)
                conversation.note_mode(mode_of(self._agent, None, setup.profile, setup.config))
                checks = [partial(one.check_limits, turn) for one in self._extensions]
                recaps = [partial(one.recap, turn) for one in self._extensions]
                turn.prepare(replace(setup, further_limits=checks, recaps=recaps))
                self._revision, self._step = revision, None
        return turn.setup

    async def next(self) -> Step:
        await self.setup()
        model = await self._turn.model()
        kit = await self.kit(model.name)
        self._step = Step(
            **vars(kit),
            model=model,
            guides=self._guides,
            before_call=self._before_call,
            after_call=self._after_call,
            latest=self.setup,
            switch_mode=self._switch_mode,
        )
        return self._step

    async def kit(self, model_name: str) -> Kit:
        turn, toolbox = self._turn, self._toolbox
        setup = turn.setup
        name = parse_name(model_name, setup.config.settings)
        reader = Reader(f"{name.provider}:{name.model}", name.embedded)
        tools = await toolbox.gather(turn, self._call_client)
        return Kit(
            **vars(setup),
            reader=reader,
            tools=tools,
            listed_tools=toolbox.listed(turn, tools, reader),
            withheld_tools=toolbox.withheld(tools),
            instructions=[one.instructions(turn, tools) for one in self._extensions],
            standing_guides=await self._standing_guides(setup),
        )

    async def current(self) -> Step:
        await self.setup()
        return self._step or await self.next()

    async def _switch_mode(self, mode: Mode) -> None:
        *_, root = self._agent.lineage
        async with root.claimed() as conversation:
            await conversation.switch_mode(mode)

    def _revisions(self) -> list[object]:
        """Its ancestors' too, since their modes and profiles bind it."""
        return [self._agent.live, *(agent.conversation.revision for agent in self._agent.lineage)]

    async def _wait_for_client(self) -> Client:
        turn = self._turn
        turn.needs_client = True
        with turn.paused():
            try:
                turn.client = await self._host.next_client(self._agent.workspace)
            finally:
                turn.needs_client = False
        return turn.client

    async def _standing_guides(self, setup: Setup) -> Found:
        """Read once for each setup, not for each request."""
        if self._step:
            return self._step.standing_guides
        found = await self._guides.at_start(setup.files, setup.config, setup.policy)
        for warning in found.warnings:
            self._agent.conversation.warn(warning)
        return found

    def _before_call(self, access: Access) -> None:
        for extension in self._extensions:
            extension.before_call(self._turn, access)

    async def _after_call(self, access: Access) -> list[str]:
        notes = [await one.after_call(self._turn, access) for one in self._extensions]
        return [note for note in notes if note]

    async def _call_client(self, params: Json) -> Json:
        if not (client := self._host.provider(self._agent.id)):
            raise ToolError("The client that runs this tool is not connected.")
        return await client.request("tool/call", params)
