"""A command's connection to the daemon, and its two screens."""

import asyncio
import io
import json
import os
import sys
from argparse import Namespace
from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property, partial
from typing import Any, TextIO, TypeVar

from pydantic import ValidationError

from agentls.cli.connect import open_streams
from agentls.cli.terminal.dialogue import Dialogue
from agentls.cli.terminal.diffs import diff_lines
from agentls.cli.terminal.opening import open_keyboard, open_screen
from agentls.cli.terminal.screen import Line, Screen
from agentls_client import Agent, Client, streams
from agentls_protocol import methods
from agentls_protocol.address import socket_path
from agentls_protocol.errors import AgentlsError
from agentls_protocol.methods import Method
from agentls_protocol.system import dial
from agentls_protocol.wire import Wire, explain

R = TypeVar("R", bound=Wire)


class Session:
    def __init__(
        self,
        args: Namespace,
        root: str = ".",
        *,
        triggers: bool = False,
        owns_turns: bool = False,
        screen: Screen | None = None,
    ) -> None:
        sys.stdout, sys.stderr = _or_null(sys.stdout), _or_null(sys.stderr)
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        try:
            root = os.path.abspath(root)
        except FileNotFoundError:
            raise AgentlsError("unknown_workspace", "The current folder is gone.") from None
        self.args = args
        self.stdout = _take_stdout() if args.standalone else sys.stdout
        self.err = screen or open_screen(sys.stderr)
        self.client = Client(
            streams(partial(open_streams, args)),
            roots=root,
            triggers=triggers,
            cancel_on_exit=owns_turns,
            reconnect_seconds=0 if args.standalone else 30,
            on_message=self.err.warn,
        )

    @cached_property
    def out(self) -> Screen:
        """The same screen as `err` on one terminal, where either may have a live part."""
        shared = self.err.is_terminal and os.path.sameopenfile(self.stdout.fileno(), 2)
        return self.err if shared else open_screen(self.stdout)

    def run(self, work: Callable[["Session"], Awaitable[int | None]]) -> int:
        """Connect, do the work, and return the exit status."""

        async def connected() -> int:
            async with self.client:
                return await work(self) or 0

        try:
            return asyncio.run(connected())
        except ValidationError as error:
            raise AgentlsError("invalid_params", explain(error)) from None

    async def call(self, method: Method[Any, R], **fields: Any) -> R:
        return await self.client.call(method, method.params(**fields))

    async def agent(self, given: str | None = None) -> Agent:
        """By id, by name, or by the start of its id. `last` is the latest that a person started."""
        given = (self.args.agent if given is None else given).strip()
        try:
            await self.client.agent(given).info()
            return self.client.agent(given)
        except AgentlsError as error:
            if error.kind != "unknown_agent":
                raise
        found = []
        if given == "last":
            async for info in self.client.each_agent():
                if not info.parent_id and not info.trigger:
                    return self.client.agent(info.agent_id)
        else:
            known = [*await self.client.agents(), *await self.client.agents(archived=True)]
            found = [a for a in known if a.name.casefold() == given.casefold()]
            found = found or [a for a in known if abbreviates(given, a.agent_id)]
        if len(found) == 1:
            return self.client.agent(found[0].agent_id)
        if found:
            ids = ", ".join(a.agent_id for a in found[:5])
            raise AgentlsError("invalid_params", f"`{given}` fits {len(found)} agents: {ids}")
        message = f"This workspace has no agent `{given}`. `agentls agents` lists them."
        raise AgentlsError("unknown_agent", message)

    def report(self, result: Wire, lines: Sequence[Line] = (), empty: str = "") -> None:
        """The result as JSON if that was asked for; else its lines, or a word on stderr."""
        if self.args.json:
            self.print_json(result.to_json())
        elif lines:
            self.out.show(lines)
        elif empty:
            self.err.say(empty)

    def report_table(
        self,
        result: Wire,
        head: Sequence[str],
        rows: Sequence[Line],
        empty: str,
        right: Sequence[str] = (),
    ) -> None:
        if self.args.json or not rows:
            return self.report(result, empty=empty)
        from agentls.cli.terminal.table import table

        return self.out.show(table(head, rows, right=right), fit="crop")

    def print_json(self, value: object, indent: int | None = None) -> None:
        """In ASCII, so that it holds no control code."""
        print(json.dumps(value, indent=indent), file=self.stdout, flush=True)

    def print_exact(self, text: str, *, diff: bool = False) -> None:
        """A patch or an export, which only a terminal gets altered."""
        if not self.stdout.isatty():
            self.stdout.buffer.write(text.encode(errors="surrogateescape"))
            self.stdout.flush()
        else:
            self.out.show(diff_lines(text) if diff else [[text]])

    def dialogue(self, wanted_by: str) -> Dialogue:
        if (keyboard := open_keyboard()) is None:
            raise AgentlsError("invalid_params", f"`{wanted_by}` needs a terminal.")
        return Dialogue(self.err, keyboard)

    async def until_stopped(self) -> None:
        """Raise once the daemon was stopped or is lost for good."""
        stopped = asyncio.Event()
        self.client.on(methods.CONNECTION_STOPPED, lambda _: stopped.set())
        await first_of(stopped.wait(), self.client.wait_closed())
        raise AgentlsError("disconnected", "The daemon was stopped.")


def _or_null(stream: TextIO | None) -> TextIO:
    """Python has None for a stream that our parent closed."""
    return stream or open(os.devnull, "w")


def _take_stdout() -> TextIO:
    """Keep it for results: what a plugin prints in this process goes to stderr."""
    results = os.dup(1)
    os.dup2(2, 1)
    encoding = _or_null(sys.stdout).encoding
    return open(results, "w", encoding=encoding, errors="backslashreplace", closefd=False)


def abbreviates(given: str, whole: str) -> bool:
    """`3f` and `agent-3f` both stand for `agent-3fa2`."""
    return bool(given) and (whole.startswith(given) or whole.partition("-")[2].startswith(given))


def daemon_runs() -> bool:
    if peer := dial(socket_path(os.environ)):
        peer.close()
    return peer is not None


async def first_of(*work: Awaitable[object]) -> None:
    """Until one of them ends, as it ends. The others are cancelled."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
