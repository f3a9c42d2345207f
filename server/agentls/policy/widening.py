"""Whether one profile could permit more than others. In doubt, it could."""

from collections.abc import Sequence

from agentls.config.profile import Profile
from agentls.policy import offers
from agentls.policy.network import more_hosts
from agentls_protocol.wire import Preset

BREADTH: dict[Preset, int] = {"read_only": 0, "workspace_only": 1, "allow_all": 2}


def widens(old: Sequence[Profile], new: Profile) -> bool:
    """Could `new` alone permit anything that the chain `old` would not?"""
    return any(
        BREADTH[new.policy] > BREADTH[ceiling.policy]
        or _looser_rules(ceiling, new)
        or _more_tools(ceiling, new)
        or _more_reach(ceiling, new)
        or any(hook not in new.hooks for hook in ceiling.hooks)
        or (ceiling.draft and not new.draft and new.policy != "read_only")
        for ceiling in old
    )


def _looser_rules(old: Profile, new: Profile) -> bool:
    dropped = any(rule.allow is None and rule not in new.rules for rule in old.rules)
    # An added `ask` can outrank a broader `deny`.
    return dropped or any(rule.deny is None and rule not in old.rules for rule in new.rules)


def _more_tools(old: Profile, new: Profile) -> bool:
    tools = ["read_url"]
    if new.policy != "read_only":
        tools += [*offers.EDIT_TOOLS, "run_command"]
    elif offers.enables_commands(new):
        tools.append("run_command")
        unasked = offers.asks_for(new, "run_command")
        if old.policy == "read_only" and not offers.enables_commands(old):
            return True
        if unasked and old.policy == "workspace_only":
            return True
        if unasked and old.policy == "read_only" and not offers.asks_for(old, "run_command"):
            return True
    if any(offers.lists(new, tool) and not offers.lists(old, tool) for tool in tools):
        return True
    # The names of MCP tools are not known here, so their globs are compared as written.
    return not (
        _open_ended(old.disable) <= _open_ended(new.disable)
        and (
            old.tools is None
            or (
                new.tools is not None
                and _open_ended(new.tools + new.enable) <= _open_ended(old.tools + old.enable)
            )
        )
    )


def _open_ended(globs: Sequence[str]) -> set[str]:
    return {glob for glob in globs if set(glob) & set("/*?[")}


def _more_reach(old: Profile, new: Profile) -> bool:
    if old.policy == "allow_all":
        return False
    return (
        more_hosts(old.sandbox.network, new.sandbox.network)
        or not set(new.sandbox.read) <= {*old.sandbox.read, *old.sandbox.write}
        or not set(new.sandbox.write) <= set(old.sandbox.write)
        or bool(new.sandbox.allowance.above(old.sandbox.allowance))
        or not set(new.sandbox.env) <= set(old.sandbox.env)
        or not set(new.features) <= set(old.features)
        or any(old.mcp_servers.get(name) != server for name, server in new.mcp_servers.items())
        or any(hook not in old.hooks for hook in new.hooks)
    )
