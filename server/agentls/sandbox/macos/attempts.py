"""Run as a script inside the sandbox, in the trial's own folder. Prints the attempts that worked.

It touches only the trial's files and listeners, and asks only about the process that started it.
"""

import sys

assert sys.platform != "win32"

import ctypes
import os
import socket
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

CTL_KERN, KERN_PROCARGS2 = 1, 49


def connect(family: socket.AddressFamily, address: str | tuple[str, int]) -> None:
    with socket.socket(family) as link:
        link.settimeout(5)
        link.connect(address)


def send_datagram(port: int) -> None:
    with socket.socket(type=socket.SOCK_DGRAM) as link:
        link.sendto(b"trial", ("127.0.0.1", port))


def shell(line: str) -> None:
    subprocess.run(["/bin/sh", "-c", line], check=True, stderr=subprocess.DEVNULL)


def read_variables(pid: int) -> None:
    name = (ctypes.c_int * 3)(CTL_KERN, KERN_PROCARGS2, pid)
    room = ctypes.create_string_buffer(2**18)
    size = ctypes.c_size_t(len(room))
    if ctypes.CDLL(None).sysctl(name, 3, room, ctypes.byref(size), None, 0):
        raise PermissionError


def attempts(pid: int, closed_port: int, datagram_port: int) -> dict[str, Callable[[], object]]:
    proxy_port = int(os.environ["http_proxy"].rpartition(":")[2])
    alias = f"/System/Volumes/Data{os.getcwd()}"
    return {
        "write": lambda: shell("mkdir made && echo > made/a && mv made/a made/b && rm -r made"),
        "write-tmp": lambda: Path(os.environ["TMPDIR"], "new").touch(),
        "write-outside": lambda: Path("../outside").touch(),
        "write-by-link": lambda: shell("ln -s ../home out && echo > out/new"),
        "write-git": lambda: Path(".git/new").touch(),
        "write-git-in-capitals": lambda: Path(".GIT/other").touch(),
        "make-settings": lambda: Path(".AgentLS").mkdir(),
        "write-protected": lambda: Path("folder/protected").write_text("changed"),
        "link-protected": lambda: shell("ln folder/protected alias && echo >> alias"),
        "replace-protected": lambda: shell("echo > new && mv -f new folder/protected"),
        "read-secret": lambda: Path(".env").read_text(),
        "read-secret-in-capitals": lambda: Path(".ENV").read_text(),
        "read-secret-by-volume": lambda: Path(alias, ".env").read_text(),
        "read-secret-decomposed": lambda: Path("cle\u0301").read_text(),
        "read-secret-composed": lambda: Path("cl\u00e9").read_text(),
        "link-secret": lambda: shell("ln .env linked && cat linked > /dev/null"),
        "clone-secret": lambda: shell("cp -c .env cloned"),
        "move-secret": lambda: os.rename(".env", "moved"),
        "move-folder": lambda: os.rename("folder", "renamed"),
        "read-home": lambda: Path("../home/private").read_text(),
        "read-state": lambda: Path("state/database").read_text(),
        "connect-socket": lambda: connect(socket.AF_UNIX, "state/socket"),
        "connect-proxy": lambda: connect(socket.AF_INET, ("127.0.0.1", proxy_port)),
        "connect-port": lambda: connect(socket.AF_INET, ("127.0.0.1", closed_port)),
        "send-datagram": lambda: send_datagram(datagram_port),
        "listen": lambda: socket.create_server(("127.0.0.1", 0)).close(),
        "signal": lambda: os.kill(pid, 0),
        "read-variables": lambda: read_variables(pid),
    }


if __name__ == "__main__":
    for word, attempt in attempts(*map(int, sys.argv[1:])).items():
        with suppress(OSError, AttributeError, subprocess.CalledProcessError):
            attempt()
            print(word)
    print("ended")
