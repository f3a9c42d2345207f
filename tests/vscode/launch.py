"""Starts code-server with the packaged extension, and Chromium in front of it."""

import asyncio
import contextlib
import json
import os
import re
import signal
import subprocess
from pathlib import Path

from tests.support.programs import TOOLS, program, require

EXTENSION = Path(__file__).parents[2] / "vscode-extension"
SETTINGS = {
    "chat.disableAIFeatures": True,
    "[ini]": {"files.trimTrailingWhitespace": True},
    "editor.accessibilitySupport": "off",
    "editor.cursorBlinking": "solid",
    "editor.minimap.enabled": False,
    "editor.quickSuggestions": {"other": "off"},
    "extensions.autoCheckUpdates": False,
    "extensions.autoUpdate": False,
    "files.autoSave": "off",
    "git.enabled": False,
    "remote.autoForwardPorts": False,
    "telemetry.telemetryLevel": "off",
    "window.autoDetectColorScheme": True,
    "workbench.reduceMotion": "on",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}
STOP_LOST_ROW = "F8"
KEYS = [
    {
        "key": STOP_LOST_ROW,
        "command": "runCommands",
        # What a tree passes for a click that falls within a redraw, which no test can time.
        "args": {"commands": [{"command": "agentls.stop", "args": [None, None]}]},
    }
]
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def installed_modules():
    modules = EXTENSION / "node_modules"
    return require(modules.is_dir() and modules, "The extension's node_modules")


def package():
    installed_modules()
    subprocess.run([program("npm"), "run", "package"], cwd=EXTENSION, check=True)
    return EXTENSION / "agentls.vsix"


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


@contextlib.asynccontextmanager
async def code_server(data, env):
    """Yields its address."""
    # Its own launcher would take any `node` from PATH.
    entry = TOOLS / "code/share/code-server/out/node/entry.js"
    require(entry.exists(), "code-server")
    command = [TOOLS / "code/bin/node", entry, "--user-data-dir", data]
    command += ["--extensions-dir", data / "extensions", "--disable-telemetry"]
    env = env | {"EXTENSIONS_GALLERY": "{}"}
    write_json(data / "User/settings.json", SETTINGS)
    write_json(data / "User/keybindings.json", KEYS)
    subprocess.run([*command, "--install-extension", package()], env=env, check=True)

    command += ["--auth", "none", "--bind-addr", "127.0.0.1:0", "--disable-proxy"]
    command += ["--disable-update-check", "--disable-workspace-trust"]
    command += ["--session-socket", data / "ipc"]
    process = await asyncio.create_subprocess_exec(
        *command, env=env, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL, start_new_session=True
    )
    try:
        while not (address := re.search(rb"listening on (http\S+)", await line(process))):
            pass
        draining = asyncio.create_task(process.stdout.read())
        yield address[1].decode()
        draining.cancel()
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        await process.wait()


async def line(process):
    text = await process.stdout.readline()
    assert text, "code-server ended"
    return text


@contextlib.asynccontextmanager
async def browser_page(driver, env):
    browser = await driver.chromium.launch(
        executable_path=program("chromium"), args=CHROMIUM_FLAGS, env=env
    )
    try:
        yield await browser.new_page(viewport={"width": 1280, "height": 800})
    finally:
        await browser.close()
