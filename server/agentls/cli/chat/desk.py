"""What the chat has open: a conversation, or the choices for the next one."""

import asyncio
from typing import get_args

from prompt_toolkit.formatted_text import AnyFormattedText, StyleAndTextTuples

from agentls.cli.chat.conversation import SHOWN_TURNS, Conversation
from agentls.cli.chat.first_run import set_up
from agentls.cli.chat.mentions import mentioned
from agentls.cli.chat.screen import ChatScreen, Questions
from agentls.cli.chat.surface import Surface
from agentls.cli.session import Session
from agentls.cli.terminal.text import inert, one_line, price
from agentls_client import Agent
from agentls_protocol import methods
from agentls_protocol.agents import Options
from agentls_protocol.content import Block, Content, FileBlock, TextBlock
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Mode

MODES: tuple[Mode, ...] = get_args(Mode)
_MODE_STYLES = {"ask": "ansicyan", "auto": "ansiyellow", "plan": "ansimagenta"}


class Desk:
    def __init__(self, session: Session, surface: Surface, screen: ChatScreen) -> None:
        self.session, self.surface, self.screen = session, surface, screen
        self.questions = Questions(surface)
        self.floor = asyncio.Lock()
        """Held by whoever asks the user."""
        self.conversation: Conversation | None = None
        self.attached: list[Block] = []
        self.default_model: str | None = None
        self._profile: str = session.args.profile or "code"
        self._default_mode: Mode = "ask"
        self._options = Options(mode=session.args.mode, model=session.args.model)

    @property
    def current(self) -> Conversation:
        if self.conversation is None:
            raise AgentlsError("invalid_params", "This conversation has not begun.")
        return self.conversation

    @property
    def mode(self) -> Mode:
        if self.conversation:
            return self.conversation.info.mode
        return self._options.mode or self._default_mode

    async def load_defaults(self) -> None:
        found = await self.session.call(methods.PROFILE_LIST)
        self._profile = self.session.args.profile or found.profile or "code"
        profile = next((each for each in found.profiles if each.name == self._profile), None)
        self.default_model = (profile and profile.model) or found.model
        self._default_mode = profile.mode if profile else "ask"
        self.surface.redraw()

    async def set_up(self) -> None:
        await set_up(self.session, self.questions)
        await self.configure(Options(model=None))  # It would outrank the new default.
        await self.load_defaults()

    async def open(self, agent: Agent | None) -> None:
        snapshot = await agent.snapshot(SHOWN_TURNS) if agent else None
        if left := self.conversation:
            self.conversation = None
            await left.close()
            if left.busy:
                self.screen.say((f"{left.agent.id} goes on in the background.", "dim"))
        if snapshot:
            client = self.session.client
            self.conversation = Conversation(
                client, snapshot, self.surface, self.screen, self.floor
            )

    async def configure(self, options: Options) -> None:
        if self.conversation:
            await self.conversation.agent.configure(options)
            self.conversation.info = await self.conversation.agent.info()
        self._options = self._options.model_copy(update=options.model_dump(exclude_unset=True))
        self.surface.redraw()

    async def send(self, text: str, *, later: bool = False) -> None:
        named = mentioned(text, self.session.client.roots[0])
        uris = {block.uri for block in named if isinstance(block, FileBlock)}
        blocks = [*(b for b in self.attached if getattr(b, "uri", None) not in uris), *named]
        content: Content = [TextBlock(text=text), *blocks] if blocks else text
        if self.conversation and self.conversation.deleted:
            self.screen.warn("That conversation was deleted, so this one is new.")
            await self.open(None)
        sent, self.attached = self.attached, []

        def attach_again() -> None:
            self.attached = [*sent, *self.attached]

        try:
            if self.conversation:
                await self.conversation.send(content, later=later, if_unread=attach_again)
            else:
                await self._begin(content)
        except Exception:
            attach_again()
            raise

    async def _begin(self, content: Content) -> None:
        agent = await self.session.client.create(
            profile=self._profile, policy=self.session.args.policy, options=self._options
        )
        await self.open(agent)
        try:
            await self.current.send(content)
        except AgentlsError:  # No empty agent stays behind.
            await self.open(None)
            await agent.delete()
            raise

    def live(self) -> AnyFormattedText:
        if self.conversation:
            self.conversation.update_footer()
        return self.screen.drawn()

    def status(self) -> StyleAndTextTuples:
        """What matters most comes first, for a narrow terminal."""
        info = self.conversation.info if self.conversation else None
        facts = []
        if info and info.usage.requests:
            facts.append(price(info.usage))
        if info and (context := info.context):
            share = f"{context.tokens / context.window:.0%}" if context.window else None
            facts.append(f"context {share or format(context.tokens, ',')}")
        if (policy := info.policy if info else self.session.args.policy) not in _USUAL:
            facts.append(policy)
        if self.attached:
            facts.append(f"{len(self.attached)} attached")
        model = self._options.model or self.default_model
        facts += [one_line((info and info.model) or model or "no model", 60), "/help"]
        return [
            (f"{_MODE_STYLES[self.mode]} bold", self.mode),
            ("class:quiet", inert("".join(f" · {fact}" for fact in facts))),
        ]


_USUAL = (None, "workspace_only")
