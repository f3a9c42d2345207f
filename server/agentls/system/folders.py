"""Folders that are reached through no link, so that none can be swapped in. Blocking."""

import sys

if sys.platform == "win32":
    from agentls.system.windows.folders import Entry, Folder, is_replaceable, open_folder, patiently
else:
    from agentls.system.posix.folders import Entry, Folder, is_replaceable, open_folder, patiently

__all__ = ["Entry", "Folder", "is_replaceable", "open_folder", "patiently"]
