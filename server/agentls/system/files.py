"""What open files can do, and what the machine has. Blocking."""

import sys

if sys.platform == "win32":
    from agentls.system.windows.files import (
        READING,
        UPDATING,
        ByteLocks,
        delete_and_close,
        is_being_written,
        memory_bytes,
        read_directly,
        remove_tree,
        set_permissions,
        touch,
    )
else:
    from agentls.system.posix.files import (
        READING,
        UPDATING,
        ByteLocks,
        delete_and_close,
        is_being_written,
        memory_bytes,
        read_directly,
        remove_tree,
        set_permissions,
        touch,
    )

__all__ = [
    "READING",
    "UPDATING",
    "ByteLocks",
    "delete_and_close",
    "is_being_written",
    "memory_bytes",
    "read_directly",
    "remove_tree",
    "set_permissions",
    "touch",
]
