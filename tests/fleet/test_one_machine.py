"""The job file, and a fleet with no server named."""

import asyncio
import json
import os
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from agentls_fleet.job import Job, schema
from tests.support.fleet import PATIENCE, in_steps, remote, shell
from tests.support.git import git
from tests.support.programs import program

ROOT = Path(__file__).parents[2]


def test_the_schema_is_current_and_fits_the_documented_job():
    stored = (ROOT / "protocol/job.schema.json").read_text()
    assert stored.strip() == schema(), "python -m agentls_fleet.job > protocol/job.schema.json"
    page = (ROOT / "docs/fleet.md").read_text()
    for text in re.findall(r"```yaml\n(# job\.yaml.*?)```", page, re.DOTALL):
        jsonschema.validate(job := yaml.safe_load(text), json.loads(stored))
    assert Job.model_validate(job).repos


@pytest.mark.parametrize(
    "keys",
    [
        {"repos": ["https://token@example.invalid/a"]},
        {"repos": ["ssh://me:word@example.invalid/a"]},
        {"repos": ["--upload-pack=x"]},
        {"repos": [{"url": "a", "ref": "main:other"}]},
        {"repos": [{"url": "a", "ref": "+main"}]},
        {"repos": []},
        {"repos": [f"r{number}" for number in range(21)], "attempts": 100},
        *({"branch": name} for name in ("a b", "a..b", "-a", "a/", "a.lock", "{x}", "a:b", "")),
        {"limits": {"cost": "nan"}},
    ],
    ids=lambda keys: str(keys)[:50],
)
def test_a_bad_job_is_refused(keys):
    with pytest.raises(ValueError, match=r"1 validation error"):
        Job.model_validate({"prompt": "p", "repos": ["a"], **keys})


async def test_a_mistake_is_reported_with_its_line(user, tmp_path):
    (job := tmp_path / "job.yaml").write_text("prompt: Do\nrepos: [a]\nchek: make\n")
    result = await user.run("fleet", "run", job)
    assert result.returncode == 2
    assert "job.yaml:3: Unknown key `chek`. Did you mean `check`?" in result.stderr


@pytest.mark.editor
async def test_one_command_starts_a_server_and_a_worker(user, model, sandbox, tmp_path):
    user.env["PATH"] += os.pathsep + os.path.dirname(program("temporal"))
    user.env["TMPDIR"] = str(tmp_path)
    repo = remote(tmp_path, "app")
    model.default = in_steps(shell("echo hello > greeting"), "Done")
    text = "prompt: Greet: kindly\nrepos: app.git\nbranch: hello\nlimits: {command: 5m}\n"
    (job := tmp_path / "job.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    try:
        running = await user.spawn("fleet", "run", job)
        out, err = await asyncio.wait_for(running.communicate(), PATIENCE)
        assert running.returncode == 0, (out + err).decode()
        assert re.search(r"app +succeeded .* Pushed hello", out.decode())
        assert git(repo, "log", "-1", "--format=%s", "hello") == "Greet: kindly"
        assert "echo hello > greeting" in (await user.run("fleet", "logs", "last")).stdout
    finally:
        (user.config_dir / "state/fleet/address").unlink(missing_ok=True)  # Ends the server.
