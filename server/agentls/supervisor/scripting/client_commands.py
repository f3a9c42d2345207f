"""Runs a client's own command in an agent's sandbox, between its turns."""

import asyncio
from dataclasses import dataclass

from agentls.conversation.records import new_id
from agentls.policy.access import Access
from agentls.supervisor.agent import Agent
from agentls.supervisor.setups import Setups
from agentls.system.display import clip
from agentls.tools.base import Denied, ToolContext, ToolError
from agentls.tools.shell.jobs import Jobs
from agentls.tools.shell.run_command import RunCommand, RunCommandArgs
from agentls.tools.truncate import truncate
from agentls.turn.client import Hello
from agentls.turn.step import Setup
from agentls.workspace.disk.paths import FileError
from agentls_protocol.errors import AgentlsError
from agentls_protocol.jobs import ExecParams, Executed

_NOBODY = "Nobody can be asked outside a turn."


@dataclass
class ClientCommands:
    _setups: Setups
    _jobs: Jobs

    async def run(self, agent: Agent, params: ExecParams, hello: Hello) -> Executed:
        async with agent.controlled():
            agent.require_idle()
            agent.errand = errand = asyncio.create_task(self._run(agent, params, hello))
            try:
                await asyncio.wait([errand])
            finally:
                errand.cancel()
                await asyncio.wait([errand])
                agent.errand = None
        if errand.cancelled():
            raise AgentlsError("request_cancelled", "The command was cancelled.")
        return errand.result()

    async def _run(self, agent: Agent, params: ExecParams, hello: Hello) -> Executed:
        conversation, turn_id, tool = agent.conversation, new_id("turn"), RunCommand(self._jobs)
        setup = await self._setups.make(agent, hello, turn_id)
        context = _context(agent, turn_id, setup)
        args = RunCommandArgs(command=params.command, timeout=params.timeout)
        try:
            await context.permit(access := await tool.access(args, context))
            await conversation.commit(*conversation.stand_in_turn(turn_id, clip(access.title, 200)))
            result = await tool.run(args, context)
        except Denied as denial:
            raise AgentlsError("denied", str(denial)) from None
        except (ToolError, FileError) as error:
            raise AgentlsError("invalid_params", str(error)) from None
        output = truncate(await setup.mask.result(tool.name, result.text))
        return Executed(succeeded=not result.is_error, output=output)


def _context(agent: Agent, turn_id: str, setup: Setup) -> ToolContext:
    grants = agent.conversation.approvals.grants

    async def permit(access: Access) -> None:
        """The client's wish stands for the yes that the mode `ask` wants, and for no other."""
        verdict = await setup.policy.judge(access, await grants())
        if verdict.action == "deny":
            raise Denied(verdict.reason)
        if verdict.action == "ask" and not verdict.by_mode:
            raise Denied(f"{verdict.reason} {_NOBODY}")

    return ToolContext(
        agent_id=agent.id,
        turn_id=turn_id,
        call_id=new_id("call"),
        files=setup.files,
        mask=setup.mask,
        policy=setup.policy,
        config=setup.config,
        env=setup.hello.env,
        output=lambda _: None,
        set_step=lambda _: None,
        permit=permit,
        notify=agent.conversation.warn,
        grants=grants,
        ask=_nobody,
    )


async def _nobody(question: str, options: list[str]) -> str:
    raise Denied(_NOBODY)
