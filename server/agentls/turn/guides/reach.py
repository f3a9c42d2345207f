"""What a file of instructions may bring before the model."""

from pathlib import Path

from agentls.config.disk import MAX_FILE_BYTES, stamp
from agentls.policy.access import Access
from agentls.policy.policy import Policy
from agentls.workspace.files import Files


def withholds(real: Path, files: Files, policy: Policy) -> bool:
    hidden = policy.hidden("view_file")
    return files.is_secret(real) or bool(hidden and hidden(real))


async def may_view(real: Path, policy: Policy) -> bool:
    """Whether the agent could read it by itself, with no question asked."""
    verdict = await policy.judge(Access("view_file", "read", "", reads=(real,)), ())
    return verdict.action == "allow"


async def may_attach(real: Path, files: Files, policy: Policy) -> bool:
    now = stamp(real)
    fits = now is not None and now[1] <= MAX_FILE_BYTES
    return fits and not withholds(real, files, policy) and await may_view(real, policy)
