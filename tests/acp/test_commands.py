"""The daemon's slash commands, in an ACP client."""

from tests.support.project import write


async def test_a_projects_command_is_offered_with_its_hint(acp, ws):
    write(ws, ".claude/commands/fix.md", "---\nargument-hint: [issue]\n---\nFix $1.")
    await acp.new()

    commands = (await acp.update("available_commands_update"))["availableCommands"]

    assert {"name": "fix", "description": "Fix $1.", "input": {"hint": "[issue]"}} in commands
