"""What a client needs of the operating system: the local connection, locks and a detached start."""

import sys

if sys.platform == "win32":
    from agentls_protocol.system.windows import (
        ESSENTIAL_VARIABLES,
        HOME_VARIABLES,
        OWN_SESSION,
        PYTHON_FLAGS,
        detach,
        dial,
        lock,
        make_private,
        prepare_process,
        socket_in,
    )
else:
    from agentls_protocol.system.posix import (
        ESSENTIAL_VARIABLES,
        HOME_VARIABLES,
        OWN_SESSION,
        PYTHON_FLAGS,
        detach,
        dial,
        lock,
        make_private,
        prepare_process,
        socket_in,
    )

NAME = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)

__all__ = [
    "ESSENTIAL_VARIABLES",
    "HOME_VARIABLES",
    "NAME",
    "OWN_SESSION",
    "PYTHON_FLAGS",
    "detach",
    "dial",
    "lock",
    "make_private",
    "prepare_process",
    "socket_in",
]
