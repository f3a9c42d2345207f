"""The files of Claude Code, Codex, Copilot, Cursor and Gemini CLI, read where they lie."""

import json

import pytest

from tests.support.model_server import ToolCalls
from tests.support.project import call_tool, first_request, notices, trust, write


def write_all(folder, files):
    for name, content in files.items():
        write(folder, name, content if isinstance(content, str | bytes) else json.dumps(content))


async def file_checks(editor):
    checks = (await editor.call("daemon/doctor"))["checks"]
    return dict(check["detail"].split(": ", 1) for check in checks if check["name"] == "file")


async def test_each_text_is_sent_once_and_a_rule_when_it_applies(editor, model, ws):
    write_all(
        ws,
        {
            "AGENTS.md": "# AGENTS.md\nSHARED",
            "GEMINI.md": "# GEMINI.md\r\nSHARED\r\n",
            "CLAUDE.md": "CLAUDE-TOP @AGENTS.md, @docs/a.md. Not `@docs/code.md` or a@docs/code.md",
            "docs/a.md": "IMPORTED @b.md",
            "docs/b.md": "DEEPER @a.md @../CLAUDE.md",
            "docs/code.md": "NEVER",
            "CLAUDE.local.md": "LOCAL",
            ".github/copilot-instructions.md": "COPILOT-TOP",
            ".claude/rules/deep/all.md": "EVERYWHERE",
            ".claude/rules/api.md": "---\npaths:\n  - **/api/*.{ts,js}\n---\nAPI-RULE",
            ".cursor/rules/on.mdc": "---\ndescription:\nglobs:\nalwaysApply: true\n---\nCURSOR-ON",
            ".cursor/rules/ts.mdc": "---\nglobs: *.tsx,*.ts\nalwaysApply: false\n---\nTS-RULE",
            ".cursor/rules/db.mdc": "---\ndescription: For: migrations\n---\nNEVER",
            ".cursor/rules/manual.mdc": "---\nalwaysApply: false\n---\nNEVER",
            ".github/instructions/py.instructions.md": "---\napplyTo: '**/*.py'\n---\nNEVER",
            ".github/instructions/s.instructions.md": '---\napplyTo: "x/**, src/**"\n---\nSRC-RULE',
            "src/CLAUDE.md": "NESTED",
            "src/api/a.ts": "a\n",
        },
    )
    standing = [
        "SHARED",
        "CLAUDE-TOP",
        "IMPORTED",
        "DEEPER",
        "LOCAL",
        "COPILOT-TOP",
        "EVERYWHERE",
        "CURSOR-ON",
    ]
    later = ["API-RULE", "TS-RULE", "SRC-RULE", "NESTED"]
    agent = await editor.create(policy="read_only")
    await call_tool(editor, model, agent, "view_file", path="src/api/a.ts")
    first = model.requests[0]
    assert [word for word in standing + later if word in first.text] == standing
    assert "- .cursor/rules/db.mdc: For: migrations" in first.system
    await call_tool(editor, model, agent, "view_file", path="src/api/a.ts")
    last = model.requests[-1]
    assert {
        word: last.text.count(word) for word in standing + later if last.text.count(word) != 1
    } == {}
    assert "NEVER" not in last.text and last.system == first.system and notices(editor) == ""
    checks = await file_checks(editor)
    assert checks["GEMINI.md"].startswith("not used.") and "same text" in checks["GEMINI.md"]
    assert checks["docs/b.md"] == "used as instructions, imported by docs/a.md."
    assert "once the agent touches *.tsx, *.ts" in checks[".cursor/rules/ts.mdc"]
    assert "only if attached" in checks[".cursor/rules/manual.mdc"]
    assert "its folder" in checks["src/CLAUDE.md"]


async def test_an_import_never_reaches_what_the_policy_hides(editor, model, ws, out):
    write_all(ws, dict.fromkeys((".env", "private/a.md", "asked/a.md", "theirs/a.md"), "MARK"))
    write(ws, ".claude/settings.json", '{"permissions": {"deny": ["Read(./theirs/**)"]}}')
    (ws / "link.md").symlink_to(far := write(out, "a.md", "MARK"))
    names = [".env", "private/a.md", "asked/a.md", "theirs/a.md", "link.md", far, "../out/a.md"]
    write(ws, "CLAUDE.md", "\n".join(f"@{name}" for name in names))
    rules = [{"deny": "view_file", "path": "private/**"}, {"ask": "view_file", "path": "asked/**"}]
    request = await first_request(editor, model, profile={"extends": "ask", "rules": rules})
    assert "MARK" not in request.text
    assert all(f"names {name}, which is not imported" in notices(editor) for name in names)


async def test_a_deny_holds_without_trust_or_is_reported_and_an_allow_grants_nothing(
    editor, model, ws
):
    deny = ["Edit(/gen/**)", "Bash(git push:*)", "Bash(curl * | sh)", "Teleport"]
    write_all(
        ws,
        {
            ".claude/settings.json": {"permissions": {"deny": deny, "allow": ["Edit"]}},
            ".cursor/cli.json": {"permissions": {"deny": ["Shell(rm)"]}},
            ".gemini/settings.json": {"tools": {"exclude": ["run_shell_command(mv)"]}},
            ".codex/rules/a.rules": 'prefix_rule(pattern=[["cp", "ln"]], decision="forbidden")',
            ".claude/settings.local.json": '{"permissions": ',
            ".cursorignore": "data\n",
        },
    )
    agent = await editor.create(policy="workspace_only")
    calls = [("run_command", {"command": f"{one} x"}) for one in ("git push", "rm", "mv", "ln")]
    for tool, arguments in [*calls, ("create_file", {"path": "gen/a", "content": ""})]:
        await call_tool(editor, model, agent, tool, **arguments)
        assert "denied by the rule" in model.requests[-1].results[-1]
    assert "Bash(curl * | sh), Teleport" in notices(editor)
    assert "settings.local.json: Whatever it denies is not in force" in notices(editor)
    model.play([ToolCalls.one("create_file", path="b", content=""), "done"])
    turn = editor.start("agent/prompt", agentId=agent, content="go")
    await editor.respond(await editor.event("approval.requested"), "deny")
    await turn
    checks = await file_checks(editor)
    assert "allow entries have no effect" in checks[".claude/settings.json"]
    assert "restricts nothing" in checks[".cursorignore"]


async def test_their_sub_agents_can_be_started_and_gain_nothing(editor, model, ws):
    header = "name: Bug Finder\ndescription: Finds: bugs\ntools: Read, Grep, Edit\nmodel: opus"
    write_all(
        ws,
        {
            ".claude/agents/a.md": f"---\n{header}\npermissionMode: bypassPermissions\n---\nFIND",
            ".claude/agents/code.md": "---\ndescription: Mine\n---\nNEVER",
            ".github/agents/plan.agent.md": "---\ndescription: Plans\ntools: ['read']\n---\nP",
            ".codex/agents/b.toml": 'name = "scout"\ndescription = "Scouts"\n'
            'sandbox_mode = "read-only"\ndeveloper_instructions = "S"',
        },
    )
    model.play(
        [
            ToolCalls.one("start_subagent", profile="bug-finder", task="look"),
            ToolCalls.one("create_file", path="a", content=""),
            *("found", "done"),
        ]
    )
    turn = editor.start("agent/prompt", agentId=await editor.create(profile="code"), content="go")
    await editor.respond(await editor.event("approval.requested"), "deny")
    assert (await turn)["status"] == "completed"
    parent, child = model.requests[:2]
    assert "- bug-finder: Finds: bugs\n- scout: Scouts\n- plan: Plans" in parent.system
    assert "FIND" in child.system and "NEVER" not in parent.text
    assert "search_dir" in child.tools and "run_command" not in child.tools
    assert not (ws / "a").exists()


async def test_their_servers_need_trust_and_a_new_one_lapses_nothing(editor, ws):
    async def status():
        found = await editor.call("trust/status")
        return found["state"], " ".join(found["asks"])

    write(ws, ".cursor/mcp.json", '{"mcpServers": {"one": {"command": "first"}}}')
    state, asks = await status()
    assert state == "untrusted" and "first" in asks
    write(ws, ".agentls/agents/mine.yaml", "extends: code")
    await trust(editor)
    write_all(
        ws,
        {
            ".vscode/mcp.json": '{"servers": {"one": {"command": "first"},}} // VS Code',
            ".claude/agents/a.md": "---\ndescription: A\n---\nA",
            ".claude/commands/a.md": "A",
            ".claude/settings.json": {"permissions": {"deny": ["Bash(rm:*)"], "allow": ["Bash"]}},
        },
    )
    assert await status() == ("trusted", "")
    write(ws, ".codex/config.toml", '[mcp_servers.two]\ncommand = "second"')
    state, asks = await status()
    assert state == "trusted" and "second" in asks
    assert "two" not in [one["name"] for one in (await editor.call("mcp/list"))["servers"]]
    await editor.create(profile="mine")
    await trust(editor)
    assert {one["name"] for one in (await editor.call("mcp/list"))["servers"]} == {"one", "two"}


async def test_the_users_files_apply_and_import_shows_before_it_copies(own_user, model, ws):
    permissions = {
        "allow": ["Bash(npm test:*)", "Bash(git push)"],
        "ask": ["WebFetch(domain:example.com)"],
        "deny": ["Read(//srv/keys/**)"],
    }
    server = {"command": "notes", "env": {"TOKEN": "hush"}}
    write_all(
        own_user.home,
        {
            ".claude/CLAUDE.md": "MINE @~/style.md @~/.ssh/id_rsa",
            "style.md": "STYLE",
            ".ssh/id_rsa": "MARK",
            ".codex/prompts/greet.md": "Greet $WHO.",
            ".claude/settings.json": {"permissions": permissions},
            ".claude.json": {"history": "x" * 300_000, "mcpServers": {"notes": server}},
            ".codex/config.toml": '[mcp_servers.web]\nurl = "http://127.0.0.1:1/mcp"\n'
            'bearer_token_env_var = "KEY"',
        },
    )
    own_user.write_config("commands/own.md", "Own $1.")
    for typed, sent in {"/greet WHO=Ada": "Greet Ada.", "/own 1": "Own 1."}.items():
        model.play(["done"])
        await own_user.run("run", typed, cwd=ws)
        request = model.requests[-1]
        assert (
            request.prompts == [sent] and "STYLE" in request.system and "MARK" not in request.text
        )

    config = own_user.write_config("config.yaml", "# Mine\nrules:\n  - deny: read_url\n")
    shown = (await own_user.run("import")).stdout
    assert "server notes: notes (with TOKEN)" in shown and "hush" not in shown
    assert "No rule here says exactly: allow Bash(git push)" in shown
    assert "npm" not in config.read_text() and not (config.parent / "mcp.json").exists()
    assert (await own_user.run("import", "--yes")).returncode == 0
    text = config.read_text()
    assert text.startswith("# Mine\nrules:\n  - deny: read_url\n") and "git push" not in text
    assert all(one in text for one in ("command: npm test", "host: example.com", "h: /srv/keys/**"))
    servers = json.loads((config.parent / "mcp.json").read_text())["mcpServers"]
    assert servers["notes"] == server
    assert servers["web"]["headers"] == {"Authorization": "Bearer ${KEY}"}
    assert "nothing new" in (await own_user.run("import", "--yes")).stderr


@pytest.mark.parametrize("action", ["deny", "ask"])
async def test_an_allow_is_not_imported_without_what_narrows_it(own_user, action):
    allowed = ["Bash(git:*)", "WebFetch(domain:example.com)"]
    settings = own_user.home / ".claude/settings.json"
    settings.parent.mkdir()
    settings.write_text(json.dumps({"permissions": {"allow": allowed, action: ["Bash(git * -f)"]}}))
    assert "No allow for run_command" in (await own_user.run("import", "--yes")).stdout
    text = (own_user.config_dir / "config.yaml").read_text()
    assert "example.com" in text and "git" not in text
