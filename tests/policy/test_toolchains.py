"""Ordinary projects build and test inside the sandbox."""

import os
import shutil
from pathlib import Path

import pytest

from tests.policy.driver import Agent, write

pytestmark = pytest.mark.usefixtures("sandbox")


def installed(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


async def test_pytest(agent, ws):
    write(ws, {"test_it.py": "def test_it(tmp_path):\n    (tmp_path / 'a').touch()\n"})
    call = await (await agent()).run("PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest -q")
    assert call.status == "ok" and "1 passed" in call.output, call.output


async def test_npm_test(agent, ws, user):
    installed("npm")
    write(ws, {"package.json": '{"scripts": {"test": "node -p 6*7"}}'})
    call = await (await agent()).run("npm test --no-update-notifier")
    assert call.status == "ok" and "42" in call.output, call.output
    assert not (user.home / ".npm").exists()


async def test_cargo_build(user, ws, model):
    installed("cargo")
    manifest = '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n'
    write(ws, {"Cargo.toml": manifest, "src/main.rs": 'fn main() { println!("built") }'})
    rustup = os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup")
    it = await Agent.create(await user.editor(ws, env={"RUSTUP_HOME": rustup}), model)
    call = await it.run("cargo build -q && target/debug/demo")
    assert call.output == "built"
    assert not (user.home / ".cargo").exists()
