"""What a message takes from MCP servers: a prompt as `/server:name`, and `@server:uri`."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from agentls.commands.source import Command, Scope
from agentls.config.profile import McpServer
from agentls.mcp.catalog import READ_RESOURCE, ListedPrompt
from agentls.mcp.launch import wanted_servers
from agentls.mcp.pool import McpPool, passes
from agentls.mcp.server import Server
from agentls.policy.access import Access
from agentls.tools.base import ToolError, ToolResult
from agentls.turn.step import Setup
from agentls_protocol.commands import CommandInfo
from agentls_protocol.content import RESOURCE_MENTION, Block, DocumentBlock, ImageBlock, TextBlock
from agentls_protocol.errors import AgentlsError

LIST_SECONDS = 10
"""A server that starts more slowly adds its commands to a later list."""
MAX_MENTIONS = 20
_WORD = re.compile(r"""(?:([\w-]+)=)?(?:"([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+))""")


@dataclass
class McpContent:
    _pool: McpPool

    async def commands(self, scope: Scope) -> Sequence[Command]:
        async def offered(name: str, entry: McpServer) -> list[Command]:
            with suppress(ToolError, TimeoutError):
                roots = scope.roots or [scope.config.workspace]
                server = self._pool.server(name, entry, scope.config, scope.env, roots)
                catalog = await asyncio.wait_for(server.catalog(), LIST_SECONDS)
                return [
                    Command(_described(name, prompt), partial(self._expand, name, entry, prompt))
                    for prompt in catalog.prompts
                ]
            return []

        servers = wanted_servers(scope.profile, scope.config) if scope.profile else {}
        found = await asyncio.gather(*(offered(*one) for one in servers.items()))
        return [command for commands in found for command in commands]

    async def mentioned(self, text: str, setup: Setup) -> list[Block]:
        """By naming a resource, the user has answered any question about reading it."""
        servers = {
            **setup.config.settings.mcp_servers,
            **setup.profile.mcp_servers,
            **setup.hello.mcp_servers,
        }
        named = ((name, uri.rstrip(".,;:!?)")) for name, uri in RESOURCE_MENTION.findall(text))
        mentions = list(dict.fromkeys(one for one in named if one[0] in servers))
        if len(mentions) > MAX_MENTIONS:
            raise AgentlsError("too_large", f"A message names at most {MAX_MENTIONS} resources.")
        blocks: list[Block] = []
        for name, uri in mentions:
            tool = f"{name}/{READ_RESOURCE.name}"
            verdict = await setup.policy.judge(Access(tool, "mcp", ""), ())
            if verdict.action == "deny" or not passes(READ_RESOURCE.name, servers[name]):
                reason = verdict.reason if verdict.action == "deny" else f"{tool} is left out."
                raise AgentlsError("denied", f"@{name}:{uri} cannot be attached: {reason}")
            with _failing(f"@{name}:{uri} cannot be attached"):
                result = await self._server(name, servers[name], setup).resource(uri)
            blocks += _blocks(f"<resource server={name!r}>\n{result.text}\n</resource>", result)
        return blocks

    async def _expand(
        self, name: str, entry: McpServer, prompt: ListedPrompt, typed: str, setup: Setup
    ) -> Sequence[Block]:
        info = _described(name, prompt)
        arguments, rest = _arguments(prompt, typed)
        if missing := [a.name for a in prompt.arguments if a.required and a.name not in arguments]:
            usage = f"/{info.name} {info.argument_hint}"
            raise AgentlsError("invalid_params", f"{missing[0]} is missing. Write: {usage}")
        with _failing(f"/{info.name} failed"):
            result = await self._server(name, entry, setup).prompt(prompt.name, arguments)
        return _blocks(f"{result.text}\n\n{rest}".strip(), result)

    def _server(self, name: str, entry: McpServer, setup: Setup) -> Server:
        return self._pool.server(name, entry, setup.config, setup.hello.env, setup.files.roots)


def _described(server: str, prompt: ListedPrompt) -> CommandInfo:
    hint = " ".join(f"<{a.name}>" if a.required else f"[{a.name}]" for a in prompt.arguments)
    name = re.sub(r"[\s/]+", "-", f"{server}:{prompt.name}")
    return CommandInfo(
        name=name, description=prompt.description, argument_hint=hint or None, source="mcp"
    )


def _arguments(prompt: ListedPrompt, typed: str) -> tuple[dict[str, str], str]:
    """As `name=value` or in order, where the last takes all that is left. And what none took."""
    names = [argument.name for argument in prompt.arguments]
    if not names:
        return {}, typed
    arguments: dict[str, str] = {}
    loose: list[re.Match[str]] = []
    for word in _WORD.finditer(typed):
        if word[1] in names:
            arguments[word[1]] = _value(word)
        else:
            loose.append(word)
    free = [name for name in names if name not in arguments]
    for name in free:
        if name == free[-1] and len(loose) > 1:
            whole = typed[loose[0].start() : loose[-1].end()]
            mixed = len(_WORD.findall(whole)) > len(loose)
            arguments[name], loose = " ".join(word[0] for word in loose) if mixed else whole, []
        elif loose:
            word = loose.pop(0)
            arguments[name] = word[0] if word[1] else _value(word)
    return arguments, " ".join(word[0] for word in loose)


def _value(word: re.Match[str]) -> str:
    return word[2] or word[3] or word[4] or ""


def _blocks(text: str, result: ToolResult) -> list[Block]:
    blocks: list[Block] = [TextBlock(text=text)]
    for one in result.attachments:
        kind = ImageBlock if one.media_type.startswith("image/") else DocumentBlock
        blocks.append(kind(media_type=one.media_type, data=one.data))
    return blocks


@contextmanager
def _failing(what: str) -> Iterator[None]:
    try:
        yield
    except ToolError as error:
        raise AgentlsError("invalid_params", f"{what}: {error}") from None
