"""Running the command with which a back end finds out what it really enforces on this machine."""

import asyncio
import tempfile
from collections.abc import Mapping

from agentls.sandbox.sandbox import Confinement, Invocation, Sandbox, SandboxError

TRIAL_SECONDS = 30


async def words_of(
    sandbox: Sandbox, argv: list[str], env: Mapping[str, str], confinement: Confinement
) -> list[str]:
    """What it prints, which must include `ended`: a command that never ran breaks no guard."""
    with tempfile.TemporaryFile() as printed:
        async with sandbox.spawn(Invocation(argv, env, printed.fileno()), confinement) as tree:
            try:
                await asyncio.wait_for(tree.wait(), TRIAL_SECONDS)
            except TimeoutError:
                raise SandboxError(f"it did not end in {TRIAL_SECONDS} seconds") from None
        printed.seek(0)
        said = printed.read().decode(errors="replace").replace("\0", "")
    if "ended" not in said.split():
        raise SandboxError(said.strip() or "it printed nothing")
    return said.split()
