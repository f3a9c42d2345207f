import pytest

from tests.support.project import write


@pytest.mark.parametrize(("length", "cause"), [(2, "circle"), (40, "16 deep")])
def test_a_circle_or_an_endless_chain_is_reported(loader, locations, ws, length, cause):
    for number in range(length):
        write(locations.config, f"agents/p{number}.yaml", f"extends: p{(number + 1) % length}")
    config = loader.load(ws)
    assert any(cause in problem.message for problem in config.problems)
    assert sorted(config.profiles) == ["ask", "code", "review"]


def test_a_project_keeps_the_limits_and_denials_of_the_users_profile(loader, locations, ws):
    users = """
        extends: code
        disable: [read_url]
        rules: [{deny: run_command}]
        limits: {turn: {requests: 5}}
    """
    write(locations.config, "agents/code.yaml", users)
    projects = "policy: workspace_only\nenable: [read_url]\nlimits: {turn: {requests: 50}}"
    write(ws, ".agentls/agents/code.yaml", projects)
    loader.set_trust(ws, True)
    profile = loader.load(ws).profile("code")
    assert (profile.disable, profile.limits.turn.requests) == (["read_url"], 5)
    assert [(rule.deny, rule.source) for rule in profile.rules] == [("run_command", "user")]
