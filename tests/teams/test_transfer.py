"""Handing a conversation on, and the state that goes with it."""

from tests.support.cast import Team, call, write
from tests.support.steps import events

TRIAGE = {"policy": "read_only", "instructions": "TRIAGE", "transfer": ["billing", "code"]}
BILLING = {"policy": "read_only", "instructions": "For {{state.who}}.", "transfer": ["triage"]}


def transfer(profile):
    return call("transfer", profile=profile)


async def test_control_and_state_stay_with_the_target(configured, model):
    editor = await configured(triage=TRIAGE, billing=BILLING)
    agent = await Team.create(editor, "triage")
    await agent.call("state/set", key="plan", value={"tier": 2}, scope="workspace")
    stored = [
        call("set_state", key="who", value="Zoë"),
        call("set_state", key="n", value=1, scope="turn"),
    ]
    model.play(
        [*stored, transfer("Billing "), call("get_state"), "One.", call("get_state"), "Two."]
    )
    await editor.prompt(agent.id, "go")
    await editor.prompt(agent.id, "more")
    last = model.requests[-1]
    assert "For Zoë." in last.system and "TRIAGE" not in last.system
    assert last.results[-2:] == [
        '{"plan": {"tier": 2}, "who": "Zoë", "n": 1}',
        '{"plan": {"tier": 2}, "who": "Zoë"}',
    ]
    assert [(e["source"], e["target"]) for e in events(editor, "agent.transferred")] == [
        ("triage", "billing")
    ]


async def test_state_tools_can_be_enabled_alone(editor, model):
    model.play(["ok"])
    await editor.prompt(await editor.create(profile={"extends": "ask", "enable": "*_state"}), "go")
    assert {"get_state", "set_state", "transfer"} & {*model.requests[0].tools} == {
        "get_state",
        "set_state",
    }


async def test_an_unknown_target_is_an_error_and_hops_are_bounded(configured, model):
    editor = await configured(triage=TRIAGE, billing=BILLING)
    agent = await editor.create(profile="triage")
    hops = [transfer("billing"), transfer("triage")] * 4
    for _ in range(2):
        model.play([transfer("sales"), *hops, transfer("billing"), "Done."])
        assert (await editor.prompt(agent, "go"))["status"] == "completed"
        results = model.requests[-1].results[-10:]
        assert "Use one of: billing, code" in results[0] and "at most 8" in results[-1]
    assert len(events(editor, "agent.transferred")) == 16


async def test_a_wider_profile_needs_a_persons_yes(configured, user, model, ws):
    editor = await configured(triage=TRIAGE, billing=BILLING)
    model.play([transfer("code"), write("a"), "No."])
    flags = ("--config", ws.parent / "config", "--profile", "triage", "--yes")
    assert (await user.run("run", *flags, "go", cwd=ws)).returncode == 3
    assert not (ws / "a").exists()

    model.play([transfer("code"), write("a"), "Yes."])
    turn = editor.start("agent/prompt", agentId=await editor.create(profile="triage"), content="go")
    approval = await editor.event("approval.requested", tool="transfer", needsPerson=True)
    assert approval["title"] == "Transfer to code (workspace_only)"
    await editor.respond(approval)
    await editor.respond(await editor.event("approval.requested", tool="create_file"))
    await turn
    assert (ws / "a").exists()


async def test_a_transfer_sheds_no_cap(configured, model):
    limits = {"turn": {"requests": 3}, "agent": {"requests": 7}}
    editor = await configured(triage=TRIAGE | {"limits": limits}, billing=BILLING)
    agent = await editor.create(profile="triage")
    model.play([transfer("billing")], default=call("list_dir", path="."))
    for setting, requests in (("turn", 3), ("agent", 7)):
        result = await editor.prompt(agent, "go")
        assert f"limits.{setting}" in result["error"]["message"] and len(model.requests) == requests
