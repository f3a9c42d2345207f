"""Gathers the tools that a turn may call: built in, from extensions, clients and MCP servers."""

from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from agentls.agents.turn import Turn
from agentls.config.tool_check import why_unknown
from agentls.mcp.launch import wanted_servers
from agentls.models.types import ToolSpec
from agentls.policy.offers import JOB_TOOLS, POWERS, asks_for
from agentls.tools.base import Tool, ToolError
from agentls.tools.catalog import EXTRAS
from agentls.tools.client_tool import ClientTool
from agentls_protocol.events import ToolKind
from agentls_protocol.wire import Json


async def gather_tools(turn: Turn) -> dict[str, Tool[Any]]:
    agent, runtime, setup = turn.agent, turn.runtime, turn.setup

    above = [a.spec.options.tools for a in agent.lineage if a is not agent]

    def chosen(name: str, kind: ToolKind) -> bool:
        """As with ceilings, an ancestor's list binds the tools that can change or send anything."""
        name, kind = ("run_command", "command") if name in JOB_TOOLS else (name, kind)
        lists = [
            setup.options.tools,
            *([*above, *turn.record.tool_lists] if kind in POWERS else ()),
        ]
        return all(one is None or any(fnmatchcase(name, glob) for glob in one) for one in lists)

    own = [
        *(tool for tool in runtime.tools if tool.name != "load_skill" or setup.config.skills),
        *(tool for extension in runtime.extensions for tool in extension.tools(turn)),
        *(ClientTool(offered, partial(_call_client, turn)) for offered in agent.spec.tools),
    ]
    # A turn that only borrows a client's environment does not get that client's servers.
    lent = setup.hello.mcp_servers if turn.starter is turn.client else {}
    servers = {**wanted_servers(setup.profile, setup.config), **lent}
    served = await runtime.mcp.tools(
        agent_id=agent.id,
        servers=servers,
        config=setup.config,
        profile=setup.profile,
        env=setup.hello.env,
        roots=setup.files.roots,
        offers=lambda name: chosen(name, "mcp") and setup.policy.offers(name, "mcp"),
        warn=turn.warn,
    )
    offered = [t for t in own if chosen(t.name, t.kind) and setup.policy.offers(t.name, t.kind)]
    setup.tools = {tool.name: tool for tool in offered}
    for tool in served:
        setup.tools.setdefault(tool.name, tool)
    hooked = [glob.strip() for hook in agent.spec.hooks for glob in (hook.tool or "*").split("|")]
    names = {*runtime.tool_names, *(tool.name for tool in own)}
    for glob in hooked:
        if problem := why_unknown(glob, names, servers):
            turn.warn(f"In a client's hook: {problem}")
    for glob in setup.options.tools or ():
        if problem := why_unknown(glob, {*names, *(tool.name for tool in served)}, servers):
            turn.warn(f"In the `tools` option: {problem}")
    return setup.tools


def tool_specs(turn: Turn, tools: dict[str, Tool[Any]], *, small: bool) -> list[ToolSpec]:
    """Those that the model is told of."""
    left_out = {name for name in EXTRAS if small and not asks_for(turn.setup.profile, name)}
    if not turn.runtime.jobs.has_any(turn.agent.id):
        left_out |= JOB_TOOLS
    return [tool.spec for tool in tools.values() if tool.listed and tool.name not in left_out]


async def _call_client(turn: Turn, params: Json) -> Json:
    if not (client := turn.runtime.host.provider(turn.agent.id)):
        raise ToolError("The client that runs this tool is not connected.")
    return await client.request("tool/call", params)
