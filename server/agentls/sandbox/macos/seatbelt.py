"""The macOS back end."""

import sys

assert sys.platform != "win32"

import asyncio
import platform
import secrets
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from agentls.config.allowance import Allowance
from agentls.config.locations import Locations
from agentls.sandbox.macos.environment import environment
from agentls.sandbox.macos.profile import Profile
from agentls.sandbox.macos.trial import try_seatbelt
from agentls.sandbox.sandbox import Confinement, Invocation, NoSandbox, Sandbox, SandboxError, start
from agentls.system.process import ProcessTree
from agentls.workspace.disk.paths import real

PROGRAM = Path("/usr/bin/sandbox-exec")


@dataclass(frozen=True, slots=True)
class Seatbelt:
    program: Path
    problem: str | None = None
    remaps: bool = False

    @property
    def description(self) -> str:
        return f"Seatbelt of macOS {platform.mac_ver()[0]}, with git read-only and no drafts"

    async def trial(
        self, shell: list[str], at: Locations, env: Mapping[str, str]
    ) -> dict[str, bool]:
        return await try_seatbelt(self)

    @asynccontextmanager
    async def spawn(
        self, command: Invocation, confinement: Confinement
    ) -> AsyncIterator[ProcessTree]:
        _refuse_what_it_cannot_keep(confinement)
        async with AsyncExitStack() as running:
            env, port = dict(command.env), None
            if confinement.proxy and confinement.network != "all":
                bound = running.enter_context(socket.socket())
                bound.bind(("127.0.0.1", 0))
                port = bound.getsockname()[1]
                # Every program of the machine can reach this port.
                token = secrets.token_hex(16)
                env = running.enter_context(confinement.proxy.serving(bound, env, token))
                # The machine's own ports, too, are reached only by asking the proxy.
                env |= {"no_proxy": "", "NO_PROXY": ""}
            options, env = await asyncio.to_thread(_prepare, confinement, env, port)
            argv = [str(self.program), *options, "--", *command.argv]
            tree = await start(replace(command, argv=argv, env=env), confinement.roots[0])
            running.push_async_callback(tree.aclose)
            yield tree


def _refuse_what_it_cannot_keep(c: Confinement) -> None:
    if c.layers or c.overlays or c.replaced or c.borrowed or c.unconfined:
        raise SandboxError("the sandbox of macOS cannot show one file in another's place")
    if lowered := Allowance().above(c.allowance):
        keys = " or ".join(f"sandbox.{key}" for key in lowered)
        raise SandboxError(
            f"the sandbox of macOS cannot enforce the profile's {keys}. "
            "Set unsandboxed to ask the user"
        )


def _prepare(
    c: Confinement, env: Mapping[str, str], port: int | None
) -> tuple[list[str], dict[str, str]]:
    # The kernel knows a file as the disk spells it. What is closed is closed by both names.
    c = replace(
        c,
        protected=[*c.protected, *map(real, c.protected)],
        hidden=[*c.hidden, *map(real, c.hidden)],
    )
    profile = Profile(c, env, port)
    return profile.options, environment(env, c, profile.tools)


async def probe_seatbelt(program: Path = PROGRAM) -> Sandbox:
    """Each daemon tries it anew, so no verdict outlives an update of the system or of agentls."""
    fix = "Run agentls outside any other sandbox, or in a Linux container or machine."
    sandbox = Seatbelt(program)
    try:
        results = await try_seatbelt(sandbox)
    except (SandboxError, OSError) as error:
        return NoSandbox(f"Seatbelt does not work here ({error})", fix)
    if failed := [claim for claim, held in results.items() if not held]:
        return NoSandbox(f"in a trial of Seatbelt, it was not true that {'; '.join(failed)}", fix)
    return sandbox
