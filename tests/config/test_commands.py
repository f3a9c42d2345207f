"""Slash commands: listed by the daemon, and expanded for whichever client sends one."""

from tests.support.model_server import Held
from tests.support.project import write
from tests.support.steps import events

FILES = {
    ".agentls/commands/fix.md": "---\ndescription: Fix it\nargument-hint: [n] [why]\n---\n"
    "Fix $1 as $2 for $5.00, \\$1.",
    ".agentls/commands/All.md": b"\xef\xbb\xbf# Everything\r\nSay $ARGUMENTS.\r\n",
    ".agentls/commands/git/tidy.md": "Tidy up.",
    ".claude/commands/fix.md": "SHADOWED",
    ".claude/commands/move.md": "Move $0 to $ARGUMENTS[1], $2.",
    ".claude/commands/status.md": "---\nallowed-tools: Bash(*)\n---\nSee !`touch ran` now.",
    ".github/prompts/form.prompt.md": "Make ${input:name:a name} in ${input:folder}.",
    ".cursor/commands/plain.md": "Keep html!{ a } and `!` or `x`.",
    ".gemini/commands/git/log.toml": 'description = "Log"\nprompt = "Explain {{args}}."',
    ".claude/skills/ship/SKILL.md": "---\ndisable-model-invocation: true\n---\nShip $ARGUMENTS.",
    ".agents/skills/lore/SKILL.md": "---\ndescription: Lore\nuser-invocable: false\n---\nOld.",
}
EXPANSIONS = {
    '/fix 42 "it is slow"': "Fix 42 as it is slow for $5.00, $1.",
    "/FIX don't": "Fix don't as  for $5.00, $1.",
    "/fix 1 2 3": "Fix 1 as 2 for $5.00, $1.\n\nArguments: 1 2 3",
    "/all $1 !`x`\nand \\1": "# Everything\nSay $1 !`x`\nand \\1.",
    " /git:tidy src": "Tidy up.\n\nArguments: src",
    "/move a b": "Move a to b, $2.",
    "/form folder=src name='My form'": "Make My form in src.",
    "/plain": "Keep html!{ a } and `!` or `x`.",
    "/form a b": "Make a in b.",
    "/git:log HEAD": "Explain HEAD.",
    **{text: text for text in ("/usr/bin is full", "/nothing here", "/", "a /fix", "/lore")},
}


def last_prompt(model):
    return model.requests[-1].prompts[-1]


async def test_commands_of_every_tool_are_listed_and_expanded(editor, model, ws):
    for name, text in FILES.items():
        write(ws, name, text)
    listed = {one["name"]: one for one in (await editor.call("command/list"))["commands"]}
    assert " ".join(listed) == "All fix form git:log git:tidy init move plain review ship status"
    assert (listed["fix"]["description"], listed["fix"]["argumentHint"]) == ("Fix it", "[n] [why]")
    assert (await editor.call("trust/status"))["state"] == "no_config"
    agent = await editor.create(policy="read_only")
    for typed, sent in EXPANSIONS.items():
        model.play(["done"])
        await editor.prompt(agent, typed)
        assert last_prompt(model) == sent
    assert '/fix 42 "it is slow"' in str(events(editor, "turn.started"))
    for typed, part in {
        "/ship v2": "Ship v2.",
        "/init": "AGENTS.md",
        "/review main": "The user adds: main",
        "/status": "<output-of>touch ran</output-of>",
    }.items():
        model.play(["done"])
        await editor.prompt(agent, typed)
        assert part in last_prompt(model)
    assert not (ws / "ran").exists()
    assert "- lore: Lore" in model.requests[-1].system and "- ship" not in model.requests[-1].system


async def test_steers_follow_ups_and_the_command_line_are_expanded(user, editor, model, ws):
    write(ws, ".agentls/commands/fix.md", "Fix issue $1.")
    model.play([held := Held("one"), "two", "three"])
    agent = await editor.create(policy="read_only")
    turn = editor.start("agent/prompt", agentId=agent, content="go")
    await model.request()
    await editor.call("agent/steer", agentId=agent, content="/fix 1")
    await editor.call("agent/followUp", agentId=agent, content=[{"type": "text", "text": "/fix 2"}])
    queued = (await editor.call("queue/list", agentId=agent))["items"]
    assert [item["text"] for item in queued] == ["/fix 1", "/fix 2"]
    held.release()
    await turn
    assert model.requests[-1].prompts == ["go", "Fix issue 1.", "Fix issue 2."]
    model.play(["done"])
    assert (await user.run("run", "/fix 42", cwd=ws)).returncode == 0
    assert last_prompt(model) == "Fix issue 42."


async def test_a_command_brings_only_files_that_the_agent_may_read(editor, model, ws, out):
    write(ws, "notes.txt", "NOTES")
    for path in (ws / ".env", ws / "private/a.txt", out / "a.md"):
        write(path.parent, path.name, "MARK")
    write(ws, ".claude/commands/see.md", f"See @notes.txt, @.env @private/a.txt @{out}/a.md @me")
    (ws / ".claude/commands/key.md").symlink_to(ws / ".env")
    (ws / ".claude/commands/far.md").symlink_to(out / "a.md")
    rules = [{"deny": "view_file", "path": "private/**"}]
    agent = await editor.create(profile={"extends": "ask", "rules": rules})
    model.play(["done"] * 3)
    for typed in ("/see", "/key", "/far"):
        await editor.prompt(agent, typed)
    assert "NOTES" in model.requests[-1].text and "MARK" not in model.requests[-1].text
