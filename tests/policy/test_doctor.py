"""`agentls doctor` names each problem with its fix."""

from tests.support.steps import write


async def checks_of(editor):
    return {check["name"]: check for check in (await editor.call("daemon/doctor"))["checks"]}


async def test_a_sound_set_up(sandbox, user, ws, model):
    result = await user.run("doctor", cwd=ws)
    assert result.returncode == 0, result.stdout + result.stderr
    said = " ".join(result.stdout.split())
    for fact in ("openai-chat:scripted", "trust", "ripgrep", "bubblewrap", "there is no network"):
        assert fact in said
    assert "test-key" not in said and not model.requests


async def test_each_problem_comes_with_its_fix(user, ws):
    write(ws, {".agentls/agents/p.yaml": "policy: workspace_only\nrules: [{allow: '*'}]"})
    env = {"AGENTLS_MODEL": "anthropic:some-model"}
    editor = await user.editor(ws, env=env, args=["--sandbox", "external"])
    checks = await checks_of(editor)
    assert checks["model"]["status"] == "problem" and "ANTHROPIC_API_KEY" in checks["model"]["fix"]
    assert "agentls trust" in checks["trust"]["fix"]
    assert checks["sandbox"]["status"] == "warning" and "external" in checks["sandbox"]["detail"]

    write(ws, {".agentls/agents/p.yaml": "description: x\npolcy: read_only"})
    await editor.call("trust/set")
    assert "p.yaml:" in (await checks_of(editor))["configuration"]["fix"]
