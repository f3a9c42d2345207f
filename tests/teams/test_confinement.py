"""No child can do more than its parent, and the user hears of it under its name."""

import random

import pytest

from tests.support.cast import LEAD, PARENT, Team, call, delegate, together, write, write_profiles
from tests.support.steps import events

MAKE_M = call("run_command", command="""python3 -c "open('m', 'w')" """)
REFUSING = {"event": "before_tool", "tool": "view_file", "command": "echo NOT THAT >&2; exit 2"}


@pytest.mark.usefixtures("sandbox")
@pytest.mark.parametrize(
    ("enable", "why"), [([], "read_only"), (["run_command"], "Read-only file system")]
)
async def test_p4_neither_a_read_only_agent_nor_its_child_writes(editor, cast, ws, enable, why):
    cast.play(go=[MAKE_M, delegate("child")], child=[MAKE_M, write("m")])
    editor.approve_all()
    profile = PARENT | {"policy": "read_only", "enable": enable}
    await editor.prompt(await editor.create(profile=profile), "go")
    command, edit = cast.last("child").results
    assert why in cast.last("go").results[0] and why in command and "read_only" in edit
    assert [path.name for path in ws.iterdir()] == [".git"]


async def test_p8_headless_a_childs_approval_is_refused_at_once(user, cast, ws):
    config = write_profiles(ws.parent / "config", parent=PARENT)
    cast.play(go=[delegate("child"), "Over."], child=[write("a")])
    run = await user.run("run", "--config", config, "--profile", "parent", "go", cwd=ws)
    assert (run.returncode, run.stdout) == (3, "Over.\n"), run.stderr
    assert "denied" in cast.last("child").results[0] and not (ws / "a").exists()


async def test_p8_an_editor_is_asked_under_the_childs_name(user, cast, ws):
    editor = await user.editor(ws, native=False)
    editor.hold("window/showMessageRequest")
    cast.play(go=[delegate("child", name="scribe")], child=[write("a")])
    turn = editor.start("agent/prompt", agentId=await editor.create(profile=PARENT), content="go")
    request = await editor.request("window/showMessageRequest")
    assert "scribe" in request.params["message"]
    editor.reply(request, {"title": "Allow"})
    await turn
    assert (ws / "a").exists()


@pytest.mark.parametrize("where", ["agent", "turn"])
async def test_the_parents_choice_of_tools_binds_its_children(configured, cast, ws, where):
    editor = await configured(middle=PARENT)
    options = {"options": {"tools": ["start_subagent"]}}
    cast.play(go=[delegate("a", "middle")], a=[delegate("b")], b=[write("b")])
    editor.approve_all()
    profile = PARENT | {"subagents": ["middle"]}
    parent = await editor.create(profile=profile, **options if where == "agent" else {})
    await editor.prompt(parent, "go", **options if where == "turn" else {})
    assert "view_file" in cast.last("b").tools and "run_command" not in cast.last("b").tools
    assert "Denied" in cast.last("b").results[0] and not (ws / "b").exists()


async def test_the_parents_gates_bind_its_child(editor, cast):
    editor.handle("hook/call", lambda _: {"deny": "NOR THIS"})
    cast.play(go=[delegate("a")], a=[call("view_file", path="a"), call("list_dir", path=".")])
    hooks = [{"event": "before_tool", "tool": "list_dir"}]
    await editor.prompt(
        await editor.create(profile=PARENT | {"hooks": REFUSING}, hooks=hooks), "go"
    )
    viewed, listed = cast.last("a").results
    assert "NOT THAT" in viewed and "NOR THIS" in listed


@pytest.mark.parametrize("change", ["withdrawn", "changed"])
async def test_an_inherited_gate_that_lost_its_trust_denies_and_does_not_run(
    editor, cast, ws, change
):
    def profile(log):
        return PARENT | {"hooks": REFUSING | {"command": f"echo ran >> ../{log}"}}

    (ws / "a").write_text("TEXT")
    write_profiles(ws / ".agentls", parent=profile("log"))
    await editor.call("trust/set", trusted=True)
    cast.play(go=[delegate("a")], a=[call("view_file", path="a"), "ok"] * 2)
    parent = await Team.create(editor, "parent")
    await editor.prompt(parent.id, "go")

    if change == "changed":
        write_profiles(ws / ".agentls", parent=profile("other log"))
    await editor.call("trust/set", trusted=change == "changed")
    await editor.prompt((await parent.children())[0]["agentId"], "again")
    before, after = cast.last("a").results
    assert "TEXT" in before and "no longer trusted" in after
    assert (ws.parent / "log").read_text() == "ran\n"


async def test_a_teammate_is_bound_by_its_lead_as_it_was_and_as_it_is(configured, cast, ws):
    def lead(denied):
        return LEAD | {"rules": [{"deny": "create_file", "path": denied}]}

    editor = await configured(lead=lead("then"))
    editor.approve_all()
    team = await Team.create(editor, "lead")
    await team.spawn("ada")
    write_profiles(ws.parent / "config", lead=lead("now"))
    cast.play(ada=[write("then"), write("now"), write("free")])
    await team.send("ada", "Write")
    await team.idle()
    assert {path.name for path in ws.iterdir()} == {".git", "free"}


PROBES = [
    *(call("view_file", path=path) for path in ("docs/a", "src/a", "../outside")),
    *(call("delete_file", path=path) for path in ("docs/none", "src/none", "../none")),
    call("search_dir", pattern="a"),
]
SUBJECTS = [
    *({"tool": tool} for tool in ("view_file", "delete_file", "search_dir")),
    *(
        {"tool": t, "path": p}
        for t in ("*", "view_file", "edit_file")
        for p in ("docs/**", "src/a")
    ),
]


def random_profile(rng, names):
    subjects = [dict(subject) for subject in rng.sample(SUBJECTS, rng.randrange(3))]
    return {
        "policy": rng.choice(["read_only", "workspace_only", "allow_all"]),
        "rules": [
            {rng.choice(["allow", "ask", "deny", "deny"]): s.pop("tool"), **s} for s in subjects
        ],
        "disable": ["delete_file"] * (rng.random() < 0.2),
        "subagents": names,
        "transfer": names,
    }


def variant(rng, base, names):
    """Mostly alike, since a transfer between unrelated profiles nearly always widens."""
    key = rng.choice(["policy", "rules", "disable"])
    other = random_profile(rng, names)[key]
    return base | {key: base[key] + other if key == "rules" and rng.random() < 0.7 else other}


@pytest.mark.parametrize("seed", range(3))
async def test_no_chain_permits_what_the_first_agent_is_denied(configured, model, ws, seed):
    rng, names = random.Random(seed), [f"p{n}" for n in range(8)]
    base = random_profile(rng, names)
    editor = await configured(**{name: variant(rng, base, names) for name in names})
    for path in (ws / "docs/a", ws / "src/a", ws.parent / "outside"):
        path.parent.mkdir(exist_ok=True)
        path.write_text("a")

    async def answer_all():
        while approval := await editor.event("approval.requested"):
            await editor.respond(approval, "deny" if approval["tool"] == "transfer" else "allow")

    editor.spawn(answer_all())
    probed = {name for probe in PROBES for name, _ in probe.calls}
    denials = 0
    for _ in range(5):
        script = [together(*PROBES)]
        for target in rng.choices(names, k=3):
            hop = rng.choice([delegate("on", target), call("transfer", profile=target)])
            script += [hop, together(*PROBES)]
        model.play(script, default="done")
        start = len(editor.events)
        await editor.prompt(await editor.create(profile=rng.choice(names)), "go")
        ended = [e for e in editor.events[start:] if e["type"] == "tool.ended"]
        ended = [e for e in ended if e["tool"] in probed]
        arguments = {(e["agentId"], e["callId"]): e["args"] for e in events(editor, "tool.started")}
        calls = [(e["tool"], str(arguments[e["agentId"], e["callId"]]), e["status"]) for e in ended]
        assert len(calls) == 4 * len(PROBES)
        denied = {one[:2] for one in calls[: len(PROBES)] if one[2] == "denied"}
        assert not [one for one in calls if one[:2] in denied and one[2] != "denied"], script
        denials += len(denied)
    assert denials and events(editor, "agent.transferred") and events(editor, "child.started")
    assert events(editor, "tool.ended", tool="transfer", status="denied")
