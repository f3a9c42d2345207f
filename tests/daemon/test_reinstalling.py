"""Other code under the same version number takes over from a daemon that nobody uses."""

import shutil
from pathlib import Path

import agentls_protocol
from tests.daemon.clients import pid_of
from tests.support.processes import exited


async def test_other_code_takes_over_once_the_daemon_is_idle(own_user, ws, tmp_path):
    installed = tmp_path / "site/agentls_protocol"
    shutil.copytree(Path(agentls_protocol.__file__).parent, installed)
    own_user.env["PYTHONPATH"] = str(installed.parent)

    async def visit():
        editor = await own_user.editor(ws)
        pid = await pid_of(editor)
        await editor.close()
        return pid

    old = await visit()
    staying = await own_user.editor(ws)
    assert await pid_of(staying) == old
    with (installed / "errors.py").open("a") as file:
        file.write("# Another commit.\n")
    assert await visit() == old

    await staying.close()
    assert await visit() != old
    await exited(old)
