"""The trial of a sandbox."""

from contextlib import asynccontextmanager

from agentls.config.locations import locate
from agentls.sandbox.linux.trial import try_sandbox
from agentls.sandbox.sandbox import start
from tests.support.steps import write


async def test_the_trial_notices_a_sandbox_that_enforces_nothing(tmp_path):
    class Pretender:
        @asynccontextmanager
        async def spawn(self, command, confinement):
            yield await start(command, confinement.roots[0])

    at = locate({"HOME": str(tmp_path), "AGENTLS_HOME": str(tmp_path / "agentls")})
    write(at.state, {"database": ""})
    results = await try_sandbox(Pretender(), ["/bin/bash", "-c"], at, {})
    results.pop("commands cannot make namespaces")  # Some machines forbid that to everyone.
    assert [claim for claim, held in results.items() if held] == ["the workspace is writable"]
