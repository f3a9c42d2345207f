"""Gathers the tools that a turn may call: built in, from extensions, clients and MCP servers."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any

from agentls.config.tool_check import why_unknown
from agentls.mcp.launch import wanted_servers
from agentls.mcp.pool import McpPool
from agentls.models.family import family_of
from agentls.models.types import ToolSpec
from agentls.policy.offers import EDIT_TOOLS, JOB_TOOLS, POWERS, asks_for, chooses
from agentls.tools.base import Tool
from agentls.tools.catalog import EXTRAS, PATCH_REPLACES
from agentls.tools.client_tool import ClientTool
from agentls.turn.extension import TurnExtension
from agentls.turn.step import Reader
from agentls.turn.turn import Turn
from agentls_protocol.events import ToolKind
from agentls_protocol.wire import Json

Tools = Mapping[str, Tool[Any]]
_NOT_FOR_SMALL_MODELS = {*EXTRAS, *JOB_TOOLS, "update_plan", "explore"}


class Toolbox:
    def __init__(
        self,
        builtin: Sequence[Tool[Any]],
        names: Collection[str],
        extensions: Sequence[TurnExtension],
        mcp: McpPool,
    ) -> None:
        """`names` are those of the built-in tools, and of all that extensions may add."""
        self._known = {**dict.fromkeys(names), **{tool.name: tool for tool in builtin}}
        self._builtin = builtin
        self._extensions = extensions
        self._mcp = mcp

    async def gather(self, turn: Turn, call_client: Callable[[Json], Awaitable[Json]]) -> Tools:
        conversation, setup = turn.conversation, turn.setup
        own = [
            *(tool for tool in self._builtin if tool.name != "load_skill" or setup.config.skills),
            *(tool for extension in self._extensions for tool in extension.tools(turn)),
            *(ClientTool(offered, call_client) for offered in setup.spec.tools),
        ]
        # A turn that only borrows a client's environment does not get that client's servers.
        lent = setup.hello.mcp_servers if turn.starter is turn.client else {}
        servers = {**wanted_servers(setup.profile, setup.config), **lent}
        served = await self._mcp.tools(
            agent_id=conversation.id,
            servers=servers,
            config=setup.config,
            profile=setup.profile,
            env=setup.hello.env,
            roots=setup.files.roots,
            offers=partial(offers, turn, kind="mcp"),
            warn=conversation.warn,
        )
        tools = {tool.name: tool for tool in own if offers(turn, tool.name, tool.kind)}
        for tool in served:
            tools.setdefault(tool.name, tool)

        names = {*self._known, *(tool.name for tool in own)}
        for glob in (g.strip() for hook in setup.spec.hooks for g in (hook.tool or "*").split("|")):
            if problem := why_unknown(glob, names, servers):
                conversation.warn(f"In a client's hook: {problem}")
        for glob in setup.options.tools or ():
            if problem := why_unknown(glob, {*names, *(tool.name for tool in served)}, servers):
                conversation.warn(f"In the `tools` option: {problem}")
        return tools

    def listed(self, turn: Turn, tools: Tools, model: Reader) -> list[ToolSpec]:
        """Those that the model is told of."""
        profile = turn.setup.profile
        left_out = {n for n in _NOT_FOR_SMALL_MODELS if model.small and not asks_for(profile, n)}
        if family_of(model.name) != "gpt" and not asks_for(profile, "apply_patch"):
            left_out.add("apply_patch")
        elif "apply_patch" in tools:
            left_out |= PATCH_REPLACES
        return [tool.spec for tool in tools.values() if tool.listed and tool.name not in left_out]

    def withheld(self, offered: Tools) -> dict[str, Tool[Any] | None]:
        return {name: tool for name, tool in self._known.items() if name not in offered}


def offers(turn: Turn, name: str, kind: ToolKind) -> bool:
    # A patch can do what each of these does, so an agent that lacks one has none.
    if name == "apply_patch" and not all(offers(turn, other, kind) for other in EDIT_TOOLS):
        return False
    return _chosen(turn, name, kind) and turn.setup.policy.offers(name, kind)


def _chosen(turn: Turn, name: str, kind: ToolKind) -> bool:
    """As with ceilings, an ancestor's list binds the tools that can change or send anything."""
    name, kind = ("run_command", "command") if name in JOB_TOOLS else (name, kind)
    lists = [turn.setup.options.tools]
    if kind in POWERS:
        lists += [
            *(one.spec.options.tools for one in turn.setup.ancestors),
            *turn.record.tool_lists,
        ]
    return all(one is None or chooses(one, name) for one in lists)
