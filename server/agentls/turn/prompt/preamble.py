"""The system prompt and the tool list, which open every request.

A provider's cache holds only while they stay the same, and some providers refuse a conversation
in which they change. So they are stored with the first reply, and are made anew only when the user
changes the agent. Whatever else changes reaches the model as a message.
"""

import hashlib
import json
from collections.abc import Sequence
from typing import NamedTuple

from agentls.conversation.change import Aside
from agentls.conversation.entry import Entry
from agentls.mcp.launch import wanted_servers
from agentls.models.family import family_of
from agentls.models.types import ToolSpec
from agentls.turn.prompt import late_tools, surroundings
from agentls.turn.prompt.sections import Sections, current_sections, tagged
from agentls.turn.prompt.wording import text
from agentls.turn.step import Kit
from agentls.turn.turn import Turn
from agentls_protocol import __version__
from agentls_protocol.wire import Json

_PROFILE_CHOICES = {
    *("name", "policy", "instructions", "tools", "enable", "disable", "rules"),
    *("subagents", "transfer", "team", "board"),
}
_OPTION_CHOICES = {"instructions", "extra_instructions", "tools"}


class Preamble(NamedTuple):
    choices: str
    """A digest of what the user chose for the agent."""
    instructions: str
    tools: Sequence[ToolSpec]
    told: dict[str, str]
    """By section, a digest of what `instructions` says."""
    is_new: bool = False

    def as_extra(self) -> Json:
        """For the reply to its request."""
        tools = [[tool.name, tool.description, tool.parameters] for tool in self.tools]
        stored = [self.choices, self.instructions, tools, self.told]
        return {"preamble": stored} if self.is_new else {}


def holder(entries: Sequence[Entry]) -> Entry | None:
    """The entry that stores the preamble in force."""
    holders = (entry for entry in entries if "preamble" in entry.extra)
    return max(holders, key=lambda entry: entry.id, default=None)


async def settle_preamble(turn: Turn, kit: Kit, *, afresh: bool = False) -> Preamble:
    """Adds a message to the history if the preamble and earlier such messages are outdated."""
    entries, sections = turn.conversation.history.entries, await current_sections(turn, kit)
    preamble = None if afresh else _stored(entries)
    if not (
        preamble
        and preamble.choices == _choices(kit)
        and late_tools.can_reach(preamble.tools, kit.listed_tools)
    ):
        preamble = await new_preamble(kit, sections)
    if changes := late_tools.changes(preamble.tools, kit.listed_tools):
        sections["tools"] = changes
    if update := _update(preamble, entries, sections, turn.id):
        await turn.conversation.commit(update)
    return preamble


async def new_preamble(kit: Kit, sections: Sections) -> Preamble:
    parts = [text("role")]
    if kit.reader.small:
        parts += sections.values()
    else:
        parts += [text("work"), text(f"family-{family_of(kit.reader.name)}")]
        parts += [tagged(name, words) for name, words in sections.items()]
        parts += [await surroundings.glance(kit)] if "list_dir" in kit.tools else []
    told = {name: _digest(words) for name, words in sections.items()}
    instructions = "\n\n".join(filter(None, parts))
    return Preamble(_choices(kit), instructions, late_tools.to_list(kit), told, is_new=True)


def _stored(entries: Sequence[Entry]) -> Preamble | None:
    if not (entry := holder(entries)):
        return None
    choices, instructions, tools, told = entry.extra["preamble"]
    return Preamble(choices, instructions, [ToolSpec(*tool) for tool in tools], told)


def _update(
    preamble: Preamble, entries: Sequence[Entry], sections: Sections, turn_id: str
) -> Aside | None:
    told = dict(preamble.told)
    for entry in entries:
        told |= entry.extra.get("told", {})
    now = {name: _digest(sections.get(name, "")) for name in (*told, *sections)}
    if not (news := {name: one for name, one in now.items() if told.get(name) != one}):
        return None
    parts = (tagged(name, sections.get(name, "(This no longer applies.)")) for name in news)
    return Aside(tagged("update", "\n".join(parts)), turn_id, {"told": news})


def _choices(kit: Kit) -> str:
    servers = wanted_servers(kit.profile, kit.config)
    chosen = [
        __version__,
        kit.reader.name,
        bool(kit.spec.member or kit.profile.team),
        kit.profile.model_dump(mode="json", include=_PROFILE_CHOICES),
        kit.options.model_dump(mode="json", include=_OPTION_CHOICES),
        [tool.to_json() for tool in kit.spec.tools],
        {name: [one.include, one.exclude, one.rename] for name, one in servers.items()},
    ]
    return _digest(json.dumps(chosen, sort_keys=True))


def _digest(words: str) -> str:
    return hashlib.sha256(words.encode(errors="replace")).hexdigest()[:12]
