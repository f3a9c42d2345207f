"""`agentls agents`, `approvals`, `undo` and `usage`."""

import json

import pytest

from agentls_client import tool
from tests.support.model_server import Held, Text, Tokens, ToolCalls


async def until(turn, kind):
    async for event in turn:
        if event.type == kind:
            return event
    pytest.fail(f"the turn had no {kind}")


@pytest.fixture
async def talked(client, model):
    """An agent with two turns."""
    model.play(["Paris.", "Rome."], default="Again.")
    agent = await client.create(policy="read_only", name="Capitals")
    await agent.prompt("France?")
    await agent.prompt("Italy?")
    return agent


async def test_list_search_rename_archive_delete(cli, client, talked):
    other = (await cli("agents", "create", "--profile", "code")).stdout.strip()
    head, *rows = (await cli("agents")).stdout.splitlines()
    assert [row.split()[:2] for row in rows] == [[other, "idle"], [talked.id, "idle"]]
    assert rows[1][head.index("NAME") :] == "Capitals"
    found = json.loads((await cli("agents", "--json", "search", "Rome")).stdout)
    assert [agent["agentId"] for agent in found["agents"]] == [talked.id]

    await cli("agents", "rename", "capitals", "Città")
    await cli("agents", "archive", talked.id[:-1])
    assert "Città" in (await cli("agents", "--archived")).stdout
    await cli("agents", "unarchive", "Città")
    await cli("agents", "delete", other)
    assert [agent.name for agent in await client.agents()] == ["Città"]


async def test_show_rewind_and_history(cli, talked):
    shown = (await cli("agents", "show", "last")).stdout.splitlines()
    assert [line for line in shown[3:] if "completed" not in line] == [
        *("› France?", "Paris.", "› Italy?", "Rome."),
    ]
    paris = next(e for e in (await talked.history()).entries if e.text == "Paris.")
    await cli("agents", "rewind", "last", paris.entry_id)
    rows = (await cli("agents", "history", "last")).stdout.splitlines()[1:]
    assert [(row[0], row.split()[-1]) for row in rows] == [
        *(("*", "France?"), ("*", "Paris."), (" ", "Italy?"), (" ", "Rome.")),
    ]


async def test_fork_export_import_compact(cli, client, model, talked):
    fork = (await cli("agents", "fork", "last")).stdout.strip()
    exported = (await cli("agents", "export", fork)).stdout
    imported = (await cli("agents", "import", "-", input=exported)).stdout.strip()
    await client.agent(imported).prompt("Spain?")
    assert model.requests[-1].prompts == ["France?", "Italy?", "Spain?"]
    assert "Rome." in (await cli("agents", "export", fork, "--format", "markdown")).stdout
    assert "tokens" in (await cli("agents", "compact", imported)).stdout


async def test_configure_and_state(cli, model, talked):
    await cli("agents", "configure", "last", "--model", "openai-chat:big", "--max-requests", "7")
    await talked.prompt("Spain?")
    assert model.requests[-1].json["model"] == "big"
    left = (await cli("agents", "configure", "last", "--reset", "model")).stdout
    assert left == 'limits {"turn": {"requests": 7}}\n'

    await cli("agents", "state", "last", "ticket", '{"id": 42}', "--scope", "workspace")
    assert (await talked.state()).workspace == {"ticket": {"id": 42}}
    assert (await cli("agents", "state", "last", "ticket")).stdout == '{"id": 42}\n'


async def test_steering_a_running_turn_while_following_it(cli, user, client, model, ws):
    model.play([held := Held(ToolCalls.one("list_dir", path=".")), "First.", "Second."])
    agent = await client.create(policy="read_only")
    turn = agent.prompt("go")
    await model.request(1)
    follower = await user.spawn("agents", "follow", "last", "--until-idle", cwd=ws)
    await follower.stdout.readuntil("› go\n".encode())
    item = (await cli("agents", "steer", "last", "left")).stdout.strip()
    await cli("agents", "follow-up", "last", "-", input="and then")
    queue = (await cli("agents", "queue", "last", "--edit", item, "right")).stdout
    assert [row.split(maxsplit=1)[1].split() for row in queue.splitlines()[1:]] == [
        ["steer", "right"],
        ["follow-up", "and", "then"],
    ]
    await cli("agents", "wait", "last", "--timeout", "0.01", status=1)
    held.release()
    assert (await turn).text == "Second."
    followed = (await follower.communicate())[0].decode().splitlines()
    assert follower.returncode == 0
    assert followed[1:-1] == ["steer: right", "First.", "follow-up: and then", "Second."]


async def test_cancel_then_resume_reports_it(cli, client, model):
    model.play([Held()])
    turn = (await client.create(policy="read_only")).prompt("go")
    await model.request(1)
    await cli("agents", "cancel", "last")
    assert (await turn).status == "cancelled"
    await cli("agents", "resume", "last", status=130)


async def test_answering_approvals_and_revoking_a_grant(cli, client, model, ws):
    (ws / "mine.txt").write_bytes(b"mine\r\n")
    writes = [ToolCalls.one("create_file", path=name, content="theirs\n") for name in "abc"]
    model.play([*writes, "Done."])
    turn = (await client.create(policy="workspace_only")).prompt("go")

    first = (await until(turn, "approval.requested")).approval_id
    assert first in (await cli("approvals")).stdout
    assert "\n+theirs\n" in (await cli("approvals", "show", first)).stdout
    await cli("approvals", "deny", first, "--reason", "Not a")
    assert "answered already" in (await cli("approvals", "allow", first, status=1)).stderr
    second = (await until(turn, "approval.requested")).approval_id
    await cli("approvals", "allow", second, "--amend", "b", "mine.txt")
    third = (await until(turn, "approval.requested")).approval_id
    await cli("approvals", "allow", third, "--remember", "workspace")
    await turn
    assert "Not a" in model.requests[1].results[0]
    assert [(ws / name).read_text() for name in "bc"] == ["mine\n", "theirs\n"]

    grant = (await cli("approvals", "grants")).stdout.splitlines()[1].split()[0]
    await cli("approvals", "revoke", grant)
    assert (await cli("approvals", "grants")).stderr == "No grants.\n"


async def test_answering_a_question_and_a_deferred_call(cli, client, model):
    @tool(deferred=True)
    def deploy() -> None:
        """Deploy."""

    model.play([ToolCalls.one("ask_question", question="Where?"), ToolCalls.one("deploy"), "Ok."])
    turn = (await client.create(policy="read_only", tools=[deploy])).prompt("go")
    for text in ("Staging", "It is live"):
        await cli(
            "approvals", "answer", (await until(turn, "approval.requested")).approval_id, text
        )
    await turn
    assert "Staging" in model.requests[-1].results[0]
    assert model.requests[-1].results[1] == "It is live"


async def test_undo_preview_redo_and_conflict(cli, client, model, ws):
    (file := ws / "a.txt").write_text("a\n")
    model.play([ToolCalls.one("edit_file", path="a.txt", old="a", new="b")], default="Done.")
    await (await client.create(policy="workspace_only", on_approval=lambda _: True)).prompt("edit")
    await (await client.create(policy="read_only")).prompt("a later question")

    assert (await cli("undo", "--preview")).stdout.endswith("-b\n+a\n")
    assert file.read_text() == "b\n"
    assert (await cli("undo")).stdout == "undone a.txt\n"
    assert file.read_text() == "a\n"
    assert "nothing to undo" in (await cli("undo")).stderr
    await cli("undo", "--redo")
    assert file.read_text() == "b\n"
    file.write_text("mine\n")
    assert "conflict a.txt" in (await cli("undo", status=1)).stderr
    assert file.read_text() == "mine\n"


async def test_usage(cli, client, model):
    model.play([Text("ok", usage=Tokens(input=1200, output=30, cache_read=1000))])
    await (await client.create(policy="read_only")).prompt("hi")
    _, row = (await cli("usage", "--by", "model", "--since", "1h")).stdout.splitlines()
    assert row.split() == ["openai-chat:scripted", "1", "0", "1,200", "1,000", "83%", "30", "-"]
    assert json.loads((await cli("usage", "--json", "--since", "2999-01-01")).stdout)["rows"] == []
