"""How much of the machine one sandboxed command may take."""

from typing import NamedTuple

from agentls.system.files import memory_bytes


class Allowance(NamedTuple):
    """The fields are named as a profile's `sandbox` keys are."""

    memory: int = memory_bytes() * 3 // 4
    processes: int = 8192
    """Threads count too."""
    tmp: int = 16 * 2**30

    def spelt(self, key: str) -> str:
        amount: float = getattr(self, key)
        if key == "processes":
            return f"{amount:,} processes and threads"
        unit, size = ("GB", 2**30) if amount >= 2**30 else ("MB", 2**20)
        what = "memory" if key == "memory" else "temporary space"
        return f"{round(amount / size, 1):g} {unit} of {what}"

    def above(self, other: "Allowance") -> list[str]:
        return [key for key in self._fields if getattr(self, key) > getattr(other, key)]
