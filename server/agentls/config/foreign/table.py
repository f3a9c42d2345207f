"""Where each tool keeps its files, and what it calls the tools that agentls has too."""

from typing import Literal, NamedTuple

from agentls.config.fields import snake

Kind = Literal["guide", "rule", "command", "sub-agent", "skill", "settings", "restriction"]
"""A guide always applies to its folder, while a rule's front matter says when it does. Settings
hold MCP servers and permissions. A restriction is only reported."""

OWN, CLAUDE, CODEX = "agentls", "Claude Code", "Codex"
COPILOT, CURSOR, GEMINI = "Copilot", "Cursor", "Gemini CLI"


class Place(NamedTuple):
    tool: str
    kind: Kind
    in_project: str | None
    in_home: str | None = None
    """Both are a file, or `FOLDER/*ENDING` for the files at any depth below a folder."""


# Of two files with one name or one text, the earlier counts.
PLACES = (
    Place(CODEX, "guide", None, ".codex/AGENTS.md"),
    Place(CODEX, "command", None, ".codex/prompts/*.md"),
    Place(CLAUDE, "guide", "CLAUDE.md"),
    Place(CLAUDE, "guide", ".claude/CLAUDE.md", ".claude/CLAUDE.md"),
    Place(CLAUDE, "guide", "CLAUDE.local.md"),
    Place(CLAUDE, "rule", ".claude/rules/*.md", ".claude/rules/*.md"),
    Place(CLAUDE, "command", ".claude/commands/*.md", ".claude/commands/*.md"),
    Place(CLAUDE, "sub-agent", ".claude/agents/*.md", ".claude/agents/*.md"),
    Place(CLAUDE, "skill", ".claude/skills/*skill.md", ".claude/skills/*skill.md"),
    Place(CLAUDE, "settings", ".claude/settings.json", ".claude/settings.json"),
    Place(CLAUDE, "settings", ".claude/settings.local.json"),
    Place(CODEX, "sub-agent", ".codex/agents/*.toml", ".codex/agents/*.toml"),
    Place(CODEX, "skill", ".codex/skills/*skill.md", ".codex/skills/*skill.md"),
    Place(CODEX, "settings", ".codex/config.toml", ".codex/config.toml"),
    Place(CODEX, "settings", ".codex/rules/*.rules", ".codex/rules/*.rules"),
    Place(COPILOT, "guide", ".github/copilot-instructions.md", ".copilot/copilot-instructions.md"),
    Place(COPILOT, "rule", ".github/instructions/*.instructions.md"),
    Place(COPILOT, "command", ".github/prompts/*.prompt.md"),
    Place(COPILOT, "sub-agent", ".github/agents/*.md", ".copilot/agents/*.md"),
    Place(COPILOT, "skill", ".github/skills/*skill.md", ".copilot/skills/*skill.md"),
    Place(COPILOT, "settings", ".vscode/mcp.json", ".copilot/mcp-config.json"),
    Place(CURSOR, "guide", ".cursorrules"),
    Place(CURSOR, "rule", ".cursor/rules/*.mdc"),
    Place(CURSOR, "rule", ".cursor/rules/*.md"),
    Place(CURSOR, "command", ".cursor/commands/*.md", ".cursor/commands/*.md"),
    Place(CURSOR, "sub-agent", ".cursor/agents/*.md", ".cursor/agents/*.md"),
    Place(CURSOR, "skill", ".cursor/skills/*skill.md", ".cursor/skills/*skill.md"),
    Place(CURSOR, "settings", ".cursor/mcp.json", ".cursor/mcp.json"),
    Place(CURSOR, "settings", ".cursor/cli.json", ".cursor/cli-config.json"),
    Place(CURSOR, "settings", ".cursor/hooks.json", ".cursor/hooks.json"),
    Place(CURSOR, "restriction", ".cursorignore"),
    Place(GEMINI, "guide", "GEMINI.md", ".gemini/GEMINI.md"),
    Place(GEMINI, "command", ".gemini/commands/*.toml", ".gemini/commands/*.toml"),
    Place(GEMINI, "sub-agent", ".gemini/agents/*.md", ".gemini/agents/*.md"),
    Place(GEMINI, "skill", ".gemini/skills/*skill.md", ".gemini/skills/*skill.md"),
    Place(GEMINI, "settings", ".gemini/settings.json", ".gemini/settings.json"),
    Place(GEMINI, "restriction", ".geminiignore"),
    Place(GEMINI, "restriction", ".gemini/policies/*.toml", ".gemini/policies/*.toml"),
)
FOLLOW_IMPORTS = (CLAUDE, CURSOR, GEMINI)
"""In their guides and rules, `@path` brings in that file."""

ONLY_IMPORTED = (
    Place(CLAUDE, "settings", None, ".claude.json"),
    *(
        Place(COPILOT, "settings", None, f"{folder}/Code/User/mcp.json")
        for folder in (".config", "Library/Application Support", "AppData/Roaming")
    ),
)
"""Large or often rewritten, and with nothing that applies in place."""

EDITS = ("edit_file", "create_file", "move_file", "delete_file")
_TOOLS = {
    ("view_file", "list_dir"): "read read_file read_many_files notebook_read view",
    ("list_dir",): "ls list_directory",
    ("search_dir",): "grep grep_search search_file_content text_search",
    ("find_file",): "glob file_search",
    ("view_file", "list_dir", "search_dir", "find_file"): "search codebase",
    EDITS: "edit multi_edit write write_file replace edit_files create_file",
    ("run_command",): "bash power_shell shell execute terminal run_shell_command shell_tool "
    "run_commands run_in_terminal",
    ("read_url",): "web web_fetch fetch",
    ("start_subagent", "explore"): "task agent run_subagent",
    ("update_plan",): "todo todos todo_write write_todos",
    ("get_diagnostics",): "problems",
    ("find_references", "find_definition"): "usages",
    ("load_skill",): "skill activate_skill",
    ("ask_question",): "ask_user_question ask_user",
    (): "web_search google_web_search notebook_edit bash_output kill_shell todo_read",
}
_BY_NAME = {name: ours for ours, names in _TOOLS.items() for name in names.split()}


def our_tools(name: str) -> tuple[str, ...] | None:
    """For another tool's name of a tool. None if it is not known; empty if there is no like."""
    if prefix := next((one for one in ("mcp__", "mcp_") if name.startswith(one)), None):
        server, _, tool = name.removeprefix(prefix).partition(prefix.removeprefix("mcp"))
        return (f"{server}/{tool or '*'}",)
    group, slash, member = name.partition("/")
    if slash and snake(group) not in _BY_NAME:
        return (name,)
    # VS Code writes a member of a group of tools as `edit/editFiles`.
    return _BY_NAME.get(snake(member or group))
