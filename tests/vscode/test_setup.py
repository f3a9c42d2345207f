"""First run, a lost daemon, and help in profile files."""

import json
import os
import signal

from tests.support.model_server import Held, ModelServer, Text, ToolCalls
from tests.vscode.window import IN_THE_WINDOW, expect

pytestmark = IN_THE_WINDOW

ANOTHER = "Another endpoint that speaks Chat Completions"
PING = ToolCalls.one("ping", word="hello")


async def test_a_first_run_leads_from_no_server_and_no_model_to_an_answer(window):
    config = window.user.config_dir / "config.yaml"
    try:
        window.configure(path="/no/such/agentls", model="")
        await expect(window.chat.locator(".step")).to_contain_text("/no/such/agentls")
        await expect(window.button("Install Server")).to_be_visible()

        window.configure(model="")
        await expect(window.button("Set Up a Model")).to_be_visible()
        await window.send("Hello?")
        problem = window.chat.get_by_role("alert")
        await expect(problem).to_contain_text("No model is set")
        await expect(problem).not_to_contain_text("--model")
        await expect(window.message).to_have_value("Hello?")

        await problem.get_by_role("button", name="Set Up a Model").click()
        window.model.play([PING])
        await window.pick(ANOTHER)
        await window.answer("Base URL", f"{window.model.url}/v1")
        await window.answer("Key", "typed-secret ")
        await window.pick("scripted")
        await window.is_connected()
        await window.ask("Hello?", "Hello.")
        await window.ends()
        assert window.model.requests[-1].headers["Authorization"] == "Bearer typed-secret"
        for settings in [*window.data.glob("*/settings.json"), config]:
            assert "typed-secret" not in settings.read_text()

        with ModelServer([PING, "Hello again."]) as second:
            await window.command("Set Up a Model…")
            await window.pick(ANOTHER)
            await window.answer("Base URL", f"{second.url}/v1")
            await window.answer("Key", "")
            await window.pick("Another model…")
            await window.answer("Model name", " second ")
            await expect(window.button("Model: second")).to_be_visible()
            await window.ask("And you?")
            await window.ends()
            assert [each.headers["Authorization"] for each in second.requests] == [None, None]
    finally:
        config.unlink(missing_ok=True)
        window.configure()
    await window.command("Reconnect")
    await window.is_connected()


async def kill_daemon(user):
    status = await user.run("daemon", "status", "--json")
    os.kill(json.loads(status.stdout)["pid"], signal.SIGKILL)


async def test_an_answer_and_an_approval_outlast_a_killed_daemon(window):
    create = ToolCalls.one("create_file", path="after.txt", content="kept\n")
    await window.ask("Write it", Held(Text(["Void", " text"]), after=1), create, "Written.")
    await expect(window.turn).to_contain_text("Void")
    await kill_daemon(window.user)
    await window.button("Resume").click()
    await expect(window.approval).to_contain_text("after.txt")

    await kill_daemon(window.user)
    await window.button("Accept").click()
    await window.ends()
    await expect(window.turn.locator(".markdown")).to_have_text("Written.")
    assert (window.ws / "after.txt").read_text() == "kept\n"


async def test_profile_files_complete_keys_and_values(window):
    path = window.write("examples/agentls/agents/new.yaml", "triggers:\n  - prompt: x\n    ")
    await window.open(str(path.relative_to(window.ws)))
    suggestion = window.page.locator(".suggest-widget.visible .monaco-list-row.focused")
    await window.keyboard.press("Control+End")
    for typed, offered in [("age", "agent"), ("con", "continue")]:
        await window.keyboard.type(typed)
        await window.keyboard.press("Control+Space")
        await expect(suggestion.locator(".label-name")).to_have_text(offered)
        await window.keyboard.press("Enter")
    await window.shows("triggers:", "  - prompt: x", "    agent: continue")


async def test_the_model_gets_the_editors_diagnostics_and_definitions(window):
    window.write("site.css", ":root { --ink: red; }\na { color: var(--ink); }\nb { colr: red; }\n")
    await window.open("site.css")
    await expect(window.page.locator(".squiggly-warning")).to_be_visible()
    calls = [
        ("find_definition", {"path": "site.css", "line": 2, "symbol": "--ink"}),
        ("get_diagnostics", {}),
    ]
    await window.ask("Look", ToolCalls(calls), "Seen.")
    await window.ends()
    definition, diagnostics = window.model.requests[1].results
    assert "site.css:1" in definition
    assert "site.css:3" in diagnostics and "colr" in diagnostics
