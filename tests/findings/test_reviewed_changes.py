"""A review of the uncommitted changes shows the model only what it could have read."""

import pytest

RULES = 'rules: [{deny: view_file, path: "hidden/"}, {ask: view_file, path: "*.asked"}]\n'


@pytest.mark.parametrize("by", ["run", "editor"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("config.yaml", RULES), ("agents/review.yaml", f"policy: read_only\n{RULES}")],
)
async def test_rules_close_files_to_the_diff(user, ws, model, tmp_path, by, name, text):
    folder = tmp_path / "config"
    for path, content in {
        folder / name: text,
        ws / "hidden/a": "marker\n",
        ws / "b.asked": "marker\n",
        ws / "open": "plain\n",
    }.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    model.default = "Fine."
    if by == "run":
        told = (await user.run("run", "--config", folder, "--profile", "review", cwd=ws)).stderr
    else:
        editor = await user.editor(ws, native=False, args=["--config", folder])
        await editor.command("agentls.reviewChanges")
        told = (await editor.message("closed by a rule"))["message"]
        await editor.message("Fine.")
    assert "+plain" in model.requests[0].text and "marker" not in model.requests[0].text
    assert "hidden/a" in told and "b.asked" in told
