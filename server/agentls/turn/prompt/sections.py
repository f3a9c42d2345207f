"""What the model should know now, in named parts, so that a change can be told on its own."""

import json
from datetime import date

from agentls.mcp.tool import server_instructions
from agentls.tools.load_skill import skill_listing
from agentls.turn.output import output_schema
from agentls.turn.prompt import surroundings
from agentls.turn.prompt.wording import text
from agentls.turn.step import Kit
from agentls.turn.turn import Turn

Sections = dict[str, str]


async def current_sections(turn: Turn, kit: Kit) -> Sections:
    """The embedded model gets less: it is slow, and copies absolute paths into its calls.

    What changes least stands first, so that other conversations can share it in a cache.
    """
    options, state, full = kit.options, turn.conversation.state, not kit.reader.small
    own = kit.profile.instructions if options.instructions is None else options.instructions
    schema = output_schema(turn)
    sections = {
        "permissions": _permissions(kit) if full else "",
        "instructions": _joined(
            await state.quote(own), await state.quote(options.extra_instructions or "")
        ),
        "collaboration": _joined(*kit.instructions),
        "skills": skill_listing(kit.config) if "load_skill" in kit.tools else "",
        "servers": server_instructions(kit.tools.values()),
        "guides": kit.standing_guides.text,
        "workspace": surroundings.workspace(kit) if full else "",
        "git": surroundings.branches(kit) if full else "",
        "date": date.today().isoformat() if full else "",
        "mode": _mode(kit) if full or kit.policy.mode == "plan" else "",
        "network": _network(kit) if full else "",
        "answer": ""
        if schema is None
        else "Your final message must be one JSON value and nothing else, valid under this "
        f"JSON Schema:\n{json.dumps(schema, ensure_ascii=False)}",
    }
    return {name: words for name, words in sections.items() if words}


def tagged(name: str, words: str) -> str:
    return f"<{name}>\n{words}\n</{name}>"


def _permissions(kit: Kit) -> str:
    preset = kit.policy.standing_preset
    parts = [text(f"policy-{preset}")]
    if "run_command" in kit.tools and (preset != "allow_all" or kit.files.draft):
        if kit.policy.mounts():
            name = "sandbox-read_only" if preset == "read_only" else "sandbox"
            parts.append(text(name if kit.policy.sandbox.remaps else f"{name}-macos"))
        elif (kit.hello.sandbox or kit.config.settings.sandbox) != "external":
            parts.append(text("sandbox-none"))
    if kit.files.draft:
        parts.append(text("draft"))
    return "\n".join(parts)


def _network(kit: Kit) -> str:
    confined = kit.policy.preset != "allow_all" and kit.policy.mounts()
    name = f"network-{kit.policy.network}"
    if kit.policy.network == "listed" and not kit.policy.sandbox.remaps:
        name += "-macos"
    return text(name) if confined and "run_command" in kit.tools else ""


def _mode(kit: Kit) -> str:
    """Under the other policies, `ask` and `auto` are alike."""
    policy = kit.policy
    matters = policy.mode == "plan" or policy.standing_preset == "workspace_only"
    return text(f"mode-{policy.mode}") if matters else ""


def _joined(*parts: str) -> str:
    return "\n\n".join(filter(None, map(str.strip, parts)))
