"""Connects the surface to the daemon, and takes the user's messages one by one."""

import asyncio
from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from signal import SIGINT

from prompt_toolkit.completion import ThreadedCompleter
from prompt_toolkit.filters import Always
from pydantic import ValidationError

from agentls.cli.chat.commands import COMMANDS
from agentls.cli.chat.desk import MODES, Desk
from agentls.cli.chat.mentions import Mentions
from agentls.cli.chat.screen import ChatScreen
from agentls.cli.chat.surface import Surface
from agentls.cli.session import Session, first_of
from agentls.system import signals
from agentls_protocol import methods
from agentls_protocol.agents import Options
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import explain


class Chat:
    def __init__(self, args: Namespace, surface: Surface) -> None:
        self._args, self._surface = args, surface
        self._screen = ChatScreen(surface)
        self._session = Session(args, screen=self._screen)
        self._desk = Desk(self._session, surface, self._screen)
        self._mentions = Mentions(self._session.client.roots[0])
        self._in_command = False
        self._switching = asyncio.Lock()

    async def run(self) -> None:
        surface, desk, client = self._surface, self._desk, self._session.client
        surface.live, surface.stop = desk.live, self._stop
        surface.input.completer = ThreadedCompleter(self._mentions)
        surface.input.complete_while_typing = Always()
        # Ctrl-C is a key here. On the others, the terminal must be left as it was found.
        signals.handle(set(signals.ENDING) - {SIGINT}, lambda _: surface.closed.set())
        async with client:
            surface.next_mode = lambda: client.spawn(self._next_mode())
            client.on(methods.PROFILE_CHANGED, lambda _: self._refresh_soon())
            client.spawn(self._offer_resources(), report=False)
            try:
                await first_of(self._converse(), surface.closed.wait(), client.wait_closed())
            finally:
                if left := desk.conversation:
                    await left.close()
                    goes_on = "The turn goes on. " * (left.busy and not self._args.standalone)
                    again = f"agentls chat --resume {left.agent.id}"
                    self._screen.say((f"{goes_on}To come back: {again}", "dim"))

    async def _converse(self) -> None:
        await self._begin()
        while True:
            text = await self._surface.messages.get()
            async with self._reporting(text):
                await self._take(text)

    async def _begin(self) -> None:
        args, desk = self._args, self._desk
        await self._refresh()
        self._surface.status = desk.status
        trust = await self._session.call(methods.TRUST_STATUS)
        if trust.state in ("untrusted", "changed") and not args.config:
            self._screen.warn("This project's configuration is not trusted. /trust shows it.")
        if args.resume:
            await desk.open(await self._session.agent(args.resume))
            given = {name: value for name in ("mode", "model") if (value := getattr(args, name))}
            if given:
                await desk.configure(Options.model_validate(given))
            return
        async with self._reporting():
            if args.resume is not None:
                await self._take("/resume")
            elif not desk.default_model:
                await self._set_up()

    async def _take(self, text: str) -> None:
        name, *rest = text.split(maxsplit=1)
        if name.startswith("/") and (command := COMMANDS.get(name[1:])):
            async with self._desk.floor if command.asks else nullcontext():
                self._in_command = command.asks
                try:
                    return await command.action(self._desk, "".join(rest))
                finally:
                    self._in_command = False
        try:
            return await self._desk.send(text)
        except AgentlsError as error:
            if error.kind != "no_model":
                raise
        await self._set_up()
        return await self._desk.send(text)

    async def _set_up(self) -> None:
        self._screen.say("No model is set. Choose one for this chat and your editors.")
        await self._take("/setup")

    @asynccontextmanager
    async def _reporting(self, text: str = "") -> AsyncIterator[None]:
        """A message that did not get through goes back into the input."""
        try:
            yield
        except (AgentlsError, ValidationError, EOFError) as error:
            if not isinstance(error, EOFError):
                why = error.message if isinstance(error, AgentlsError) else explain(error)
                self._screen.show([[("✗ ", "red"), why]], fit="words")
            if text and not (text[0] == "/" and text[1:].partition(" ")[0] in COMMANDS):
                self._surface.hand_back(text)
        self._surface.redraw()

    def _stop(self) -> bool:
        conversation = self._desk.conversation
        return bool(conversation and not self._in_command and conversation.stop())

    async def _next_mode(self) -> None:
        async with self._switching, self._reporting():
            following = MODES[(MODES.index(self._desk.mode) + 1) % len(MODES)]
            await self._desk.configure(Options(mode=following))

    async def _offer_resources(self) -> None:
        """Only once `@` is typed, since asking starts the MCP servers."""
        wanted = asyncio.Event()
        self._surface.input.on_text_changed += lambda box: wanted.set() if "@" in box.text else None
        await wanted.wait()
        found = (await self._session.call(methods.MCP_RESOURCES)).resources
        self._mentions.resources = [each.mention for each in found if each.mention.isprintable()]

    def _refresh_soon(self) -> None:
        self._session.client.spawn(self._refresh(), report=False)

    async def _refresh(self) -> None:
        await self._desk.load_defaults()
        listed = (await self._session.call(methods.COMMAND_LIST)).commands
        own = {name: each.summary for name, each in COMMANDS.items()}
        self._mentions.commands = own | {c.name: c.description for c in listed if c.name not in own}
