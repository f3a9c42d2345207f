"""Waiting for bytes on the event loop: the local connection, stdio and a child's output."""

import sys

if sys.platform == "win32":
    from agentls.system.windows.local_server import LocalServer
    from agentls.system.windows.streams import Duplex, output_pipe, over_socket, over_stdio, unread
else:
    from agentls.system.posix.local_server import LocalServer
    from agentls.system.posix.streams import Duplex, output_pipe, over_socket, over_stdio, unread

__all__ = ["Duplex", "LocalServer", "output_pipe", "over_socket", "over_stdio", "unread"]
