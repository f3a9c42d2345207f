"""How a tool call looks to an ACP client."""

import re
from collections.abc import Iterator

from agentls.acp.roots import Roots
from agentls.system.display import fenced
from agentls.workspace.disk.paths import uri_to_path
from agentls.workspace.text.diff import split_lines
from agentls_protocol.wire import Json

_KINDS = {"read": "read", "edit": "edit", "command": "execute", "network": "fetch"}
_KINDS_BY_TOOL = {
    "find_file": "search",
    "search_dir": "search",
    "delete_file": "delete",
    "move_file": "move",
}
_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")


def call_id(event: Json) -> str:
    """Models reuse their ids, and a sub-agent's calls show in the same session."""
    return f"{event['turnId']}:{event['callId']}"


def started(event: Json, roots: Roots) -> Json:
    paths = filter(None, map(uri_to_path, event.get("uris", ())))
    return {
        "toolCallId": call_id(event),
        "name": event["tool"],
        "title": event["title"],
        "kind": _KINDS_BY_TOOL.get(event["tool"]) or _KINDS.get(event["kind"], "other"),
        "status": "in_progress",
        "locations": [{"path": roots.show(path)} for path in paths],
        "rawInput": event["args"],
    }


def proposal(approval: Json, roots: Roots) -> list[Json]:
    """All that a person needs to decide, in full."""
    content = [verbatim(approval["command"])] if approval.get("command") else []
    for change in approval.get("changes", ()):
        if change["kind"] == "move":
            content.append(verbatim(f"{change['path']} -> {change['newPath']}"))
        else:
            path = roots.show(change["path"])
            content.append(_diff(path, change.get("oldText"), change.get("newText", "")))
    if reason := approval.get("reason"):
        content.append(verbatim(reason))
    return content


def ended(event: Json, roots: Roots) -> Json:
    landed = list(_hunks(event.get("diff", ""), roots))
    return {
        "toolCallId": call_id(event),
        "status": "completed" if event["status"] == "ok" else "failed",
        "content": [*landed, verbatim(event["output"])],
    }


def verbatim(text: str) -> Json:
    """Clients draw Markdown, and a file's or a command's text must stay text."""
    return {"type": "content", "content": {"type": "text", "text": fenced(text)}}


def _diff(path: str, old: str | None, new: str) -> Json:
    return {"type": "diff", "path": path, "oldText": old, "newText": new}


def _hunks(patch: str, roots: Roots) -> Iterator[Json]:
    """ACP has no patch format, so each hunk of what landed is shown as a text before and after."""
    lines = iter(split_lines(patch.replace("\n\\ No newline at end of file\n", "\0\n")))
    source = target = ""
    for line in lines:
        if line.startswith("--- "):
            source = line[4:-1]
        elif line.startswith("+++ "):
            target = line[4:-1]
        elif counts := _HUNK.match(line):
            old: list[str] = []
            new: list[str] = []
            while len(old) < int(counts[1] or 1) or len(new) < int(counts[2] or 1):
                row = next(lines, " ").removesuffix("\0\n")
                if row[0] != "+":
                    old.append(row[1:])
                if row[0] != "-":
                    new.append(row[1:])
            path = roots.show((source if target == "/dev/null" else target)[2:])
            yield _diff(path, None if source == "/dev/null" else "".join(old), "".join(new))
