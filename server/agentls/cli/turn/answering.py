"""Answers a turn's approvals: by `--yes`, by asking at the terminal, or else by refusing."""

import asyncio
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from agentls.cli.session import Session
from agentls.cli.terminal.dialogue import Dialogue, Person
from agentls.cli.terminal.text import one_line
from agentls.cli.terminal.transcript import Transcript
from agentls_protocol.approvals import Answer, Approval
from agentls_protocol.errors import AgentlsError

NOBODY = "Nobody is there to answer. Go on without it, and say what is left undone."


class Typing(Protocol):
    """Whatever else reads the keyboard."""

    def paused(self) -> AbstractAsyncContextManager[None]: ...


class Answering:
    def __init__(
        self,
        session: Session,
        main: str,
        keyboard: Person | None,
        transcript: Transcript,
        steering: Typing,
    ) -> None:
        self._session = session
        self._main = main
        self._keyboard = keyboard
        self._transcript = transcript
        self._steering = steering
        self._terminal = asyncio.Lock()
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self.refused = False
        """Something was refused for want of a person."""

    def begin(self, approval: Approval) -> None:
        if approval.kind == "deferred":
            how = f"agentls approvals answer {approval.approval_id} RESULT"
            self._session.err.say(f"{approval.tool} waits for its result: {how}")
        elif approval.approval_id not in self._tasks:
            self._tasks[approval.approval_id] = self._session.client.spawn(self._answer(approval))

    def end(self, approval_id: str) -> None:
        if task := self._tasks.pop(approval_id, None):
            task.cancel()

    async def close(self) -> None:
        tasks = list(self._tasks.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _answer(self, approval: Approval) -> None:
        answer = await self._decide(approval)
        try:
            await self._session.client.respond(approval.approval_id, answer)
        except AgentlsError as error:
            if error.kind not in ("already_answered", "unknown_approval"):
                # Left pending, it would hang the turn.
                self._session.err.warn(f"The answer was not taken: {error.message}")
                await self._session.client.respond(approval.approval_id, False)

    async def _decide(self, approval: Approval) -> Answer:
        ordinary = approval.kind == "approval" and not approval.needs_person
        if ordinary and self._session.args.yes:
            return Answer(decision="allow")
        named = approval.agent_id != self._main
        async with self._terminal:
            if self._keyboard is not None:
                self._transcript.saw_diff(approval.agent_id, approval.call_id, approval.diff)
                try:
                    if answer := await self._ask(self._keyboard, approval, named=named):
                        return answer
                except EOFError:
                    self._keyboard = None
        if approval.kind == "plan":  # It is the run's answer, so nothing is left undone.
            if not self._session.args.quiet:
                resume = f"agentls run --resume {approval.agent_id} --mode auto 'Go ahead'"
                self._session.err.say((f"To carry out the plan: {resume}", "dim"))
            return Answer(decision="deny")
        self.refused = True
        who = f"[{one_line(approval.agent_name, 40)}] " if named else ""
        hint = "--yes would allow it" if ordinary else "it needs a person at a terminal"
        self._session.err.warn(
            f"Refused, with nobody to ask: {who}{one_line(approval.title)} ({hint})"
        )
        return Answer(decision="deny", reason=NOBODY)

    async def _ask(self, keyboard: Person, approval: Approval, *, named: bool) -> Answer | None:
        async with self._steering.paused():
            with self._session.err.dialogue() as screen:
                return await Dialogue(screen, keyboard).decide(
                    approval, named=named, can_skip=False
                )
