"""Lists the commands of all sources, and expands a message that starts with one."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from agentls.commands.source import Command, CommandSource, Scope
from agentls.config.fields import profile_name
from agentls.conversation.prompt import Prompt
from agentls.turn.prompt.content import read_prompt
from agentls.turn.step import Setup
from agentls_protocol.commands import CommandInfo
from agentls_protocol.content import Block, Content, TextBlock

_CALL = re.compile(r"\s*/([^\s/]{1,200})(?:\s+(.*))?", re.DOTALL)


@dataclass
class Catalog:
    _sources: Sequence[CommandSource]
    """Of two commands with one name, that of the earlier source counts."""
    _mentioned: Callable[[str, Setup], Awaitable[Sequence[Block]]]
    """What a text attaches by naming it."""

    async def listing(self, scope: Scope) -> list[CommandInfo]:
        found: dict[str, CommandInfo] = {}
        for source in self._sources:
            for command in await source.commands(scope):
                found.setdefault(profile_name(command.info.name), command.info)
        return [found[name] for name in sorted(found)]

    async def read(self, content: Content, setup: Setup) -> Prompt:
        """The model gets the expansion, while clients show and edit what was typed."""
        blocks: list[Block] = [TextBlock(text=content)] if isinstance(content, str) else content
        first = next((block for block in blocks if block.type == "text"), None)
        call = first and _CALL.fullmatch(first.text)
        texts = "\n".join(block.text for block in blocks if block.type == "text")
        mentioned = await self._mentioned(texts, setup)
        if call and (command := await self._find(call[1], setup)):
            expansion = await command.expand((call[2] or "").strip(), setup)
        elif first and mentioned:
            expansion = [first]
        else:
            return await read_prompt(content, setup)
        return await read_prompt(blocks, setup, [*expansion, *mentioned])

    async def _find(self, name: str, setup: Setup) -> Command | None:
        scope = Scope(setup.config, setup.profile, setup.hello.env, setup.files.roots)
        for source in self._sources:
            for command in await source.commands(scope):
                if profile_name(command.info.name) == profile_name(name):
                    return command
        return None
