"""Leave for a command's connections: from the policy, from a grant, or by asking."""

import asyncio
import time
from contextlib import suppress

from agentls.policy.access import Access
from agentls.policy.network import TOOL
from agentls.sandbox.proxy.addresses import Target
from agentls.sandbox.proxy.proxy import Proxy, Refused
from agentls.system.process import ProcessTree
from agentls.tools.base import Denied, ToolContext
from agentls.tools.shell.questions import Questions

MAX_QUESTIONS = 16
"""For one command."""
MAX_NOTES = 8
DRAIN_SECONDS = 1
NO_CALL_SECONDS = 10


class Hosts:
    """The keeper of one command's proxy."""

    def __init__(self, command: str, context: ToolContext, questions: Questions) -> None:
        self.proxy = Proxy(self, context.env)
        self._command = command
        self._context = context
        self._questions = questions
        self._asked: dict[str, asyncio.Task[None]] = {}
        self._notes: dict[str, str] = {}

    async def permit(self, target: Target, behind: str | None = None) -> None:
        host, context = target.host, self._context
        where = f"{host} (the address of {behind})" if behind else host
        title = f"Connect to {where} for: {self._command}"
        access = Access(TOOL, "command", title, command=self._command, host=host)
        verdict = await context.policy.judge(access, await context.grants())
        try:
            if verdict.action == "deny":
                raise Denied(verdict.reason)
            if verdict.action == "ask":
                await self._ask(host, access)
        except Denied as denial:
            message = f"The sandbox refused the connection to {where}. {denial}"
            self._note(host, message)
            raise Refused(message) from None
        self._notes.pop(host, None)

    def failed(self, target: Target, why: str) -> None:
        self._note(target.host, f"{target.host} is allowed, but could not be reached: {why}.")

    async def wait(self, tree: ProcessTree, timeout: float) -> int:
        """For the exit status, or a `TimeoutError`. A wait for the user's answer does not count."""
        while True:
            began = time.monotonic()
            with suppress(TimeoutError):
                return await asyncio.wait_for(tree.wait(), min(timeout, DRAIN_SECONDS))
            timeout -= time.monotonic() - began
            if questions := self._open_questions():
                await asyncio.wait(questions)
            elif timeout <= 0:
                raise TimeoutError

    async def finish(self, *, failed: bool) -> None:
        """The command has ended, but what it sent last may still be on its way."""
        await self.proxy.connections.drain(DRAIN_SECONDS)
        if late := {h: q for h, q in self._asked.items() if q in self._open_questions()}:
            await asyncio.wait(late.values())
            await self.proxy.connections.drain(DRAIN_SECONDS)
        for host, question in late.items():
            if failed and not question.cancelled() and not question.exception():
                self._note(host, f"{host} was allowed after the command had ended. Run it again.")

    def close(self) -> None:
        self.proxy.connections.close()
        for question in self._asked.values():
            question.cancel()

    def take_notes(self) -> list[str]:
        notes, self._notes = self._notes, {}
        return list(notes.values())

    async def _ask(self, host: str, access: Access) -> None:
        question = self._asked.get(host)
        if question is None or question.cancelled():
            if len(self._asked) >= MAX_QUESTIONS and question is None:
                raise Denied(f"One command may ask for {MAX_QUESTIONS} hosts.")
            question = self._asked[host] = self._questions.ask(self._context.agent_id, access)
            # Its connection may have gone by the time that it fails.
            question.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.wait([question], timeout=NO_CALL_SECONDS)
        if not self._questions.is_put(question):
            when = "You will be asked when its agent next runs a command or reads a job."
            self._context.notify(f"A job could not connect to {host}. {when}")
            raise Denied("The user could not be asked at the time.")
        await asyncio.wait([question])
        if question.cancelled():
            raise Denied("The question was withdrawn.")
        question.result()

    def _open_questions(self) -> list[asyncio.Task[None]]:
        return [q for q in self._asked.values() if not q.done() and self._questions.is_put(q)]

    def _note(self, host: str, text: str) -> None:
        if len(self._notes) < MAX_NOTES:
            self._notes[host] = text
