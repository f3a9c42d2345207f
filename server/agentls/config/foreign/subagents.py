"""Other tools' sub-agents, as profiles. They can only narrow what their parent may do."""

import re
from typing import Any, NamedTuple

from agentls.config.disk import BadFile
from agentls.config.fields import profile_name
from agentls.config.foreign.files import File
from agentls.config.foreign.permissions import translate
from agentls.config.foreign.table import CODEX, our_tools
from agentls.config.formats.front_matter import Fields, as_flag, as_line, as_list
from agentls.config.profile import Profile

MAX_DESCRIPTION_CHARS = 1024


class Subagent(NamedTuple):
    file: File
    profile: Profile


def read_subagent(file: File, fields: Fields, body: str) -> Subagent:
    # Codex may keep the description in its config.toml.
    stand_in = body.partition("\n")[0] if file.place.tool == CODEX else ""
    if not (description := as_line(fields.get("description")) or stand_in):
        raise BadFile("A sub-agent needs a `description`, which says when to use it.")
    given = as_line(fields.get("name")) or file.name.rpartition(":")[2].removesuffix(".agent")
    if not (name := re.sub(r"[^\w.]+", "-", profile_name(given)).strip("-")[:60]):
        raise BadFile("A sub-agent needs a name with letters or digits.")
    modes = {as_line(fields.pop(key, "")) for key in ("permission_mode", "sandbox_mode")} - {""}
    only_reads = as_flag(fields.get("readonly")) or bool(modes & {"plan", "read-only"})
    if modes - {"plan", "read-only", "default"}:
        file.notes.append("Its mode grants nothing: it has that of the agent that starts it.")
    denied = translate("deny", as_list(fields.get("disallowed_tools")), file)
    if denied.lost:
        raise BadFile(f"No rule here can deny {', '.join(denied.lost)}.")
    file.ignore(fields, "model", "mcp_servers", "skills", "max_turns", "handoffs", "isolation")
    if fields.get("hooks"):
        file.flaw("Its hooks are not run.")
    profile = Profile.model_construct(
        name=name,
        description=description[:MAX_DESCRIPTION_CHARS],
        policy="read_only" if only_reads else "workspace_only",
        instructions=body,
        tools=_tools(file, fields.get("tools")),
        rules=denied.rules,
    )
    return Subagent(file, profile)


def _tools(file: File, given: Any) -> list[str] | None:
    names = as_list(given)
    if "*" in names or (not names and given != []):
        return None
    ours = {name: our_tools(name.partition("(")[0]) for name in names}
    if unknown := [name for name, tools in ours.items() if not tools]:
        file.notes.append(f"No such tool here: {', '.join(unknown)}.")
    if narrowed := [name for name in names if "(" in name]:
        file.notes.append(f"It gets the whole tool, under the policy, for {', '.join(narrowed)}.")
    return list(dict.fromkeys(tool for tools in ours.values() for tool in tools or ()))
