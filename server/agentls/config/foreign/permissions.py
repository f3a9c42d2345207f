"""Turns other tools' permission entries, such as `Bash(git push:*)`, into rules."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from pydantic import ValidationError

from agentls.config.foreign.files import File
from agentls.config.foreign.table import CLAUDE, CURSOR, EDITS, our_tools
from agentls.config.formats.document import Document
from agentls.config.profile import Action, Rule
from agentls.config.restrictions.dead import report_dead
from agentls.config.settings import Settings

_ENTRY = re.compile(r"\s*([^()\s]+)\s*(?:\((.*)\))?\s*", re.DOTALL)


class Translation(NamedTuple):
    rules: list[Rule]
    lost: list[str]
    """The entries that the rules do not say, or say only in part."""


def translate(action: Action, entries: Iterable[str], file: File) -> Translation:
    """An `allow` never comes out wider than it was."""
    rules: list[Rule] = []
    lost: list[str] = []
    source = "user" if file.is_users else "project"
    for entry in entries:
        wanted, is_whole = _meaning(action, entry, file)
        try:
            found = [
                Rule.model_validate({action: tool, **scope, "source": source})
                for tool, scope in wanted
            ]
        except ValidationError:
            found, is_whole = [], False
        if _is_dead(found):
            found, is_whole = [], False
        if is_whole or action != "allow":
            rules += found
        if not is_whole:
            lost.append(entry)
    return Translation(list(dict.fromkeys(rules)), lost)


def tools_of(entry: str) -> tuple[str, ...]:
    """The tools that an entry is about, even if no rule can say the rest of it."""
    match = _ENTRY.fullmatch(entry)
    return tuple(our_tools(match[1]) or ()) if match else ()


def _is_dead(rules: list[Rule]) -> bool:
    report_dead(document := Document(None), Settings.model_construct(rules=rules))
    return bool(document.errors)


def _meaning(
    action: Action, entry: str, file: File
) -> tuple[list[tuple[str, dict[str, str]]], bool]:
    """Each tool with its scope, and whether that is all of the entry."""
    if not (match := _ENTRY.fullmatch(entry)):
        return [], False
    name, detail = match[1], (match[2] or "").strip()
    if name == "Mcp":
        return [(re.sub(r" *[:,] *", "/", detail), {})], True
    tools = ("*",) if name == "*" else our_tools(name)
    if not tools:
        return [], tools is not None
    if action == "allow" and tools == EDITS:
        tools = ("edit_file", "create_file")
    if detail in ("", "*") or (detail == "**" and tools == ("run_command",)):
        if action != "allow" and "view_file" in tools:
            tools = ("view_file", "search_dir")
        return [(tool, {}) for tool in tools], True
    if tools == ("run_command",):
        prefix = re.sub(r"[ :]?\*$", "", detail).strip()
        if file.place.tool == CURSOR:
            prefix = re.sub(r"^([^\s:]+):", r"\1 ", prefix)  # It writes `git:push`.
        if re.search(r"[*|;&<>]", prefix):
            return [], False
        # A rule names whole words that a command starts with. Claude Code also has exact commands.
        is_exact = prefix == detail and file.place.tool == CLAUDE
        cuts_a_word = re.search(r"[^ :]\*$", detail)
        is_whole = not is_exact if action == "allow" else not cuts_a_word
        return [("run_command", {"command": prefix})], is_whole
    if tools == ("read_url",):
        return [("read_url", {"host": detail.removeprefix("domain:")})], True
    if {*tools} <= {*EDITS, "view_file", "list_dir", "search_dir", "find_file"}:
        tools = ("view_file",) if "view_file" in tools else tools
        return [(tool, {"path": _path(detail, file)}) for tool in tools], not detail.startswith("!")
    return [], False


def _path(pattern: str, file: File) -> str:
    """For Claude Code, `//` starts at the root, and `/` at the project or the settings' folder."""
    if file.place.tool != CLAUDE or not pattern.startswith("/"):
        return pattern
    if pattern.startswith("//"):
        return pattern[1:]
    return f"~/.claude{pattern}" if file.is_users else f".{pattern}"
