"""The Linux back end."""

import sys

assert sys.platform == "linux"

import asyncio
import os
import re
import shutil
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

from agentls.config.locations import Locations
from agentls.sandbox.linux.caches import Caches, remove_abandoned_layers
from agentls.sandbox.linux.loopback import Loopback
from agentls.sandbox.linux.mounts import Mount, Mounts
from agentls.sandbox.linux.networks import Guest, Networks
from agentls.sandbox.linux.stand_ins import StandIns
from agentls.sandbox.linux.trial import try_sandbox
from agentls.sandbox.linux.watchdog import Watchdog, backstop
from agentls.sandbox.sandbox import Confinement, Invocation, NoSandbox, Sandbox, SandboxError, start
from agentls.system.process import ProcessTree
from agentls.workspace.disk.paths import root_of

MAX_MOUNTS = 2000
PROBE_SECONDS = 20

# A PATH often has a project's folders on it, and the probe runs before any root is known.
_SYSTEM_PROGRAM = re.compile(r"(/usr|/usr/local|/(nix|gnu)/store/[^/]+)?/s?bin/[^/]+")
_ISOLATION = ("--unshare-all", "--cap-drop", "ALL")
# In a namespace of its own, a command could rename what is a mount point only in ours.
_NO_NESTING = ("--unshare-user", "--disable-userns")
_BASE = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
# If the daemon died before bubblewrap began to watch it, this write fails and nothing runs.
_IF_STILL_WANTED = r'printf "\0" && exec "$@"'
_HOST_VARIABLES = re.compile(r"XDG_RUNTIME_DIR|DBUS_SESSION_BUS_ADDRESS|AGENTLS_.*|TMUX|NVIM")
_ATTRIBUTES = "/dev/.gitattributes"

_Prepared = tuple[ExitStack, list[int], list[Path]]
"""What to hold while the command runs, its descriptors, and its folders that are in memory."""


@dataclass(frozen=True, slots=True)
class Bubblewrap:
    program: Path
    version: str
    overlay: bool
    """Needs bubblewrap 0.11 and Linux 5.11."""
    forbids_nesting: bool
    """Needs bubblewrap 0.8."""
    networks: Networks | None
    """Needs nsenter."""
    problem: str | None = None
    remaps: bool = True
    watchdog: Watchdog = field(default_factory=Watchdog)

    @property
    def description(self) -> str:
        caches = f"package caches {'laid over' if self.overlay else 'apart from'} yours"
        apart = "" if self.networks else "; without nsenter, commands reach no host and no job"
        return f"{self.version}, with {caches}{apart}"

    async def trial(
        self, shell: list[str], at: Locations, env: Mapping[str, str]
    ) -> dict[str, bool]:
        return await try_sandbox(self, shell, at, env)

    @asynccontextmanager
    async def spawn(
        self, command: Invocation, confinement: Confinement
    ) -> AsyncIterator[ProcessTree]:
        async with AsyncExitStack() as running:
            guest = await self._enter_network(confinement, command.env, running)
            env, entry = (guest.env, guest.loopback.entry) if guest else (command.env, [])
            stand_ins = StandIns(confinement)
            lasting = confinement.writable and not confinement.layers
            caches = Caches(confinement.caches, overlay=self.overlay, writable=lasting)
            work = asyncio.to_thread(
                self._prepare, env, confinement, stand_ins, caches, joined=bool(entry)
            )
            preparing = asyncio.create_task(work)
            try:
                held, fds, in_memory = await asyncio.shield(preparing)
            except asyncio.CancelledError:
                preparing.add_done_callback(_release_unused)
                preparing.add_done_callback(lambda _: stand_ins.close())
                raise
            except OSError as error:
                stand_ins.close()
                raise SandboxError(str(error)) from None
            running.enter_context(held)
            running.callback(stand_ins.close)
            if caches.layers:
                running.push_async_callback(asyncio.to_thread, caches.keep)
            limits = "" if confinement.unconfined else backstop(confinement.allowance)
            inside = [
                "/bin/sh",
                "-c",
                limits + _IF_STILL_WANTED,
                "sh",
                *stand_ins.listen(),
                *command.argv,
            ]
            argv = [*entry, str(self.program), "--args", str(fds[0]), "--", *inside]
            tree = await start(
                replace(command, argv=argv, env={}), confinement.roots[0], fds, contained=True
            )
            running.push_async_callback(tree.aclose)
            if guest:
                guest.started(tree.process.pid)
            if not confinement.unconfined:
                watching = self.watchdog.watching(tree, confinement, in_memory, caches.layers)
                await running.enter_async_context(watching)
            yield tree

    async def _enter_network(
        self, c: Confinement, env: Mapping[str, str], running: AsyncExitStack
    ) -> Guest | None:
        if self.networks and c.network != "all" and not c.unconfined:
            return await running.enter_async_context(self.networks.join(c, env))
        return None

    def _prepare(
        self,
        env: Mapping[str, str],
        c: Confinement,
        stand_ins: StandIns,
        caches: Caches,
        *,
        joined: bool,
    ) -> _Prepared:
        with ExitStack() as held:
            held.callback(caches.close)
            mounts = Mounts(c, env, caches, overlay=self.overlay).in_order()
            if len(mounts) > MAX_MOUNTS:
                problem = f"over {MAX_MOUNTS} paths would have to be hidden or protected"
                raise SandboxError(f"{problem}. A rule that denies their folder takes only one")
            fds, env = [], dict(env)
            if c.unconfined:
                options = ["--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc"]
            else:
                shared = ["--share-net"] if c.network == "all" or joined else []
                options = [*_ISOLATION, *shared, *_BASE]
                options += _NO_NESTING if self.forbids_nesting else ()
                env = {name: env[name] for name in env if not _HOST_VARIABLES.fullmatch(name)}
                # uv cannot link from its cache across a mount, and would warn each time.
                env = {"UV_LINK_MODE": "copy", **env} | ({"TMPDIR": "/tmp"} if c.tmp else {})
            hidden = {path for path, mount in mounts if mount.kind == "hide"}
            shown = stand_ins.make(hidden.intersection(c.hidden))
            options += [*_mount_options(mounts, c, shown), *stand_ins.last_options]
            if attributes := _git_attributes(mounts, c):
                fds.append(_memory_file(attributes, held))
                options += ["--file", str(fds[0]), _ATTRIBUTES]
                env["GIT_CONFIG_PARAMETERS"] = f"'core.attributesFile={_ATTRIBUTES}'"
            # bubblewrap itself gets no variables: LD_PRELOAD would run code outside the sandbox.
            options += [word for pair in env.items() for word in ("--setenv", *pair)]
            options += ["--die-with-parent", "--chdir", str(c.roots[0])]
            fds.insert(0, _memory_file("\0".join([*options, ""]), held))
            in_memory = [p for p, mount in mounts if mount.kind == "private" and not mount.options]
            in_memory = [p for p in in_memory if not root_of(p, [*c.roots, *c.write])]
            return held.pop_all(), fds, [Path("/dev"), *in_memory]


def _release_unused(preparing: asyncio.Task[_Prepared]) -> None:
    if not preparing.cancelled() and not preparing.exception():
        preparing.result()[0].close()


def _mount_options(
    mounts: list[tuple[Path, Mount]], c: Confinement, stand_ins: Mapping[Path, Path]
) -> Iterator[str]:
    empty = c.scratch / "sandbox-empty"
    for path, (kind, source, options) in mounts:
        if options:
            yield from (*options, str(path))
        elif kind == "private":
            yield from ("--tmpfs", str(path))
        elif kind == "discard":
            yield from ("--overlay-src", str(source), "--tmp-overlay", str(path))
        elif kind != "hide":
            yield from ("--bind" if kind == "write" else "--ro-bind", str(source), str(path))
        elif path in stand_ins:
            yield from ("--ro-bind", str(stand_ins[path]), str(path))
        elif path.is_dir():
            yield from ("--tmpfs", str(path), "--remount-ro", str(path))
        else:
            if not empty.exists():
                empty.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                empty.touch(mode=0o444)
            yield from ("--ro-bind", str(empty), str(path))


def _git_attributes(mounts: list[tuple[Path, Mount]], c: Confinement) -> str:
    """Otherwise `git diff` would print a hidden file's committed text as deleted lines."""
    hidden = set(c.hidden)
    paths = [path for path, mount in mounts if mount.kind == "hide" and path in hidden]
    paths = [path for path in paths if ".git" not in path.parts]
    names = {re.sub(r"[^\w.-]", "*", path.name) for path in paths}
    return "".join(f"{name} -diff\n**/{name}/** -diff\n" for name in sorted(names))


def _memory_file(text: str, held: ExitStack) -> int:
    descriptor = os.memfd_create("agentls")
    held.callback(os.close, descriptor)
    os.pwrite(descriptor, os.fsencode(text), 0)
    return descriptor


async def probe_bubblewrap() -> Sandbox:
    await asyncio.to_thread(remove_abandoned_layers)
    program = _find("bwrap")
    if program is None:
        fix = "Install your system's bubblewrap package, then run `agentls daemon stop`."
        return NoSandbox("bubblewrap (bwrap) is not in a system folder on the PATH", fix)
    trial = [str(program), *_ISOLATION, *_BASE, "--die-with-parent"]
    overlaid = ["--overlay-src", "/etc", "--tmp-overlay", "/etc"]
    (works, said), (overlay, _), (flat, _), (_, version), networks = await asyncio.gather(
        _attempt([*trial, "/bin/sh", "-c", ":"]),
        _attempt([*trial, *overlaid, "/bin/sh", "-c", ":"]),
        _attempt([*trial, *_NO_NESTING, "/bin/sh", "-c", ":"]),
        _attempt([str(program), "--version"]),
        _probe_networks(program, [*trial, "--share-net", "/bin/sh", "-c", ":"]),
    )
    if works:
        return Bubblewrap(program, version, overlay, flat, networks)
    fix = (
        "Let bwrap create user namespaces (on Ubuntu, with an AppArmor profile). "
        "Inside a container, pass --sandbox external."
    )
    return NoSandbox(f"bubblewrap does not work here ({said})", fix)


async def _probe_networks(bwrap: Path, trial: list[str]) -> Networks | None:
    if nsenter := _find("nsenter"):
        with suppress(SandboxError, OSError), closing(Loopback()) as loopback:
            await loopback.open(bwrap, nsenter)
            works, _ = await _attempt([*loopback.entry, *trial])
            return Networks(bwrap, nsenter) if works else None
    return None


def _find(name: str) -> Path | None:
    for folder in os.get_exec_path():
        found = shutil.which(name, path=folder) if os.path.isabs(folder) else None
        if found and _SYSTEM_PROGRAM.fullmatch(real := os.path.realpath(found)):
            return Path(real)
    return None


async def _attempt(argv: list[str]) -> tuple[bool, str]:
    try:
        process = await asyncio.create_subprocess_exec(
            *argv, env={}, cwd="/", stdin=DEVNULL, stdout=PIPE, stderr=STDOUT
        )
    except OSError as error:
        return False, str(error)
    try:
        output, _ = await asyncio.wait_for(process.communicate(), PROBE_SECONDS)
    except TimeoutError:
        return False, f"no answer in {PROBE_SECONDS} seconds"
    finally:
        if process.returncode is None:
            process.kill()
    return process.returncode == 0, output.decode(errors="replace").strip()
