"""One ACP session: an agent, seen through a daemon session with that session's folders."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress

from agentls.acp.choices import FIRST_PROFILE, MODE, MODEL, Choices
from agentls.acp.commands import TURN_COMMANDS, Commands, available, command_in
from agentls.acp.files import ClientFiles
from agentls.acp.peer import Peer, request_error
from agentls.acp.permissions import Permissions
from agentls.acp.roots import Roots
from agentls.acp.transcript import Transcript
from agentls.daemon.open_session import OpenSession
from agentls.workspace.views.buffers import Buffers
from agentls_protocol import agents, methods
from agentls_protocol.approvals import ApprovalQuery
from agentls_protocol.content import Block
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Json, WorkspaceRef

MAX_REPLAYED_TURNS = 1000
_STOP_REASONS = {"completed": "end_turn", "cancelled": "cancelled", "limited": "max_turn_requests"}


class Conversation:
    choices: Choices

    def __init__(
        self, peer: Peer, session: OpenSession, buffers: Buffers, agent_id: str, roots: Roots
    ) -> None:
        self.session, self.agent_id, self.roots = session, agent_id, roots
        self._peer = peer
        self._commands = Commands()
        self._transcript = Transcript(peer, agent_id, roots)
        self._permissions = Permissions(peer, session, agent_id, roots, self._transcript)
        self._files = ClientFiles(peer, buffers, agent_id, roots)
        self._title: str | None = None
        """None until the agent has been read."""
        self._is_asked = False
        """The latest turn is one that this client started, or found under way when it came."""
        self._work: asyncio.Task[Json] | None = None
        self._offering: asyncio.Task[None] | None = None
        self._has_turn = self._cancelled = False

    async def attach(self, *, replay: bool, after: int | None) -> None:
        """Follow the agent: from its first turn, from an event, or else from now."""
        call, agent_id = self.session.call, self.agent_id
        turns = MAX_REPLAYED_TURNS if replay else 1
        past = await call(
            methods.AGENT_SNAPSHOT, agents.SnapshotParams(agent_id=agent_id, turns=turns)
        )
        profiles = await call(methods.PROFILE_LIST, WorkspaceRef())
        self.choices = Choices(profiles, past.agent, past.options.model or past.agent.model)
        self._title = past.agent.name
        if replay:
            await self._replay(past)
        after = past.seq if after is None else after
        await call(methods.AGENT_SUBSCRIBE, agents.SubscribeParams(agent_id=agent_id, after=after))

    async def greet(self, *, is_new: bool) -> None:
        """Follows the reply that opens the session, as clients drop what comes before it."""
        self._offering = asyncio.create_task(self._offer_commands())
        trust = self.session.configuration(self.roots.real[0]).trust
        if trust.state in ("untrusted", "changed"):
            self._transcript.notice(
                "warning", "This project's settings are not in use until you run `agentls trust`."
            )
        if not is_new:
            with suppress(AgentlsError):  # Only an agent with a board has tasks.
                board = await self.session.dispatch("task/list", {"agentId": self.agent_id})
                if board and board["tasks"]:
                    self._transcript.plan(board["tasks"])
            await self._adopt_turn()

    async def prompt(self, blocks: list[Block]) -> Json:
        if self._work:
            raise AgentlsError("agent_busy", "This session's last prompt is still running.")
        self._has_turn = self._cancelled = False
        try:
            with self._files.in_use():
                self._work = asyncio.create_task(self._obey(blocks))
                return await self._work
        except (asyncio.CancelledError, AgentlsError):
            this_request = asyncio.current_task()
            if not self._cancelled or (this_request and this_request.cancelling()):
                raise
            return {"stopReason": "cancelled"}
        finally:
            self._work, self._transcript.knows_prompt = None, False

    async def cancel(self) -> None:
        self._cancelled = True
        if self._work and not self._has_turn:
            self._work.cancel()
        await self.session.call(methods.AGENT_CANCEL, agents.CancelParams(agent_id=self.agent_id))

    async def choose(self, key: str, value: str) -> None:
        if key == MODE:
            await self._choose_mode(value)
        elif key == MODEL:
            options = agents.Options(model=value)
            params = agents.ConfigureParams(agent_id=self.agent_id, options=options)
            await self.session.call(methods.AGENT_CONFIGURE, params)
            self.choices.model = value
        else:
            raise AgentlsError("invalid_params", f"The options are `{MODE}` and `{MODEL}`.")

    async def _choose_mode(self, chosen: str) -> None:
        """A profile gets its own mode, or else `ask`. `auto` and `plan` need one that writes."""
        mode = self.choices.as_mode(chosen)
        if not mode:
            await self.session.switch_profile(self.agent_id, chosen)
            profile = self.session.configuration(self.roots.real[0]).profiles.get(chosen)
            mode = (profile and profile.mode) or "ask"
        elif self.choices.agent.policy == "read_only":
            await self.session.switch_profile(self.agent_id, FIRST_PROFILE)
        params = agents.ConfigureParams(agent_id=self.agent_id, options=agents.Options(mode=mode))
        await self.session.call(methods.AGENT_CONFIGURE, params)

    async def close(self) -> None:
        """Its turn goes on, unless the process is standalone."""
        if self._offering:
            self._offering.cancel()
        self.session.leave()
        self._permissions.close()
        self._transcript.close()
        await self.session.close()

    async def finish(self) -> None:
        """Cancel the turn, and let its prompt be answered."""
        work = self._work
        await self.cancel()
        if work:
            await asyncio.wait([work])

    def hear(self, method: str, params: Json) -> None:
        if method == "agent/event":
            self._transcript.draw(params)
            if params["type"].startswith(("turn.", "approval.")):
                self._react(params)
        elif method == "agent/changed" and params["agent"]["agentId"] == self.agent_id:
            self._show_agent(params["agent"])
        elif method == "profile/changed" and self._offering:
            self._offering.cancel()
            self._offering = asyncio.create_task(self._offer_commands())
        elif method == "message":
            self._transcript.notice(params["level"], params["message"])

    async def _offer_commands(self) -> None:
        """Beside other work, since an MCP server may be slow to list its prompts."""
        with suppress(AgentlsError):  # The agent was deleted.
            commands = await available(self.session, self.agent_id)
            self._transcript.update("available_commands_update", {"availableCommands": commands})

    def _react(self, event: Json) -> None:
        match event["type"]:
            case "turn.started" if event["agentId"] == self.agent_id:
                self._is_asked = self._has_turn = self._work is not None
            case "approval.requested" if self._is_asked:
                self._permissions.offer(event)
            case "approval.resolved":
                self._permissions.withdraw(event["approvalId"])

    def _show_agent(self, agent: Json) -> None:
        if self._title is None:
            return
        if agent["name"] != self._title:
            self._title = agent["name"]
            self._transcript.update("session_info_update", {"title": self._title})
        shown, self.choices.agent = self.choices.mode, agents.AgentInfo.model_validate(agent)
        if (mode := self.choices.mode) != shown:
            options = self.choices.options()
            self._transcript.update("current_mode_update", {"currentModeId": mode})
            self._transcript.update("config_option_update", {"configOptions": options})

    async def _replay(self, past: agents.Snapshot) -> None:
        if past.earlier_turns:
            self._transcript.say(f"({past.earlier_turns} earlier turns are not shown.)")
        self._transcript.replaying = True
        for number, event in enumerate(past.events):
            self._transcript.draw(event)
            await self._peer.connection.drained()
            if number % 100 == 99:
                await asyncio.sleep(0)
        self._transcript.replaying = False

    async def _adopt_turn(self) -> None:
        """ACP clients can answer only when asked, so ask what the turn is waiting for."""
        self._is_asked = True
        query = ApprovalQuery(agent_id=self.agent_id)
        for approval in (await self.session.call(methods.APPROVAL_LIST, query)).approvals:
            self._permissions.offer(approval.to_json())

    async def _obey(self, blocks: list[Block]) -> Json:
        command = command_in(blocks)
        if command is None:
            self._transcript.knows_prompt = True
            params = agents.PromptParams(agent_id=self.agent_id, content=blocks)
            return await self._run_turn(self.session.call(methods.AGENT_PROMPT, params))
        if method := TURN_COMMANDS.get(command):
            await self._adopt_turn()
            self._transcript.knows_prompt = True
            resume = agents.ResumeParams(agent_id=self.agent_id)
            return await self._run_turn(self.session.call(method, resume))
        self._transcript.say(await self._commands.run(command, self.session, self.agent_id))
        return {"stopReason": "end_turn"}

    async def _with_team(self, result: agents.TurnResult) -> agents.TurnResult:
        """ACP can show and cancel work only during a prompt, so that lasts until all are idle."""
        if result.status != "completed" or not self.session.team_at_work(self.agent_id):
            return result
        everyone = agents.WaitParams(agent_id=self.agent_id, team=True)
        await self.session.call(methods.AGENT_WAIT, everyone)
        last = agents.ResumeParams(agent_id=self.agent_id)
        return await self.session.call(methods.AGENT_RESUME, last)

    async def _run_turn(self, turn: Coroutine[None, None, agents.TurnResult]) -> Json:
        try:
            result = await self._with_team(await turn)
        except AgentlsError as error:
            if error.kind != "agent_busy":
                raise
            message = "An earlier turn has not ended. Send /resume to follow it, and to cancel it."
            raise AgentlsError(error.kind, message) from None
        status = "cancelled" if self._cancelled else result.status
        reason = result.error.reason if result.error and status != "cancelled" else None
        if result.error and status == "failed" and not reason:
            raise request_error(result.error.kind, result.error.message)
        if result.error and status in ("limited", "failed"):
            self._transcript.notice("warning", result.error.message)
        usage = {
            "totalTokens": result.usage.tokens,
            "inputTokens": result.usage.input_tokens,
            "outputTokens": result.usage.output_tokens,
            "cachedReadTokens": result.usage.cache_read_tokens,
            "cachedWriteTokens": result.usage.cache_write_tokens,
        }
        return {"stopReason": reason or _STOP_REASONS[status], "usage": usage}
