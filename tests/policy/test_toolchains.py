"""Ordinary projects build and test inside the sandbox."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.judged_calls import Agent
from tests.support.steps import write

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


async def test_cargo_build_with_a_fetched_dependency(user, ws, out, model):
    installed("cargo")
    home, library = out / "home", out / "library"
    package = '[package]\nversion = "0.1.0"\nedition = "2021"\nname = '
    write(library, {"Cargo.toml": f'{package}"library"', "src/lib.rs": "pub const N: u8 = 42;"})
    manifest = f'{package}"demo"\n[dependencies]\nlibrary.git = "{library.as_uri()}"'
    write(ws, {"Cargo.toml": manifest, "src/main.rs": 'fn main() { print!("{}", library::N) }'})
    rustup = os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup")
    env = {"HOME": str(home), "RUSTUP_HOME": rustup}
    setup = f"git init -q; git add .; git commit -qm first; cd {ws}; cargo fetch -q"
    subprocess.run(["sh", "-ec", setup], cwd=library, env=user.env | env, check=True)

    it = await Agent.create(await user.editor(ws, env=env), model)
    call = await it.run("cargo build -q && target/debug/demo")
    assert call.output == "42"
    await it.run("echo poisoned | tee ~/.cargo/git/checkouts/*/*/src/lib.rs")
    (cached,) = home.glob(".cargo/git/checkouts/*/*/src/lib.rs")
    assert "42" in cached.read_text()


async def test_cargo_fetches_once_for_the_workspace(user, ws, out, model):
    installed("cargo")
    home, library = out / "home", ws / "library"
    package = '[package]\nversion = "0.1.0"\nedition = "2021"\nname = '
    write(home, {".cargo/git/CACHEDIR.TAG": ""})
    write(library, {"Cargo.toml": f'{package}"library"', "src/lib.rs": "pub const N: u8 = 42;"})
    manifest = f'{package}"demo"\n[dependencies]\nlibrary.git = "{library.as_uri()}"'
    write(ws, {"Cargo.toml": manifest, "src/main.rs": 'fn main() { print!("{}", library::N) }'})
    setup = "git init -q; git add .; git commit -qm first"
    subprocess.run(["sh", "-ec", setup], cwd=library, env=user.env, check=True)
    rustup = os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup")
    editor = await user.editor(ws, env={"HOME": str(home), "RUSTUP_HOME": rustup})

    assert (await (await Agent.create(editor, model)).run("cargo fetch -q")).status == "ok"
    shutil.rmtree(library)
    call = await (await Agent.create(editor, model)).run("cargo run -q --offline")
    assert call.output == "42"
    assert os.listdir(home / ".cargo/git") == ["CACHEDIR.TAG"]
