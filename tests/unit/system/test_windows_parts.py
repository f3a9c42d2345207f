"""The parts of the Windows support that any system can run."""

import os
import shutil
import socket
import subprocess

import pytest

from agentls.system.shell import git_bash
from agentls_protocol.system.bridge import Bridge


@pytest.mark.posix
def test_a_line_reaches_git_bash_as_it_was_judged(tmp_path):
    folder = tmp_path / 'it\'s "here" $HOME'
    folder.mkdir()
    shell = git_bash(shutil.which("bash"))
    line = r"""printf '%s|' 'a\\b' "c \"d\"" '*' "${PWD##*/}" """ + "\nexit 3"
    argv, variables = shell.running(shell.in_folder(folder, line))
    done = subprocess.run(argv, env=os.environ | variables, capture_output=True, text=True)
    assert (done.stdout, done.returncode) == (rf'a\\b|c "d"|*|{folder.name}|', 3)


def test_a_bridge_passes_on_the_last_replies_after_its_user_has_stopped_sending():
    near, far = socket.socketpair()

    def write(data):
        near.sendall(data) if data else near.shutdown(socket.SHUT_WR)

    bridge = Bridge(lambda: near.recv(1000), write, near.close)
    with bridge.socket as ours, far:
        ours.sendall(b"request")
        bridge.finish(10)
        assert b"".join(iter(lambda: far.recv(100), b"")) == b"request"
        far.sendall(b"reply")
        far.close()
        assert b"".join(iter(lambda: ours.recv(100), b"")) == b"reply"
