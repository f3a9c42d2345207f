"""`agentls run` without a terminal."""

import asyncio
import base64
import json
import re
import signal

import pytest

from tests.support.model_server import Answer, Held, HttpError, Text, ToolCalls
from tests.support.rpc import PATIENCE

WRITE = ToolCalls.one("create_file", path="new.txt", content="new\n")
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


async def test_the_answer_alone_goes_to_stdout(cli, model, ws, client):
    (ws / "a.txt").write_text("hello\n")
    model.play([Answer("Let me look.", [("view_file", {"path": "a.txt"})]), "It says héllo."])
    done = await cli("run", "What does a.txt say?")
    [agent] = await client.agents()
    assert done.stdout == "It says héllo.\n"
    assert done.stderr.splitlines()[0] == f"agent {agent.agent_id}"
    assert agent.policy == "read_only"


async def test_json_prints_the_stored_events(cli, model, client):
    model.play([Text(["a", "b"])])
    done = await cli("run", "--json", "hi")
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.stderr == ""
    assert (events[0]["type"], events[-1]["type"]) == ("turn.started", "turn.ended")
    assert "".join(e["text"] for e in events if e["type"] == "text.delta") == "ab"
    assert events[-1] == (await client.agent(events[0]["agentId"]).snapshot()).events[-1]


async def test_an_approval_with_nobody_to_ask_is_refused(cli, model, ws):
    model.play([WRITE, "I could not."])
    done = await cli("run", "--policy", "workspace-only", "write", status=3)
    assert done.stdout == "I could not.\n"
    assert "--yes would allow it" in done.stderr
    assert "Nobody is there" in model.requests[1].results[0]
    assert not (ws / "new.txt").exists()


async def test_yes_covers_only_the_ordinary_asks(cli, model, ws):
    (ws / ".env").write_text("KEY=made-up-marker\n")
    model.play([WRITE, ToolCalls.one("view_file", path=".env"), "Done."])
    done = await cli("run", "--policy", "workspace_only", "--yes", "write", status=3)
    assert (ws / "new.txt").read_text() == "new\n"
    assert "needs a person" in done.stderr
    assert "made-up-marker" not in model.requests[-1].text


async def test_a_question_never_waits(cli, model):
    model.play([ToolCalls.one("ask_question", question="Which one?"), "The first, then."])
    done = await cli("run", "--yes", "pick", status=3)
    assert done.stdout == "The first, then.\n"


async def test_stdin_is_read_only_on_request(cli, user, model, ws):
    model.play([], default="ok")
    process = await user.spawn("run", "hi", cwd=ws)  # Its stdin stays open.
    assert await asyncio.wait_for(process.wait(), PATIENCE) == 0
    await cli("run", "--stdin", "Explain", input=b"\xef\xbb\xbfcaf\xc3\xa9 \xff")
    await cli("run", "-", input="from the pipe")
    prompts = [request.prompts[-1] for request in model.requests]
    assert prompts == ["hi", "Explain\n\ncafé \ufffd", "from the pipe"]


async def test_output_schema(cli, model, ws):
    (ws / "s.json").write_bytes(b"\xef\xbb\xbf" + json.dumps(SCHEMA).encode() + b"\r\n")
    model.play(['{"n": "x"}', '{"n": 3}'])
    done = await cli("run", "--output-schema", "s.json", "count")
    assert json.loads(done.stdout) == {"n": 3}


async def test_attachments(cli, model, ws):
    (ws / "a.py").write_text("one\ntwo\nthree\n")
    (ws.parent / "out.log").write_text("first\nsecond\n")
    (ws / "shot.PNG").write_bytes(image := b"\x89PNG\r\n\x1a\nmade up")
    model.play(["ok"])
    await cli("run", "-a", "a.py:2-3", "-a", "../out.log:2", "-a", "shot.PNG", "look")
    sent = model.requests[0].text
    assert all(part in sent for part in ("three", "second", base64.b64encode(image).decode()))
    assert not any(part in "".join(model.requests[0].prompts) for part in ("one\n", "first"))


async def test_options_hold_for_one_turn(cli, model):
    model.play([], default="ok")
    options = [
        "--setting",
        "temperature=0.25",
        "--tools",
        "view_*",
        "--extra-instructions",
        "Rhyme.",
    ]
    await cli("run", *options, "first")
    await cli("run", "--resume", "last", "--model", "openai-chat:other", "second")
    first, second = model.requests
    assert (first.json["temperature"], first.tools) == (0.25, ["view_file"])
    assert "Rhyme." in first.system and "Rhyme." not in second.system
    assert (second.json["model"], second.prompts) == ("other", ["first", "second"])


async def test_a_limit_ends_it_and_retry_goes_on(cli, model):
    model.play([ToolCalls.one("list_dir", path="."), "Empty."])
    done = await cli("run", "--max-requests", "1", "look", status=4)
    assert done.stdout == ""
    assert (await cli(*done.stderr.split("Go on with: agentls ")[1].split())).stdout == "Empty.\n"


async def test_a_provider_failure(cli, model):
    model.play([HttpError(401, "wrong key \x1b[2J")])
    done = await cli("run", "hi", status=1)
    assert done.stdout == ""
    assert "wrong key" in done.stderr and "\x1b" not in done.stderr


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([" "], "prompt is empty"),
        (["--profile", "nope", "hi"], "No profile is named"),
        (["--profile", "mine", "hi"], "agentls trust"),
        (["--resume", "nope", "hi"], "no agent `nope`"),
        (["--output-schema", "bad.json", "hi"], "bad.json is not valid JSON"),
        (["--output-schema", "wrong.json", "hi"], "chema"),
        (["--attach", "gone.txt", "hi"], "Cannot read gone.txt"),
        (["--max-cost", "-1", "hi"], "cost"),
        (["--max-seconds", "inf", "hi"], "infinite"),
        (["--output-schema", "deep.json", "hi"], "recursion limit"),
        (["--config", "gone", "hi"], "--config needs a folder"),
    ],
)
async def test_bad_usage_names_its_cause(cli, client, model, ws, profile, args, cause):
    (ws / "bad.json").write_text("{")
    (ws / "wrong.json").write_text('{"type": 5}')
    (ws / "deep.json").write_text('{"not":' * 500 + "{}" + "}" * 500)
    profile("mine", "policy: workspace_only\n")
    done = await cli("run", *args, status=2)
    assert cause in done.stderr
    assert (done.stdout, model.requests, await client.agents()) == ("", [], [])


async def test_a_tool_list_that_names_no_tool_is_warned_of_once(cli, model):
    model.play([ToolCalls.one("list_dir", path="."), "ok"])
    done = await cli("run", "--quiet", "--tools", "list_*,edit_file,veiw_file,nope/*", "hi")
    assert model.requests[0].tools == ["list_dir"]
    assert re.findall("option: (.*)", done.stderr) == [
        "No tool is named `veiw_file`. Did you mean `view_file`?",
        "No MCP server is named `nope`.",
    ]


async def test_no_model_lists_the_ways_to_set_one(cli):
    done = await cli("run", "hi", env={"AGENTLS_MODEL": None}, status=2)
    assert "--model" in done.stderr and "AGENTLS_MODEL" in done.stderr


async def test_resume_cannot_change_the_policy(cli, client):
    agent = await client.create(policy="read_only")
    done = await cli("run", "--resume", agent.id, "--policy", "allow-all", "hi", status=2)
    assert "keeps its policy" in done.stderr


async def test_a_busy_agent_keeps_its_approval(cli, client, model):
    model.play([WRITE])
    agent = await client.create(policy="workspace_only")
    async for event in agent.prompt("write"):
        if event.type == "approval.requested":
            break
    assert "steer" in (await cli("run", "--resume", agent.id, "more", status=1)).stderr
    assert len(await agent.approvals()) == 1


async def test_standalone_with_trusted_files_from_elsewhere(cli, model, ws):
    (ws.parent / "ci/agents").mkdir(parents=True)
    (ws.parent / "ci/agents/bot.yaml").write_text("policy: workspace_only\ninstructions: Be a bot.")
    model.play([ToolCalls.one("run_command", command="echo ran > out"), "ok"])
    flags = ["--standalone", "--sandbox", "external", "--config", "../ci", "--profile", "bot"]
    done = await cli("run", *flags, "--yes", "--quiet", "go")
    assert (done.stdout, len(done.stderr.splitlines())) == ("ok\n", 1)
    assert "Be a bot." in model.requests[0].system
    assert (ws / "out").read_text() == "ran\n"


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
async def test_x3_the_turn_ends_with_the_command(user, client, model, ws, number, status):
    model.play([Held()])
    process = await user.spawn("run", "hi", cwd=ws)
    agent = client.agent((await process.stderr.readline()).split()[1].decode())
    await model.request(1)
    process.send_signal(number)
    assert await process.wait() == status
    await agent.wait()
    assert (await agent.resume()).status == "cancelled"


async def test_stopping_the_daemon_leaves_the_turn_to_be_resumed(own_user, model, ws):
    model.play([Held(), "Resumed."])
    process = await own_user.spawn("run", "hi", cwd=ws)
    await model.request(1)
    assert "interrupted" in (await own_user.run("daemon", "stop")).stdout
    assert await process.wait() == 1
    assert b"The daemon was stopped." in await process.stderr.read()
    assert "interrupted" in (await own_user.run("agents", "--standalone", cwd=ws)).stdout
    resumed = await own_user.run("run", "--standalone", "--resume", "last", cwd=ws)
    assert (resumed.returncode, resumed.stdout) == (0, "Resumed.\n")


async def test_p8_a_childs_approval_is_refused_too(cli, user, model, ws, profile):
    profile("boss", "policy: workspace_only\nsubagents: [code]\n")
    await user.trust(ws)
    model.play(
        [ToolCalls.one("start_subagent", profile="code", task="write"), WRITE, "No.", "Sad."]
    )
    done = await cli("run", "--profile", "boss", "go", status=3)
    assert done.stdout == "Sad.\n"
    assert "Refused, with nobody to ask: [" in done.stderr
    assert not (ws / "new.txt").exists()


async def test_a_draft_is_reviewed_and_merged_by_hunk(cli, model, ws):
    (ws / "a.txt").write_text("a\nb\nc\n")
    edits = [("edit_file", {"path": "a.txt", "old": old, "new": old.upper()}) for old in "ac"]
    model.play([ToolCalls(edits), "Drafted."])
    assert "The draft changes 1 file." in (await cli("run", "--draft", "shout")).stderr
    assert (ws / "a.txt").read_text() == "a\nb\nc\n"
    assert (await cli("agents", "diff", "last")).stdout.endswith("-a\n+A\n b\n-c\n+C\n")
    assert "Hunk 1 a.txt:3" in (await cli("agents", "diff", "last", "--hunks")).stdout
    assert (await cli("agents", "merge", "last", "--hunks", "1")).stdout == "merged a.txt\n"
    await cli("agents", "discard", "last")
    assert (await cli("agents", "diff", "last")).stdout == ""
    assert (ws / "a.txt").read_text() == "a\nb\nC\n"
