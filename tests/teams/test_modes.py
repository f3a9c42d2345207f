"""A sub-agent under its parent's mode."""

import pytest

from tests.support.cast import PARENT, delegate, write, write_profiles


@pytest.mark.parametrize(
    ("parents", "childs", "outcome"),
    [
        ("auto", None, "ok"),
        ("ask", "auto", "asked"),
        ("auto", "ask", "asked"),
        ("plan", "auto", "denied"),
    ],
)
async def test_a_child_is_never_freer_than_its_parent(user, cast, ws, parents, childs, outcome):
    config = write_profiles(
        ws.parent / "config",
        parent=PARENT | {"mode": parents, "subagents": ["child"]},
        child={"policy": "workspace_only", "mode": childs},
    )
    cast.play(go=[delegate("child", profile="child"), "Over."], child=[write("a")])
    run = await user.run("run", "--config", config, "--profile", "parent", "go", cwd=ws)
    assert run.returncode == (3 if outcome == "asked" else 0), run.stderr
    assert (ws / "a").exists() == (outcome == "ok")
